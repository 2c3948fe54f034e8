//! Reads a system call that the filter has passed to the keeper.

#[allow(clippy::wildcard_imports)]
use libc::*;

use super::syscalls::SYS_FCHMODAT2;

/// A file, as a call names it.
#[derive(Clone, Copy)]
pub struct Named {
    pub folder: i32,
    /// The address of the path in the caller. At 0, `folder` is the file itself.
    pub path: u64,
    pub flags: i32,
}

pub enum Request {
    /// Acts on a process or thread; in `kill`, on a group if it is not positive.
    Process(i32),
    Mode(Named, u32),
    Owner(Named, u32, u32),
    /// With the address of the two times.
    Times(Named, u64),
    Truncate(Named, i64),
    Rename(Named, Named, u32),
    Link(Named, Named),
}

pub fn read(call: &seccomp_data) -> Option<Request> {
    let [a, b, c, d, e, _] = call.args;
    let at = |folder: u64, path, flags: u64| Named { folder: folder as i32, path, flags: flags as i32 };
    let here = |path, flags| Named { folder: AT_FDCWD, path, flags };
    // In `linkat`, not following is the default.
    let linked = |flags: u64| {
        if flags as i32 & AT_SYMLINK_FOLLOW == 0 { flags | AT_SYMLINK_NOFOLLOW as u64 } else { flags }
    };
    #[allow(non_upper_case_globals)]
    Some(match c_long::from(call.nr) {
        SYS_kill
        | SYS_tkill
        | SYS_tgkill
        | SYS_rt_sigqueueinfo
        | SYS_rt_tgsigqueueinfo
        | SYS_prlimit64
        | SYS_sched_setaffinity
        | SYS_sched_setscheduler
        | SYS_sched_setparam
        | SYS_sched_setattr => Request::Process(a as i32),
        SYS_setpriority | SYS_ioprio_set => Request::Process(b as i32),
        SYS_fchmod => Request::Mode(at(a, 0, 0), b as u32),
        SYS_fchmodat => Request::Mode(at(a, b, 0), c as u32),
        SYS_FCHMODAT2 => Request::Mode(at(a, b, d), c as u32),
        SYS_fchown => Request::Owner(at(a, 0, 0), b as u32, c as u32),
        SYS_fchownat => Request::Owner(at(a, b, e), c as u32, d as u32),
        SYS_utimensat => Request::Times(at(a, b, d), c),
        SYS_truncate => Request::Truncate(here(a, 0), b as i64),
        SYS_renameat => Request::Rename(at(a, b, 0), at(c, d, 0), 0),
        SYS_renameat2 => Request::Rename(at(a, b, 0), at(c, d, 0), e as u32),
        SYS_linkat => Request::Link(at(a, b, linked(e)), at(c, d, 0)),
        #[cfg(target_arch = "x86_64")]
        SYS_chmod => Request::Mode(here(a, 0), b as u32),
        #[cfg(target_arch = "x86_64")]
        SYS_chown => Request::Owner(here(a, 0), b as u32, c as u32),
        #[cfg(target_arch = "x86_64")]
        SYS_lchown => Request::Owner(here(a, AT_SYMLINK_NOFOLLOW), b as u32, c as u32),
        #[cfg(target_arch = "x86_64")]
        SYS_rename => Request::Rename(here(a, 0), here(b, 0), 0),
        #[cfg(target_arch = "x86_64")]
        SYS_link => Request::Link(here(a, AT_SYMLINK_NOFOLLOW), here(b, 0)),
        _ => return None,
    })
}
