//! The Linux back end.
//!
//! ```text
//! host ── warden ── keeper ── program ── its descendants
//!   └───── socket ────┘
//! ```
//!
//! `usage` runs in the host. `keeper` is the warden and the keeper, `confine` shuts the program in,
//! `broker` answers the calls that need a judgement, and `sweep` ends what is left.

mod broker;
mod confine;
mod keeper;
mod procfs;
mod support;
mod sweep;
mod usage;

use std::fs;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};

use nix::fcntl::{FcntlArg, fcntl};
use nix::sys::prctl;
use nix::sys::signal::Signal;

pub use keeper::keep_tree;
pub use support::{require_confinement, support};
pub use usage::Meter;

pub const OWN_DESCRIPTORS: &str = "/proc/self/fd";
const OWN_PROGRAM: &str = "/proc/self/exe";
/// Makes the kernel, when the machine runs out of memory, choose a plugin before the host.
const OOM_SCORE: &str = "500";

/// The running binary, even after it is replaced or deleted on disk.
pub fn own_program() -> PathBuf {
    OWN_PROGRAM.into()
}

pub fn keeper_as_program(_keeper: &Path) -> PathBuf {
    own_program()
}

pub fn last_signal() -> libc::c_int {
    libc::SIGRTMAX()
}

/// Runs in the keeper's child, before it becomes the program.
pub fn prepare_child() -> nix::Result<()> {
    // Refused only when the host's own score is already higher.
    let _ = fs::write("/proc/self/oom_score_adj", OOM_SCORE);
    prctl::set_pdeathsig(Signal::SIGKILL)
}

/// Gives a pipe a 1 MiB buffer, if the user's allowance of pipe memory permits.
pub fn grow_pipe(fd: BorrowedFd<'_>) {
    // A pipe that stays small is only slower.
    let _ = fcntl(fd, FcntlArg::F_SETPIPE_SZ(1 << 20));
}
