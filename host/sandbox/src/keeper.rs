//! What a keeper does on every system: leaving the host behind, and taking its orders.

use std::io::{BufRead, BufReader, Read};
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::{env, fs, process};

use nix::sys::signal::{SigHandler, SigSet, Signal, killpg, signal};
use nix::unistd::{Pid, chdir, setsid};

use crate::os;
use crate::wire::{self, Failure, Report, Request, Step};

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
    if let Err(failure) = detach().step("detach the keeper from the host").and_then(|()| os::keep_tree(&host))
    {
        wire::tell(&host, &Report::Failed(failure));
    }
    process::exit(0)
}

/// Sheds what came from the host: its terminal, folder, descriptors and way with signals.
fn detach() -> std::io::Result<()> {
    setsid()?;
    chdir("/")?;
    let names: Vec<_> = fs::read_dir(os::OWN_DESCRIPTORS)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.file_name())
        .collect();
    for fd in names.iter().filter_map(|name| name.to_str()?.parse::<RawFd>().ok()).filter(|&fd| fd > 2) {
        // SAFETY: these were inherited, so nothing in this process owns them.
        unsafe { libc::close(fd) };
    }
    SigSet::all().thread_block()?;
    // SAFETY: no handler is installed. An ignored SIGCHLD would discard exit statuses.
    unsafe { signal(Signal::SIGCHLD, SigHandler::SigDfl) }?;
    Ok(())
}

pub fn receive_request(host: &UnixStream) -> Result<(Request, Vec<OwnedFd>), Failure> {
    let fds = wire::receive_fds(host).step("receive the program's descriptors")?;
    let mut line = String::new();
    BufReader::new(host).read_line(&mut line).step("receive the command")?;
    let request: Request = serde_json::from_str(&line).step("understand the command")?;
    Ok((request, fds))
}

/// Acts on the host's next order. False means that the tree is to end.
pub fn obey(mut host: &UnixStream, program: Pid) -> bool {
    if host.read_exact(&mut [0]).is_err() {
        return false;
    }
    for signal in [Signal::SIGTERM, Signal::SIGCONT] {
        // The program leads this group and is not yet reaped, so the group exists and is ours.
        let _ = killpg(program, signal);
    }
    true
}
