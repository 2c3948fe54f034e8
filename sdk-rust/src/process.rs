//! The plugin's process, from its descriptors to its exit.

use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::{io, process};

use openclaw_protocol::{PLUGIN_READ_FD, PLUGIN_WRITE_FD, Peer};
use tokio::net::unix::pipe::{Receiver, Sender};

use crate::session::Session;
use crate::{Plugin, panics};

const BY_HAND: &str = "This program is an openclaw plugin: the host starts it, with pipes on descriptors 3 and 4.\n\
    To use it, run `openclaw plugin install .` in its folder.";

pub fn run<S: Send + Sync + 'static>(plugin: Plugin<S>) -> ! {
    // Before the runtime is made, or its own descriptors could have these numbers.
    let (Some(input), Some(output)) = (claim(PLUGIN_READ_FD), claim(PLUGIN_WRITE_FD)) else {
        eprintln!("{BY_HAND}");
        process::exit(2)
    };
    panics::record();
    // With one thread, no call waits for another thread to wake.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.expect("the system has room for a runtime");
    let link = runtime.spawn(async move {
        let peer = Peer::default();
        let session = Session::new(plugin, peer.clone());
        peer.run(Receiver::from_owned_fd(input)?, Sender::from_owned_fd(output)?, &session).await
    });
    // The runtime is never dropped: that would wait for the blocking tools.
    let outcome = runtime.block_on(link).map_err(io::Error::from).and_then(|outcome| outcome);
    process::exit(
        outcome.inspect_err(|error| eprintln!("the link to the host failed: {error}")).is_err().into(),
    )
}

/// Takes an inherited pipe, and keeps it from the plugin's own children.
fn claim(number: RawFd) -> Option<OwnedFd> {
    // SAFETY: `fstat` and `fcntl` accept any number. What Rust opens is close-on-exec, so a pipe that
    // is not was inherited, and has no other owner.
    unsafe {
        let mut status: libc::stat = std::mem::zeroed();
        let is_inherited_pipe = libc::fstat(number, &mut status) == 0
            && status.st_mode & libc::S_IFMT == libc::S_IFIFO
            && libc::fcntl(number, libc::F_GETFD) == 0;
        (is_inherited_pipe && libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) == 0)
            .then(|| OwnedFd::from_raw_fd(number))
    }
}
