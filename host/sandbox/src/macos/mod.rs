//! The macOS back end. It is type-checked, and has not been run.
//!
//! ```text
//! host ── keeper ── program (by way of sandbox-exec) ── its descendants
//! ```
//!
//! Darwin lets no process adopt orphans, so `family` finds the tree by looking: for the `keeper` to
//! end it, and for `usage` in the host to measure it.

mod family;
mod keeper;
mod support;
mod usage;

use std::env;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};

pub use keeper::keep_tree;
pub use support::{require_confinement, support};
pub use usage::Meter;

pub const OWN_DESCRIPTORS: &str = "/dev/fd";

pub fn own_program() -> PathBuf {
    // An empty path fails the first start, with a message about the keeper.
    env::current_exe().unwrap_or_default()
}

pub fn keeper_as_program(keeper: &Path) -> PathBuf {
    keeper.to_owned()
}

pub fn last_signal() -> libc::c_int {
    libc::SIGUSR2
}

/// Darwin has neither a signal for a parent's death nor a score for running out of memory.
pub fn prepare_child() -> nix::Result<()> {
    Ok(())
}

/// Darwin sizes its pipes by itself.
pub fn grow_pipe(_fd: BorrowedFd<'_>) {}
