//! The keeper's answers to the system calls that a filter cannot judge by their numbers alone.
//!
//! Another thread can rewrite a call's memory after the keeper has read it. So where a path decides,
//! the keeper never lets the call go on: it opens the file, checks what it opened, and acts itself.

mod caller;
mod files;

use std::mem;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;

use libc::{c_long, seccomp_notif};
use nix::errno::Errno;
use nix::unistd::getpid;

use super::procfs;
use caller::Caller;
pub use files::{ATTRIBUTE_CALLS, MOVE_CALLS};

/// Calls whose first argument is the process or thread to signal.
pub const SIGNAL_CALLS: &[c_long] = &[
    libc::SYS_kill,
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
];

/// Calls whose first argument is the process or thread whose limits or scheduling to set.
pub const TUNING_CALLS: &[c_long] = &[
    libc::SYS_prlimit64,
    libc::SYS_sched_setaffinity,
    libc::SYS_sched_setparam,
    libc::SYS_sched_setscheduler,
    libc::SYS_sched_setattr,
];

const DEEPEST_TREE: usize = 4096;

enum Answer {
    /// The kernel carries the call out, under Landlock as usual.
    Proceed,
    /// The keeper has carried it out.
    Done,
}

pub struct Broker {
    listener: OwnedFd,
    writable: Vec<PathBuf>,
}

impl AsFd for Broker {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.listener.as_fd()
    }
}

impl Broker {
    pub fn new(listener: OwnedFd, writable: Vec<PathBuf>) -> Self {
        Self { listener, writable }
    }

    /// Answers one call. Blocks unless the descriptor is readable.
    pub fn answer(&self) {
        // SAFETY: the struct is plain numbers, and the kernel wants it zeroed.
        let mut call: seccomp_notif = unsafe { mem::zeroed() };
        // SAFETY: this request fills in a `seccomp_notif`.
        if unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) }
            < 0
        {
            return;
        }
        let (error, flags) = match self.decide(&call) {
            Ok(Answer::Proceed) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Ok(Answer::Done) => (0, 0),
            Err(errno) => (-(errno as i32), 0),
        };
        let mut response = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags };
        // SAFETY: this request reads a `seccomp_notif_resp`. It fails only if the caller has gone.
        unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut response) };
    }

    fn decide(&self, call: &seccomp_notif) -> nix::Result<Answer> {
        let (number, args) = (c_long::from(call.data.nr), call.data.args);
        let caller = || Caller::open(self.listener.as_fd(), call);
        match number {
            libc::SYS_setsid | libc::SYS_setpgid => Ok(Answer::Proceed),
            libc::SYS_kill if (args[0] as i32) < 0 => own_group((args[0] as i32).wrapping_neg()),
            _ if SIGNAL_CALLS.contains(&number) || TUNING_CALLS.contains(&number) => {
                own_process(args[0] as i32)
            }
            libc::SYS_setpriority | libc::SYS_ioprio_set => own_process(args[1] as i32),
            libc::SYS_bind => client_address(&caller()?, args[1]),
            // What the keeper will not or cannot move is left to Landlock.
            _ if MOVE_CALLS.contains(&number) => caller()
                .and_then(|caller| files::prepare_move(&caller, &self.writable, number, args))
                .map_or(Ok(Answer::Proceed), |prepared| prepared.carry_out().map(|()| Answer::Done)),
            _ => files::change(&caller()?, &self.writable, number, args).map(|()| Answer::Done),
        }
    }
}

/// Lets a call go on if the process or thread `id` descends from the keeper.
fn own_process(id: i32) -> nix::Result<Answer> {
    let keeper = getpid().as_raw();
    let mut at = id;
    for _ in 0..DEEPEST_TREE {
        match procfs::stat(at) {
            Some(stat) if stat.parent == keeper => return Ok(Answer::Proceed),
            Some(stat) if stat.parent <= 1 => break,
            Some(stat) => at = stat.parent,
            None if at == id => return Err(Errno::ESRCH),
            // An ancestor has just ended, so `id` has a new line of them.
            None => at = id,
        }
    }
    Err(Errno::EPERM)
}

/// The program has its own session, so a group with one member in the tree has them all there.
fn own_group(group: i32) -> nix::Result<Answer> {
    // To `kill`, -1 is not a group but everyone.
    if group == 1 {
        return Err(Errno::EPERM);
    }
    let everyone = procfs::numbered_entries("/proc").map(|(pid, _)| pid);
    let in_group = |pid: &i32| procfs::stat(*pid).is_some_and(|stat| stat.group == group);
    let members = [group].into_iter().chain(everyone).filter(in_group);
    members.map(own_process).find(|answer| !matches!(answer, Err(Errno::ESRCH))).unwrap_or(Err(Errno::ESRCH))
}

/// Clients bind too, to any free port. Rewriting the address after this check wins a chosen port
/// and no more: the filter refuses `listen` whatever was bound.
fn client_address(caller: &Caller, address: u64) -> nix::Result<Answer> {
    let [family @ .., port_high, port_low] = caller.bytes::<4>(address)?;
    let netlink = i32::from(u16::from_ne_bytes(family)) == libc::AF_NETLINK;
    if netlink || [port_high, port_low] == [0, 0] { Ok(Answer::Proceed) } else { Err(Errno::EACCES) }
}
