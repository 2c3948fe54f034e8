//! Changing files for the program, where it may write.
//!
//! No Landlock governs modes, owners and times. The first ones do not govern truncation, and refuse
//! every move between folders.

use std::ffi::{CString, OsStr};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use libc::*;
use nix::errno::Errno;
use nix::fcntl::{self, AtFlags};
use nix::sys::stat::{self, FchmodatFlags, Mode, UtimensatFlags};
use nix::sys::time::TimeSpec;
use nix::unistd::{self, Gid, Uid};

use super::caller::Caller;

// libc does not name these on every architecture.
const FCHMODAT2: c_long = 452;
const RENAMEAT: c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

pub const ATTRIBUTE_CALLS: &[c_long] = &[
    SYS_fchmod,
    SYS_fchmodat,
    FCHMODAT2,
    SYS_fchown,
    SYS_fchownat,
    SYS_utimensat,
    #[cfg(target_arch = "x86_64")]
    SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    SYS_chown,
    #[cfg(target_arch = "x86_64")]
    SYS_lchown,
    #[cfg(target_arch = "x86_64")]
    SYS_utime,
    #[cfg(target_arch = "x86_64")]
    SYS_utimes,
    #[cfg(target_arch = "x86_64")]
    SYS_futimesat,
];

pub const MOVE_CALLS: &[c_long] = &[
    RENAMEAT,
    SYS_renameat2,
    SYS_linkat,
    #[cfg(target_arch = "x86_64")]
    SYS_rename,
    #[cfg(target_arch = "x86_64")]
    SYS_link,
];

const CWD: u64 = AT_FDCWD as u64;

enum Change {
    Mode(u64),
    Owner(u64, u64),
    Times([TimeSpec; 2]),
    Length(u64),
}

/// Carries out one of [`ATTRIBUTE_CALLS`], or `truncate`.
#[expect(non_upper_case_globals, reason = "libc's names for system calls")]
pub fn change(caller: &Caller, writable: &[PathBuf], call: c_long, args: [u64; 6]) -> nix::Result<()> {
    let [a, b, c, d, e, _] = args;
    let held = |fd: u64| caller.descriptor(fd as RawFd);
    let named = |base: u64, path, flags: u64| caller.find(base as RawFd, &caller.path(path)?, flags as i32);
    let either = |base, path, flags| if path == 0 { held(base) } else { named(base, path, flags) };
    let (file, change) = match call {
        SYS_fchmod => (held(a)?, Change::Mode(b)),
        SYS_fchmodat => (named(a, b, 0)?, Change::Mode(c)),
        FCHMODAT2 => (named(a, b, d)?, Change::Mode(c)),
        SYS_fchown => (held(a)?, Change::Owner(b, c)),
        SYS_fchownat => (named(a, b, e)?, Change::Owner(c, d)),
        SYS_utimensat => (either(a, b, d)?, times(c, || pairs(caller, c, 1))?),
        SYS_truncate => (named(CWD, a, 0)?, Change::Length(b)),
        #[cfg(target_arch = "x86_64")]
        SYS_chmod => (named(CWD, a, 0)?, Change::Mode(b)),
        #[cfg(target_arch = "x86_64")]
        SYS_chown => (named(CWD, a, 0)?, Change::Owner(b, c)),
        #[cfg(target_arch = "x86_64")]
        SYS_lchown => (named(CWD, a, AT_SYMLINK_NOFOLLOW as u64)?, Change::Owner(b, c)),
        #[cfg(target_arch = "x86_64")]
        SYS_utime => {
            let seconds = || Ok(two_numbers(caller, b)?.map(|seconds| TimeSpec::new(seconds, 0)));
            (named(CWD, a, 0)?, times(b, seconds)?)
        }
        #[cfg(target_arch = "x86_64")]
        SYS_utimes => (named(CWD, a, 0)?, times(b, || pairs(caller, b, 1000))?),
        #[cfg(target_arch = "x86_64")]
        SYS_futimesat => (either(a, b, 0)?, times(c, || pairs(caller, c, 1000))?),
        _ => return Err(Errno::ENOSYS),
    };
    let kind = stat::fstat(&file)?.st_mode & S_IFMT;
    // Being allowed to write to a device does not make its node the program's.
    if !within(writable, &file) || kind == S_IFCHR || kind == S_IFBLK {
        return Err(Errno::EPERM);
    }

    let path = link_to(&file);
    match change {
        Change::Mode(mode) => {
            // A set-id program would give its owner's rights to whoever runs it outside the sandbox.
            let refused = if kind == S_IFDIR { 0 } else { S_ISUID | S_ISGID };
            let mode = Mode::from_bits_truncate(mode as mode_t & !refused);
            stat::fchmodat(fcntl::AT_FDCWD, &path, mode, FchmodatFlags::FollowSymlink)
        }
        Change::Owner(user, group) => {
            unistd::chown(&path, Some(Uid::from_raw(user as uid_t)), Some(Gid::from_raw(group as gid_t)))
        }
        Change::Times([accessed, modified]) => {
            stat::utimensat(fcntl::AT_FDCWD, &path, &accessed, &modified, UtimensatFlags::FollowSymlink)
        }
        Change::Length(length) => unistd::truncate(&path, length as off_t),
    }
}

