//! Turning a child of the keeper into the program.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ffi::{CString, OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::{env, iter};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::SigSet;
use nix::unistd::{AccessFlags, ForkResult, Pid, access, chdir, execve, fork, setsid};

use crate::os;
use crate::wire::{self, Failure, Request, Step};

/// How a back end shuts a program in: from inside its process, or through a launcher.
pub trait Confine {
    /// Runs just before the exec. Returns descriptors for the keeper to hold.
    fn enter(&self) -> Result<Vec<OwnedFd>, Failure> {
        Ok(Vec::new())
    }

    /// The words that go before the program's command line.
    fn launcher(&self) -> Vec<OsString> {
        Vec::new()
    }
}

/// Starts the program, and returns once it has replaced the child or failed to. The descriptors are
/// those of [`Confine::enter`].
pub fn start(
    request: &Request,
    plan: Option<&impl Confine>,
    fds: Vec<OwnedFd>,
) -> Result<(Pid, Vec<OwnedFd>), Failure> {
    let fds = lift_descriptors(request, fds).step("pass on the program's descriptors")?;
    let (mut ours, theirs) = UnixStream::pair().step("make a socket")?;
    let theirs = lift(request, theirs).map(UnixStream::from).step("make a socket")?;
    // SAFETY: the keeper has one thread, so its child may do anything.
    let ForkResult::Parent { child } = unsafe { fork() }.step("start a process")? else {
        let Err(failure) = become_program(request, plan, &fds, &theirs);
        // The keeper reads descriptors first; if it has had them, this is only a blank line.
        let _ = wire::send_fds(&theirs, Vec::new());
        wire::tell(&theirs, &failure);
        // SAFETY: this leaves without running the keeper's exit handlers.
        unsafe { libc::_exit(127) }
    };
    drop((theirs, fds));

    let held = wire::receive_fds(&ours).step("hear from the new process")?;
    // A successful exec closes the socket with nothing said.
    let mut said = String::new();
    ours.read_to_string(&mut said).step("hear from the new process")?;
    if !said.is_empty() {
        return Err(serde_json::from_str(&said).step("hear why it failed")?);
    }
    Ok((child, held))
}

/// Moves a descriptor above every number that the program is to get, where placing those cannot
/// overwrite it.
fn lift(request: &Request, fd: impl AsFd) -> io::Result<OwnedFd> {
    let highest = request.fd_numbers.iter().copied().fold(2, RawFd::max);
    let lifted = fcntl(fd, FcntlArg::F_DUPFD_CLOEXEC(highest.saturating_add(1)))?;
    // SAFETY: the descriptor is new.
    Ok(unsafe { OwnedFd::from_raw_fd(lifted) })
}

/// Standard output and error are `/dev/null` already; standard input is the host's socket.
fn lift_descriptors(request: &Request, fds: Vec<OwnedFd>) -> io::Result<Vec<(RawFd, OwnedFd)>> {
    iter::once((0, File::open("/dev/null")?.into()))
        .chain(request.fd_numbers.iter().copied().zip(fds))
        .map(|(number, fd): (RawFd, OwnedFd)| Ok((number, lift(request, fd)?)))
        .collect()
}

fn become_program(
    request: &Request,
    plan: Option<&impl Confine>,
    fds: &[(RawFd, OwnedFd)],
    keeper: &UnixStream,
) -> Result<Infallible, Failure> {
    setsid().and_then(|_| os::prepare_child()).step("start a session")?;
    let cwd = Path::new(&request.cwd);
    chdir(cwd).step(format_args!("enter the folder {}", cwd.display()))?;

    let variables: BTreeMap<&OsStr, &OsStr> =
        request.env.iter().map(|(name, value)| (&**name, &**value)).collect();
    let program = locate(Path::new(&request.program), variables.get(OsStr::new("PATH")).copied())?;
    let text = |bytes: &[u8]| CString::new(bytes).step("pass an argument or variable");
    let launcher = plan.map(Confine::launcher).unwrap_or_default();
    let args = launcher
        .iter()
        .chain([&program.into_os_string()])
        .chain(&request.args)
        .map(|arg| text(arg.as_bytes()))
        .collect::<Result<Vec<_>, _>>()?;
    let env = variables
        .iter()
        .map(|(name, value)| text(&[name.as_bytes(), value.as_bytes()].join(&b'=')))
        .collect::<Result<Vec<_>, _>>()?;

    for (number, fd) in fds {
        // SAFETY: whatever had this number belongs to the keeper's code, which never runs here again.
        Errno::result(unsafe { libc::dup2(fd.as_raw_fd(), *number) }).step("place a descriptor")?;
    }
    let held = plan.map(Confine::enter).transpose()?.unwrap_or_default();
    wire::send_fds(keeper, held).step("report to the keeper")?;
    if let Some(wanted) = request.open_files {
        getrlimit(Resource::RLIMIT_NOFILE)
            .and_then(|(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, wanted.min(hard), wanted.min(hard)))
            .step("limit open files")?;
    }
    reset_signals().step("reset signals")?;

    execve(&args[0], &args, &env).map_err(|error| match error {
        // The program itself was found and is executable, so these are about something else.
        Errno::ENOENT | Errno::ENOTDIR => Failure::BadInterpreter,
        Errno::EACCES if plan.is_some() => Failure::Denied,
        Errno::EACCES => Failure::NotExecutable,
        Errno::ENOEXEC => Failure::BadFormat,
        other => Failure::Other(format!("could not run the program: {}", io::Error::from(other))),
    })
}

fn locate(program: &Path, search_path: Option<&OsStr>) -> Result<PathBuf, Failure> {
    let runnable = |path: &Path| path.is_file() && access(path, AccessFlags::X_OK).is_ok();
    let candidates: Vec<PathBuf> = if program.as_os_str().as_bytes().contains(&b'/') {
        vec![program.to_owned()]
    } else {
        search_path.into_iter().flat_map(env::split_paths).map(|folder| folder.join(program)).collect()
    };
    match candidates.iter().find(|path| runnable(path)) {
        Some(path) => Ok(path.clone()),
        None if candidates.iter().any(|path| path.exists()) => Err(Failure::NotExecutable),
        None => match program.try_exists() {
            Ok(_) => Err(Failure::NotFound),
            Err(error) => Err(error).step("reach the program"),
        },
    }
}

/// Ignored and blocked signals survive an exec.
fn reset_signals() -> nix::Result<()> {
    for number in 1..=os::last_signal() {
        // SAFETY: no handler is installed. The signals that refuse are at their default already.
        unsafe { libc::signal(number, libc::SIG_DFL) };
    }
    SigSet::empty().thread_set_mask()
}
