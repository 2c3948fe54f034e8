//! The Linux back end.
//!
//! ```text
//! host ── warden ── keeper ── program ── its descendants
//!   └───── socket ────┘
//! ```
//!
//! `tree` and `usage` run in the host. `keeper` is the warden and the keeper, `launch` turns a child
//! of the keeper into the program, `confine` shuts it in, `broker` answers the calls that need a
//! judgement, and `sweep` ends what is left.

mod broker;
mod confine;
mod keeper;
mod launch;
mod procfs;
mod support;
mod sweep;
mod tree;
mod usage;
mod wire;

use std::os::fd::{AsRawFd, BorrowedFd};

use nix::fcntl::{FcntlArg, fcntl};

pub use keeper::run_keeper_if_asked;
pub use support::support;
pub use tree::{Sandbox, Tree};

/// How many bytes were written to a pipe and not yet read. Either end will do.
pub fn pipe_unread(fd: BorrowedFd<'_>) -> usize {
    let mut unread: libc::c_int = 0;
    // SAFETY: FIONREAD writes one int, and leaves it at zero if `fd` is not a pipe.
    unsafe { libc::ioctl(fd.as_raw_fd(), libc::FIONREAD, &raw mut unread) };
    unread as usize
}

/// Gives a pipe a 1 MiB buffer, if the user's allowance of pipe memory permits.
pub fn grow_pipe(fd: BorrowedFd<'_>) {
    // A pipe that stays small is only slower.
    let _ = fcntl(fd, FcntlArg::F_SETPIPE_SZ(1 << 20));
}