/// A null pointer means now.
fn times(address: u64, read: impl FnOnce() -> nix::Result<[TimeSpec; 2]>) -> nix::Result<Change> {
    Ok(Change::Times(if address == 0 { [TimeSpec::UTIME_NOW; 2] } else { read()? }))
}

/// Reads two times, each as seconds and a fraction counted in `unit` nanoseconds.
fn pairs(caller: &Caller, address: u64, unit: i64) -> nix::Result<[TimeSpec; 2]> {
    let both = [two_numbers(caller, address)?, two_numbers(caller, address.wrapping_add(16))?];
    Ok(both.map(|[seconds, fraction]| TimeSpec::new(seconds, fraction.saturating_mul(unit))))
}

fn two_numbers(caller: &Caller, address: u64) -> nix::Result<[i64; 2]> {
    let both = u128::from_le_bytes(caller.bytes(address)?);
    Ok([both as i64, (both >> 64) as i64])
}

/// A name in a writable folder.
pub struct Entry {
    folder: OwnedFd,
    name: CString,
}

pub enum Move {
    Rename { from: Entry, to: Entry, flags: u64 },
    Link { file: OwnedFd, to: Entry },
}

/// Resolves one of [`MOVE_CALLS`]. Fails unless the program may write at both ends.
#[expect(non_upper_case_globals, reason = "libc's names for system calls")]
pub fn prepare_move(
    caller: &Caller,
    writable: &[PathBuf],
    call: c_long,
    args: [u64; 6],
) -> nix::Result<Move> {
    let [a, b, c, d, e, _] = args;
    let find = |base: u64, path: &[u8], flags| {
        let file = caller.find(base as RawFd, path, flags)?;
        if within(writable, &file) { Ok(file) } else { Err(Errno::EACCES) }
    };
    let entry = |base, address| -> nix::Result<Entry> {
        let path = caller.path(address)?;
        // Slashes at the end stay with the name, where the kernel takes them to demand a folder.
        let last =
            path.windows(2).rposition(|pair| pair[0] == b'/' && pair[1] != b'/').map_or(0, |at| at + 1);
        let (folder, name) = path.split_at(last);
        if Path::new(OsStr::from_bytes(name)).has_root() {
            return Err(Errno::EBUSY);
        }
        Ok(Entry {
            folder: find(base, folder, AT_EMPTY_PATH)?,
            name: CString::new(name).or(Err(Errno::EINVAL))?,
        })
    };
    let link = |base, path, to, flags: i32| {
        let follow = if flags & AT_SYMLINK_FOLLOW == 0 { AT_SYMLINK_NOFOLLOW } else { 0 };
        Ok(Move::Link { file: find(base, &caller.path(path)?, follow | (flags & AT_EMPTY_PATH))?, to })
    };
    match call {
        RENAMEAT => Ok(Move::Rename { from: entry(a, b)?, to: entry(c, d)?, flags: 0 }),
        SYS_renameat2 => Ok(Move::Rename { from: entry(a, b)?, to: entry(c, d)?, flags: e }),
        SYS_linkat => link(a, b, entry(c, d)?, e as i32),
        #[cfg(target_arch = "x86_64")]
        SYS_rename => Ok(Move::Rename { from: entry(CWD, a)?, to: entry(CWD, b)?, flags: 0 }),
        #[cfg(target_arch = "x86_64")]
        SYS_link => link(CWD, a, entry(CWD, b)?, 0),
        _ => Err(Errno::ENOSYS),
    }
}

impl Move {
    pub fn carry_out(self) -> nix::Result<()> {
        match self {
            Self::Rename { from, to, flags } => {
                let (old, new) = (from.folder.as_raw_fd(), to.folder.as_raw_fd());
                // SAFETY: both names are C strings that outlive the call. musl has no wrapper for it.
                let result =
                    unsafe { syscall(SYS_renameat2, old, from.name.as_ptr(), new, to.name.as_ptr(), flags) };
                Errno::result(result).map(drop)
            }
            Self::Link { file, to } => unistd::linkat(
                fcntl::AT_FDCWD,
                &link_to(&file),
                &to.folder,
                &*to.name,
                AtFlags::AT_SYMLINK_FOLLOW,
            ),
        }
    }
}

/// A path that leads to exactly this file, even if it is a symlink or has been renamed.
fn link_to(file: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

fn within(writable: &[PathBuf], file: &OwnedFd) -> bool {
    link_to(file).read_link().is_ok_and(|path| writable.iter().any(|root| path.starts_with(root)))
}
