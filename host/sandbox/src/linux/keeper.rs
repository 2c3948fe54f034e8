//! The two small processes between the host and a program.
//!
//! The keeper starts the program, adopts its orphans and ends them all. The warden, its parent, does
//! the same if the keeper is killed. The host could be that second subreaper, but it would then adopt
//! the orphans of an embedding program's other children, and could not tell them from a plugin's.

use std::io::{BufRead, BufReader, Read};
use std::os::fd::{AsFd, FromRawFd};
use std::os::unix::net::UnixStream;
use std::{env, process};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::prctl;
use nix::sys::signal::{SigHandler, SigSet, Signal, kill, killpg, signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, chdir, fork, getpid, getppid, setsid};

use super::wire::{self, Failure, Report, Request, Step};
use super::{launch, procfs, sweep};

/// Without the product's name, so that `pkill openclaw` leaves the keepers to clean up.
pub const KEEPER_NAME: &str = "plugin-keeper";

/// Call this first in `main`, before any thread starts. If this process was started as a keeper, it
/// runs as one and never returns.
pub fn run_keeper_if_asked() {
    if env::args_os().next().is_none_or(|name| name != KEEPER_NAME) {
        return;
    }
    // SAFETY: the host passes the socket as standard input, which nothing else here uses.
    let host = unsafe { UnixStream::from_raw_fd(0) };
    if let Err(failure) = run(&host) {
        sweep::end_descendants(None);
        wire::tell(&host, &Report::Failed(failure));
    }
    process::exit(0)
}

fn run(host: &UnixStream) -> Result<(), Failure> {
    detach().step("detach the keeper from the host")?;
    let warden = getpid();
    // SAFETY: this process has one thread.
    match unsafe { fork() }.step("start the keeper")? {
        ForkResult::Parent { child } => ward(child),
        ForkResult::Child => keep(host, warden)?,
    }
    Ok(())
}

/// Sheds what came from the host: its terminal, folder, descriptors and way with signals.
fn detach() -> std::io::Result<()> {
    setsid()?;
    chdir("/")?;
    for fd in procfs::numbered("/proc/self/fd").into_iter().filter(|&fd| fd > 2) {
        // SAFETY: these were inherited, so nothing in this process owns them.
        unsafe { libc::close(fd) };
    }
    SigSet::all().thread_block()?;
    // SAFETY: no handler is installed. An ignored SIGCHLD would discard exit statuses.
    unsafe { signal(Signal::SIGCHLD, SigHandler::SigDfl) }?;
    prctl::set_name(c"plugin-warden")?;
    Ok(adopt_orphans()?)
}

fn adopt_orphans() -> nix::Result<()> {
    prctl::set_child_subreaper(true)?;
    // The one signal that gets a stopped process to notice that its parent has died.
    prctl::set_pdeathsig(Signal::SIGCONT)
}

fn ward(keeper: Pid) {
    while let Ok(WaitStatus::Stopped(..)) = waitpid(keeper, Some(WaitPidFlag::WUNTRACED)) {
        // An unreaped child can always be signalled.
        let _ = kill(keeper, Signal::SIGCONT);
    }
    sweep::end_descendants(None);
}

fn keep(host: &UnixStream, warden: Pid) -> Result<(), Failure> {
    prctl::set_name(c"plugin-keeper").and_then(|()| adopt_orphans()).step("adopt orphans")?;
    let signals = SignalFd::with_flags(&SigSet::all(), SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)
        .step("watch for signals")?;
    let fds = wire::receive_fds(host).step("receive the program's descriptors")?;
    let mut line = String::new();
    BufReader::new(host).read_line(&mut line).step("receive the command")?;
    let request: Request = serde_json::from_str(&line).step("understand the command")?;

    let launched = launch::start(&request, fds)?;
    let (program, broker) = (launched.program, launched.broker.as_ref());
    wire::tell(host, &Report::Started { keeper: getpid().as_raw(), program: program.as_raw() });

    while getppid() == warden && sweep::reap_orphans(program) {
        let mut waits = [host.as_fd(), signals.as_fd()]
            .into_iter()
            .chain(broker.map(AsFd::as_fd))
            .map(|fd| PollFd::new(fd, PollFlags::POLLIN))
            .collect::<Vec<_>>();
        if poll(&mut waits, PollTimeout::NONE).is_err_and(|error| error != Errno::EINTR) {
            break;
        }
        if waits[0].any() == Some(true) && !obey(host, program) {
            break;
        }
        if let Some(broker) = broker
            && waits[2].revents().is_some_and(|events| events.contains(PollFlags::POLLIN))
        {
            broker.answer();
        }
        // Signals only wake the loop, whose condition looks at what they stand for.
        while let Ok(Some(_)) = signals.read_signal() {}
    }
    if let Some(exit) = sweep::end_descendants(Some(program)) {
        wire::tell(host, &Report::Ended(exit));
    }
    Ok(())
}

/// Acts on the host's next order. False means that the tree is to end.
fn obey(mut host: &UnixStream, program: Pid) -> bool {
    if host.read_exact(&mut [0]).is_err() {
        return false;
    }
    for signal in [Signal::SIGTERM, Signal::SIGCONT] {
        // The program leads this group and is not yet reaped, so the group exists and is ours.
        let _ = killpg(program, signal);
    }
    true
}
