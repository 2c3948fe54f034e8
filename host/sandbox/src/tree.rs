//! The host's side: starting a keeper, and the handle to its tree.

use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::{env, fmt, io};

use nix::sys::signal::{Signal, kill};
use nix::sys::socket::{Shutdown, send, shutdown};
use nix::unistd::Pid;
use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::process::Child;
use tokio::sync::{Notify, watch};

use crate::keeper::KEEPER_NAME;
use crate::os::{self, Meter};
use crate::wire::{self, Report, Request};
use crate::{Command, Exit, SpawnError, Usage};

type Reports = Lines<BufReader<OwnedReadHalf>>;

/// What became of a program whose keeper died without a word: on Linux, the keeper's death kills it.
const KILLED: Exit = Exit::Signal(libc::SIGKILL);

/// Starts process trees.
#[derive(Debug, Clone)]
pub struct Sandbox {
    keeper_program: PathBuf,
}

impl Sandbox {
    /// `keeper_program` is any binary whose `main` begins with [`crate::run_keeper_if_asked`].
    pub fn new(keeper_program: PathBuf) -> Self {
        Self { keeper_program }
    }

    /// Uses the running binary as the keeper; on Linux, even after it is replaced or deleted on disk.
    pub fn with_current_exe() -> Self {
        Self::new(os::own_program())
    }

    /// The path by which a [`Command`] runs, and a policy grants, the keeper's own binary.
    pub fn keeper_as_program(&self) -> PathBuf {
        os::keeper_as_program(&self.keeper_program)
    }

    /// Returns once the program is running. Cancelling this ends whatever it started.
    pub async fn spawn(&self, command: Command) -> Result<Tree, SpawnError> {
        let (request, fds) = Request::new(command)?;
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        wire::send_fds(&ours, fds)?;
        ours.set_nonblocking(true)?;
        let (reports, mut orders) = UnixStream::from_std(ours)?.into_split();
        let mut reports = BufReader::new(reports).lines();
        let mut warden = self.start_warden(theirs.into())?;

        // A keeper that has gone shows as a missing report, which has the better message.
        let _ = orders.write_all(&wire::line(&request)?).await;
        let error = match next_report(&mut reports).await {
            Some(Report::Started { keeper, program }) => {
                let (ended, exit) = watch::channel(None);
                let wake = Arc::new(Notify::new());
                tokio::spawn(watch_tree(warden, reports, wake.clone(), ended));
                let meter = Mutex::new(Meter::new(keeper, program));
                return Ok(Tree { pid: program as u32, orders, wake, exit, meter });
            }
            Some(Report::Failed(failure)) => failure.into(),
            Some(Report::Ended(_)) | None => SpawnError::Io(io::Error::other(format!(
                "the keeper {} ended without starting the program; its `main` must begin with \
                 `run_keeper_if_asked()`",
                self.keeper_program.display()
            ))),
        };
        drop(orders);
        warden.wait().await?;
        Err(error)
    }

    fn start_warden(&self, socket: OwnedFd) -> io::Result<Child> {
        tokio::process::Command::new(&self.keeper_program)
            .arg0(KEEPER_NAME)
            // A binary that is no keeper refuses this option, instead of doing its usual work again.
            .arg(format!("--{KEEPER_NAME}"))
            .env_clear()
            .envs(env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path)))
            .stdin(socket)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map_err(|error| {
                let keeper = self.keeper_program.display();
                io::Error::new(error.kind(), format!("could not start the keeper {keeper}: {error}"))
            })
    }
}

async fn next_report(reports: &mut Reports) -> Option<Report> {
    serde_json::from_str(&reports.next_line().await.ok()??).ok()
}

/// Owns the warden. The warden holds the socket too, so with or without a report, the tree is gone
/// by the time reading ends. On macOS this child is the keeper itself.
async fn watch_tree(
    mut warden: Child,
    mut reports: Reports,
    wake: Arc<Notify>,
    ended: watch::Sender<Option<Exit>>,
) {
    let report = loop {
        tokio::select! {
            report = next_report(&mut reports) => break report,
            () = wake.notified() => resume(&warden),
        }
    };
    resume(&warden);
    // This fails only if the embedding program reaped the warden first.
    let _ = warden.wait().await;
    ended.send_replace(Some(if let Some(Report::Ended(exit)) = report { exit } else { KILLED }));
}

/// Continues a warden that someone stopped; it does the same for its keeper.
fn resume(warden: &Child) {
    if let Some(pid) = warden.id() {
        // An unreaped child can always be signalled, and its pid is still its own.
        let _ = kill(Pid::from_raw(pid as i32), Signal::SIGCONT);
    }
}

/// A running program and all its descendants. Dropping it ends them all.
pub struct Tree {
    pid: u32,
    orders: OwnedWriteHalf,
    wake: Arc<Notify>,
    exit: watch::Receiver<Option<Exit>>,
    meter: Mutex<Meter>,
}

impl Tree {
    /// The program's pid, not the keeper's.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Resolves once the program has ended and no descendant is left. Cancel-safe and repeatable.
    pub async fn exited(&self) -> Exit {
        let mut exit = self.exit.clone();
        exit.wait_for(Option::is_some).await.ok().and_then(|exit| *exit).unwrap_or(KILLED)
    }

    /// Sends SIGTERM, then SIGCONT, to the program's process group, so that a server behind a
    /// launcher hears it too. Does not block, and is safe after the end.
    pub fn terminate(&self) {
        // This fails only when the tree has ended or is being killed.
        let _ = send(self.orders.as_ref().as_raw_fd(), b"T", wire::NO_SIGPIPE);
        self.wake.notify_one();
    }

    /// Kills the whole tree. A program that had already ended keeps its own [`Exit`]. Does not block,
    /// and is safe twice.
    pub fn kill(&self) {
        // This fails only when the tree has ended.
        let _ = shutdown(self.orders.as_ref().as_raw_fd(), Shutdown::Write);
        self.wake.notify_one();
    }

    /// Cheap enough to poll: an idle tree costs one system call for each process. A change can take
    /// one more poll to show.
    pub fn usage(&self) -> Usage {
        let mut meter = self.meter.lock();
        if self.exit.borrow().is_some() {
            return meter.after_exit();
        }
        let now = meter.sample();
        if !meter.program_runs {
            // Keepers that are both stopped would never report its end.
            self.wake.notify_one();
        }
        now
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.kill();
    }
}

impl fmt::Debug for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tree").field("pid", &self.pid).finish_non_exhaustive()
    }
}
