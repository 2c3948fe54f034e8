//! What `serve` and the host that starts on demand have in common, and how the latter leaves its parent.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::RawFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::unistd::{ForkResult, fork, setsid};
use openclaw_agent::{Agents, WithBundledHooks};
use openclaw_core::{Host, OpenError};
use openclaw_gateway::control::{Server, Tenure};
use openclaw_manifest::{Context, Paths, Problem};
use openclaw_runtimes::Runtimes;
use openclaw_sandbox::Sandbox;
use openclaw_supervisor::Launcher;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::{Failure, Outcome, logging};

/// Darwin's hard limit reads as unlimited, yet it can refuse a soft limit above its `OPEN_MAX`.
const MOST_OPEN_FILES: u64 = if cfg!(target_os = "macos") { 10_240 } else { u32::MAX as u64 };

/// How long the previous host may take to finish its requests and stop its plugins.
const HANDOVER: Duration = Duration::from_secs(40);
/// Past this, the on-demand host's log starts again.
const LOG_BYTES: u64 = 1 << 20;

pub struct Daemon {
    pub host: Host,
    pub control: Server,
    agents: Agents,
}

impl Daemon {
    /// The caller holds the start lock, and has found no host listening.
    pub async fn start(paths: &Paths, tenure: Tenure) -> Result<Self, Problem> {
        Self::start_with(paths, tenure, Arc::new(runtimes(paths))).await
    }

    pub async fn start_with(
        paths: &Paths,
        tenure: Tenure,
        launcher: Arc<dyn Launcher>,
    ) -> Result<Self, Problem> {
        logging::start();
        // Each plugin takes several descriptors. With fewer allowed, the start that fails says so.
        let _ = getrlimit(Resource::RLIMIT_NOFILE)
            .and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most.min(MOST_OPEN_FILES), most));

        share_one_heap();
        let leaving = on_signals()?;
        let launcher = Arc::new(WithBundledHooks::around(launcher));
        let host = open_when_free(paths, launcher.clone()).await?;
        let agents = Agents::new(host.clone(), &launcher);
        let control = Server::bind(host.clone(), agents.clone(), runtimes(paths), tenure, leaving)?;
        Ok(Self { host, control, agents })
    }

    /// Serves until a signal comes or the tenure ends, waits for `front`, and then stops the plugins.
    pub async fn run_beside(self, front: impl Future<Output = ()>) {
        tokio::join!(self.control.run(), front);
        self.agents.shutdown().await;
        self.host.shutdown().await;
    }
}

/// Cancelled when the process is asked to stop.
pub fn on_signals() -> Result<CancellationToken, Problem> {
    let leaving = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()] {
        let (mut signals, leaving) = (signal(kind).context("cannot handle signals")?, leaving.clone());
        tokio::spawn(async move { signals.recv().await.inspect(|()| leaving.cancel()) });
    }
    Ok(leaving)
}

/// Left alone, glibc gives each thread that touches the disk a heap, and each keeps the most that it has held.
fn share_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: this only sets one of the allocator's limits.
    unsafe {
        nix::libc::mallopt(nix::libc::M_ARENA_MAX, 1);
    }
}

pub fn runtimes(paths: &Paths) -> Runtimes {
    Runtimes::new(paths.clone(), Sandbox::with_current_exe())
}

async fn open_when_free(paths: &Paths, launcher: Arc<dyn Launcher>) -> Result<Host, Problem> {
    let since = Instant::now();
    loop {
        match Host::open(paths.clone(), launcher.clone()).await {
            Ok(host) => return Ok(host),
            Err(OpenError::Problem(problem)) => return Err(problem),
            Err(OpenError::InUse) if since.elapsed() < HANDOVER => {
                tokio::time::sleep(Duration::from_millis(2)).await
            }
            Err(in_use) => {
                let hint = "stop the program that embeds it, or set another OPENCLAW_STATE_DIR";
                return Err(Problem::new(in_use.to_string()).with_hint(hint));
            }
        }
    }
}

/// The hidden command that `session` starts. Its stdout is a pipe to the client that is waiting.
pub async fn run_on_demand(paths: &Paths) -> Outcome {
    match Daemon::start(paths, Tenure::OnDemand).await {
        Ok(daemon) => {
            let hang_up = File::open("/dev/null").and_then(|null| Ok(nix::unistd::dup2_stdout(null)?));
            hang_up.context("cannot close stdout")?;
            daemon.run_beside(async {}).await;
            Ok(())
        }
        Err(problem) => {
            writeln!(io::stdout(), "{}", serde_json::json!(problem)).context("cannot report")?;
            Err(Failure::Problem(problem))
        }
    }
}

/// Leaves the client's session, process tree, folder and descriptors: other clients will depend on this
/// process after whoever started it has been killed. Must come before any thread is started.
pub fn detach() -> io::Result<()> {
    // SAFETY: the process has one thread.
    if let ForkResult::Parent { .. } = unsafe { fork() }? {
        std::process::exit(0);
    }
    setsid()?;
    let names: Vec<_> = std::fs::read_dir("/dev/fd")?.flatten().map(|entry| entry.file_name()).collect();
    for fd in names.iter().filter_map(|name| name.to_str()?.parse::<RawFd>().ok()).filter(|fd| *fd > 2) {
        // SAFETY: nothing in this process owns a descriptor yet. The listing's own is already closed.
        unsafe { nix::libc::close(fd) };
    }
    std::env::set_current_dir("/")
}

pub fn log_file(paths: &Paths) -> PathBuf {
    paths.host().join("host.log")
}

pub fn open_log(paths: &Paths) -> io::Result<File> {
    let log = File::options().create(true).append(true).open(log_file(paths))?;
    if log.metadata()?.len() > LOG_BYTES {
        log.set_len(0)?;
    }
    Ok(log)
}
