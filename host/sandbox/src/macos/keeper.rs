//! The process between the host and a program, which ends the tree when either goes.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;
use std::{mem, ptr, thread};

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{Pid, getpid};

use super::family::Family;
use crate::keeper::{obey, receive_request};
use crate::seatbelt::Profile;
use crate::wire::{self, Failure, Report, Step};
use crate::{Exit, launch};

/// A process that leaves the program's group is found only if a look comes before its parent's end.
const BETWEEN_LOOKS: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 500_000_000 };
const BETWEEN_KILLS: Duration = Duration::from_millis(2);

pub fn keep_tree(host: &UnixStream) -> Result<(), Failure> {
    let (request, fds) = receive_request(host)?;
    let profile = request.confinement.as_ref().map(Profile::new);
    let (program, _) = launch::start(&request, profile.as_ref(), fds)?;
    wire::tell(host, &Report::Started { keeper: getpid().as_raw(), program: program.as_raw() });

    let mut family = Family::new(program.as_raw());
    // Watching fails if the program has already ended. Whatever the cause, the tree ends.
    let _ = watch(host, program, &mut family);
    end(program, &mut family);
    let exit = match waitpid(program, None).step("learn how the program ended")? {
        WaitStatus::Exited(_, code) => Exit::Code(code),
        WaitStatus::Signaled(_, signal, _) => Exit::Signal(signal as i32),
        other => return Err(Failure::Other(format!("the program has not ended: {other:?}"))),
    };
    wire::tell(host, &Report::Ended(exit));
    Ok(())
}

/// Returns when the tree is to end. The program is left unreaped, so its group's number stays its own.
fn watch(host: &UnixStream, program: Pid, family: &mut Family) -> nix::Result<()> {
    // SAFETY: the descriptor is new.
    let queue = unsafe { OwnedFd::from_raw_fd(Errno::result(libc::kqueue())?) };
    let wanted =
        [(host.as_raw_fd(), libc::EVFILT_READ, 0), (program.as_raw(), libc::EVFILT_PROC, libc::NOTE_EXIT)]
            .map(|(id, filter, fflags)| libc::kevent {
                ident: id as usize,
                filter,
                flags: libc::EV_ADD,
                fflags,
                data: 0,
                udata: ptr::null_mut(),
            });
    // SAFETY: the call reads two entries, and writes none.
    Errno::result(unsafe {
        libc::kevent(queue.as_raw_fd(), wanted.as_ptr(), 2, ptr::null_mut(), 0, ptr::null())
    })?;
    loop {
        family.look();
        // SAFETY: a zeroed `kevent` is valid, and the call writes at most one.
        let (outcome, event) = unsafe {
            let mut event: libc::kevent = mem::zeroed();
            (libc::kevent(queue.as_raw_fd(), ptr::null(), 0, &raw mut event, 1, &BETWEEN_LOOKS), event)
        };
        match Errno::result(outcome) {
            Ok(0) | Err(Errno::EINTR) => {}
            Ok(_) if event.filter == libc::EVFILT_READ && obey(host, program) => {}
            other => return other.map(drop),
        }
    }
}

fn end(program: Pid, family: &mut Family) {
    let mut signal_all = |signal| {
        let members = family.look();
        // This fails only when the group is empty.
        let _ = killpg(program, signal);
        members.into_iter().filter(|&pid| kill(Pid::from_raw(pid), signal).is_ok()).count()
    };
    // A stopped process has no more children, and those that it has can still be found through it.
    while signal_all(Signal::SIGSTOP) + signal_all(Signal::SIGKILL) > 0 {
        thread::sleep(BETWEEN_KILLS);
    }
}
