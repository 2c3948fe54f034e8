//! Starts, confines, measures and ends one process tree.
//!
//! The types here describe what is wanted and say nothing of the operating system. The host's `tree`
//! talks over the `wire` to a `keeper`, which `launch`es the program. The back end, `os`, confines,
//! measures and ends it. `docs/security.md` says what is enforced.

mod grants;
mod keeper;
mod launch;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
mod tree;
mod wire;

use std::ffi::OsString;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, io};

use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};

#[cfg(target_os = "linux")]
use linux as os;
#[cfg(target_os = "macos")]
use macos as os;

pub use keeper::run_keeper_if_asked;
pub use os::{grow_pipe, support};
pub use tree::{Sandbox, Tree};

/// How many bytes were written to a pipe and not yet read. On Linux either end will do; on
/// macOS the writing end gives 0.
pub fn pipe_unread(fd: BorrowedFd<'_>) -> usize {
    let mut unread: libc::c_int = 0;
    // SAFETY: FIONREAD writes one int, and leaves it at zero if `fd` is not a pipe.
    unsafe { libc::ioctl(fd.as_raw_fd(), libc::FIONREAD, &raw mut unread) };
    unread as usize
}

/// A program to start, with everything it is given.
#[derive(Debug, Default)]
pub struct Command {
    /// A bare name is looked up in the `PATH` of `env`; another relative path starts at `cwd`.
    pub program: PathBuf,
    pub args: Vec<OsString>,
    /// The whole environment. Of two entries with one name, the later counts.
    pub env: Vec<(OsString, OsString)>,
    pub cwd: PathBuf,
    /// Descriptors by the number they have in the child. 0, 1 and 2 default to `/dev/null`, and
    /// nothing else is inherited.
    pub fds: Vec<(RawFd, OwnedFd)>,
    /// The limit on open files of each process, at most the host's own hard limit.
    pub open_files: Option<u64>,
    /// `None` leaves the tree unconfined; it is still measured and ended.
    pub policy: Option<Policy>,
}

/// What a confined tree may reach. A path that does not exist at the start grants nothing.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Policy {
    /// Read and execute, on top of the system allow-list.
    pub read: Vec<PathBuf>,
    /// Read, execute and change.
    pub write: Vec<PathBuf>,
    /// Never read or changed through a wider grant, the system allow-list included, though a wider
    /// entry of `read` or `write` can list the names inside. An entry that names something strictly
    /// inside a hidden folder is honoured.
    pub hidden: Vec<PathBuf>,
    /// Outbound TCP and UDP.
    pub network: bool,
    /// Accepting TCP connections.
    pub listen: bool,
    /// POSIX shared memory and semaphores (`/dev/shm` on Linux), the user's other segments included.
    pub shared_memory: bool,
}

/// Why a program did not start. The caller knows which program it was, and names it.
#[derive(Debug, thiserror::Error)]
pub enum SpawnError {
    #[error("the program does not exist")]
    NotFound,
    #[error("the program is not an executable file; `chmod +x` gives a file its run bit")]
    NotExecutable,
    #[error("the interpreter on the program's `#!` line, or its loader, does not exist")]
    BadInterpreter,
    #[error("the program is neither a binary for this machine nor a script with a `#!` line")]
    BadFormat,
    #[error("the sandbox does not let the program or its interpreter be read; grant `read` on its folder")]
    Denied,
    #[error(
        "this kernel has no Landlock, which the sandbox needs (Linux 5.13 or later, with `landlock` in \
         its `lsm=` list); `sandbox: off` in openclaw.yaml runs a plugin without any protection"
    )]
    NoLandlock,
    #[error(
        "the macOS sandbox failed its self-check: {0}; `sandbox: off` in openclaw.yaml runs a plugin \
         without any protection"
    )]
    SelfCheck(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// How a tree's main process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Code(code) => write!(f, "exit code {code}"),
            Self::Signal(number) => match Signal::try_from(number) {
                Ok(name) => write!(f, "signal {number} ({name})"),
                Err(_) => write!(f, "signal {number}"),
            },
        }
    }
}

/// What a whole tree uses.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    /// Memory that the kernel cannot drop: anonymous, shared and swapped pages, and memfds. Pages
    /// that the tree's processes share count once; mapped files do not count.
    pub memory_bytes: u64,
    pub processes: u32,
    /// Since the start, ended processes included.
    pub cpu: Duration,
}

/// What this machine enforces.
#[derive(Debug, Clone, Serialize)]
pub struct Support {
    /// What does the confining, for people to read.
    #[serde(skip)]
    pub mechanism: String,
    /// Why no confined program can start, if none can.
    #[serde(skip)]
    pub refusal: Option<String>,
    /// The Landlock ABI in effect; 0 when there is none.
    pub landlock_abi: u32,
    pub protections: Vec<Protection>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Protection {
    pub protection: &'static str,
    pub enforced: bool,
    pub note: &'static str,
}

impl Protection {
    const ENVIRONMENT: Self =
        Self { protection: "environment", enforced: true, note: "only what is granted is passed on" };
}
