//! Ending every descendant of a subreaper.
//!
//! Only numbers that an unreaped child pins are ever signalled: its pid, and its process group. Each
//! generation that dies hands the next to the subreaper, until the kernel says that no child is left.

use std::time::Duration;
use std::{mem, thread};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{Pid, getpgid, getpgrp};

use super::procfs;
use crate::Exit;

const FIRST_PAUSE: Duration = Duration::from_micros(200);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

enum Child {
    Running,
    Ended(Pid, Exit),
}

/// Asks after one child, or after any, without blocking. `None` means that there is no such child.
/// nix's `waitid` cannot report a death by a real-time signal.
fn wait(pid: Option<Pid>, flags: libc::c_int) -> Option<Child> {
    let (kind, id) = pid.map_or((libc::P_ALL, 0), |pid| (libc::P_PID, pid.as_raw() as libc::id_t));
    // SAFETY: a zeroed `siginfo_t` is valid, and `waitid` fills in the fields of SIGCHLD.
    unsafe {
        let mut info: libc::siginfo_t = mem::zeroed();
        if libc::waitid(kind, id, &raw mut info, flags | libc::WEXITED | libc::WNOHANG | libc::__WALL) < 0 {
            return None;
        }
        Some(match (info.si_pid(), info.si_code) {
            (0, _) => Child::Running,
            (pid, libc::CLD_EXITED) => Child::Ended(Pid::from_raw(pid), Exit::Code(info.si_status())),
            (pid, _) => Child::Ended(Pid::from_raw(pid), Exit::Signal(info.si_status())),
        })
    }
}

fn peek(pid: Option<Pid>) -> Option<Child> {
    wait(pid, libc::WNOWAIT)
}

fn reap(pid: Pid) {
    wait(Some(pid), 0);
}

/// Reaps adopted orphans that have ended, and says whether `program` still runs. It is left unreaped.
pub fn reap_orphans(program: Pid) -> bool {
    // Bounded, so that a stream of orphans cannot keep the keeper from the host. Such a stream goes
    // on raising SIGCHLD; after a mere burst, the signal below brings the keeper back.
    for _ in 0..256 {
        match peek(None) {
            Some(Child::Running) => return true,
            Some(Child::Ended(pid, _)) if pid != program => reap(pid),
            _ => return false,
        }
    }
    nix::sys::signal::raise(Signal::SIGCHLD).is_ok()
}

/// Kills and reaps every descendant, and returns how `program` ended. Blocks until none is left.
pub fn end_descendants(program: Option<Pid>) -> Option<Exit> {
    let mut exit = None;
    let mut pause = FIRST_PAUSE;
    // Most trees are one process, and need no look at /proc.
    let mut candidates = Vec::from_iter(program);
    loop {
        for pid in candidates {
            if let Some(ended) = end_child(pid) {
                pause = FIRST_PAUSE;
                exit = exit.or((Some(pid) == program).then_some(ended));
            }
        }
        match peek(None) {
            None => return exit,
            Some(Child::Running) => {
                thread::sleep(pause);
                pause = LONGEST_PAUSE.min(pause * 2);
            }
            Some(Child::Ended(..)) => {}
        }
        // Newest first: those are the ones that are forking.
        candidates = procfs::numbered("/proc").into_iter().rev().map(Pid::from_raw).collect();
        if let Some(Child::Ended(pid, _)) = peek(None) {
            candidates.push(pid);
        }
    }
}

/// Kills `pid` if it is a running child, and reaps it if it is a dead one. A signal to a group is
/// atomic against `fork`, which is what stops a fork bomb.
fn end_child(pid: Pid) -> Option<Exit> {
    // A signal that finds no one has nothing left to do, so errors are dropped.
    match peek(Some(pid))? {
        Child::Running => {
            let _ = killpg(pid, Signal::SIGKILL);
            let _ = kill(pid, Signal::SIGKILL);
            None
        }
        Child::Ended(_, exit) => {
            // Only a dead child cannot leave its group between these two calls.
            if let Some(group) = getpgid(Some(pid)).ok().filter(|&group| group != getpgrp()) {
                let _ = killpg(group, Signal::SIGKILL);
            }
            reap(pid);
            Some(exit)
        }
    }
}
