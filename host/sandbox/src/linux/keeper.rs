//! The two small processes between the host and a program.
//!
//! The keeper starts the program, adopts its orphans and ends them all. The warden, its parent, does
//! the same if the keeper is killed. The host could be that second subreaper, but it would then adopt
//! the orphans of an embedding program's other children, and could not tell them from a plugin's.

use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, fork, getpid, getppid};

use super::broker::Broker;
use super::confine::Plan;
use super::sweep;
use crate::keeper::{obey, receive_request};
use crate::launch;
use crate::wire::{self, Failure, Report, Step};

pub fn keep_tree(host: &UnixStream) -> Result<(), Failure> {
    run(host).inspect_err(|_| {
        sweep::end_descendants(None);
    })
}

fn run(host: &UnixStream) -> Result<(), Failure> {
    prctl::set_name(c"plugin-warden").and_then(|()| adopt_orphans()).step("become the warden")?;
    let warden = getpid();
    // SAFETY: this process has one thread.
    match unsafe { fork() }.step("start the keeper")? {
        ForkResult::Parent { child } => ward(child),
        ForkResult::Child => keep(host, warden)?,
    }
    Ok(())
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
    let (request, fds) = receive_request(host)?;

    let plan = request.confinement.as_ref().map(Plan::prepare).transpose()?;
    let (program, held) = launch::start(&request, plan.as_ref(), fds)?;
    let mut held = held.into_iter();
    // The folder is held for as long as the program runs; see `Plan::enter`.
    let (_own_folder, listener) = (held.next(), held.next());
    let broker = listener.zip(plan).map(|(listener, plan)| Broker::new(listener, plan.into_writable()));
    let broker = broker.as_ref();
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
