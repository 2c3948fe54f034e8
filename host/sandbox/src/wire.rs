//! What the host and a keeper say over their socket.
//!
//! The host sends the program's descriptors and one [`Request`] line. After that, each byte asks for
//! SIGTERM, and the end of the stream ends the tree. The keeper answers with [`Report`] lines.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, IoSlice, IoSliceMut, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::path::{self, PathBuf};

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use serde::{Deserialize, Serialize};

use crate::{Command, Exit, Policy, SpawnError};

/// The most descriptors that the kernel passes in one message.
const MAX_FDS: usize = 253;
/// nix does not name this flag on Darwin, which has it too.
pub const NO_SIGPIPE: MsgFlags = MsgFlags::from_bits_retain(libc::MSG_NOSIGNAL);

/// Paths are `OsString`s because serde refuses a `PathBuf` that is not UTF-8.
#[derive(Serialize, Deserialize)]
pub struct Request {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    pub cwd: OsString,
    pub fd_numbers: Vec<RawFd>,
    pub open_files: Option<u64>,
    pub confinement: Option<Confinement>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Confinement {
    /// The Landlock ABI; 0 on macOS.
    pub abi: u32,
    pub read: Vec<OsString>,
    pub write: Vec<OsString>,
    pub hidden: Vec<OsString>,
    pub network: bool,
    pub listen: bool,
    pub shared_memory: bool,
}

impl Request {
    pub fn new(command: Command) -> Result<(Self, Vec<OwnedFd>), SpawnError> {
        let (fd_numbers, fds) = command.fds.into_iter().unzip();
        let request = Self {
            program: command.program.into(),
            args: command.args,
            env: command.env,
            cwd: path::absolute(PathBuf::from(".").join(command.cwd))?.into(),
            fd_numbers,
            open_files: command.open_files,
            confinement: command.policy.map(Confinement::new).transpose()?,
        };
        Ok((request, fds))
    }
}

impl Confinement {
    fn new(policy: Policy) -> Result<Self, SpawnError> {
        let abi = crate::os::require_confinement()?;
        let absolute = |paths: Vec<PathBuf>| -> io::Result<Vec<OsString>> {
            paths.iter().map(|path| Ok(path::absolute(path)?.into())).collect()
        };
        Ok(Self {
            abi,
            read: absolute(policy.read)?,
            write: absolute(policy.write)?,
            hidden: absolute(policy.hidden)?,
            network: policy.network,
            listen: policy.listen,
            shared_memory: policy.shared_memory,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    Started { keeper: i32, program: i32 },
    Failed(Failure),
    Ended(Exit),
}

/// A [`SpawnError`] in a form that can cross a socket.
#[derive(Serialize, Deserialize)]
pub enum Failure {
    NotFound,
    NotExecutable,
    BadInterpreter,
    BadFormat,
    Denied,
    Other(String),
}

impl From<Failure> for SpawnError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::NotFound => Self::NotFound,
            Failure::NotExecutable => Self::NotExecutable,
            Failure::BadInterpreter => Self::BadInterpreter,
            Failure::BadFormat => Self::BadFormat,
            Failure::Denied => Self::Denied,
            Failure::Other(message) => Self::Io(io::Error::other(message)),
        }
    }
}

/// Names the step that an error stopped.
pub trait Step<T> {
    fn step(self, action: impl Display) -> Result<T, Failure>;
}

impl<T, E: Display> Step<T> for Result<T, E> {
    fn step(self, action: impl Display) -> Result<T, Failure> {
        self.map_err(|error| Failure::Other(format!("could not {action}: {error}")))
    }
}

pub fn line(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

pub fn tell(mut socket: &UnixStream, message: &impl Serialize) {
    // If the other side is gone, there is no one left to tell.
    let _ = line(message).and_then(|line| socket.write_all(&line));
}

pub fn send_fds(socket: &UnixStream, fds: Vec<OwnedFd>) -> io::Result<()> {
    let raw: Vec<RawFd> = fds.iter().map(AsRawFd::as_raw_fd).collect();
    let rights = [ControlMessage::ScmRights(&raw)];
    let rights = if raw.is_empty() { &[][..] } else { &rights };
    sendmsg::<()>(socket.as_raw_fd(), &[IoSlice::new(b"\n")], rights, NO_SIGPIPE, None)?;
    Ok(())
}

pub fn receive_fds(socket: &UnixStream) -> io::Result<Vec<OwnedFd>> {
    let mut byte = [0];
    let mut data = [IoSliceMut::new(&mut byte)];
    let mut space = nix::cmsg_space!([RawFd; MAX_FDS]);
    let message = recvmsg::<()>(socket.as_raw_fd(), &mut data, Some(&mut space), MsgFlags::empty())?;
    let mut fds = Vec::new();
    for control in message.cmsgs()? {
        if let ControlMessageOwned::ScmRights(raw) = control {
            // SAFETY: the kernel has just made these descriptors, and nothing else holds them.
            fds.extend(raw.into_iter().map(|fd| unsafe { OwnedFd::from_raw_fd(fd) }));
        }
    }
    // Only keepers receive, and with their one thread no exec can come before this.
    for fd in &fds {
        fcntl(fd, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
    }
    Ok(fds)
}
