//! Where the control socket is, and what is said on it before any request.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;

use interprocess::local_socket::tokio::prelude::*;
use interprocess::local_socket::tokio::{Listener, Stream};
use interprocess::local_socket::{GenericFilePath, ListenerOptions, Name};
use openclaw_manifest::{Paths, Problem};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::net::UnixStream;

use crate::mcp::Handover;

const FILE_NAME: &str = "control.sock";
/// What fits in a socket address on every Unix.
const LONGEST_PATH: usize = 103;

/// The host's first line. A client that has heard it is counted, so the host will not leave under it.
#[derive(Serialize, Deserialize)]
pub(super) struct Hello {
    pub jsonrpc: String,
    pub method: String,
    pub params: Greeting,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Greeting {
    pub pid: u32,
    /// Why the config on disk is not the one in effect.
    pub problem: Option<Problem>,
}

/// A client's first line when it comes with the two descriptors of an MCP session.
#[derive(Serialize, Deserialize)]
pub(super) struct Attach {
    pub agent: Option<String>,
    pub workspace: Option<std::path::PathBuf>,
    pub resumed: Handover,
}

/// The host's last line to such a client.
#[derive(Serialize, Deserialize)]
pub(super) enum Detach {
    Ended,
    /// The host is leaving, and the session goes on with the next.
    Moved(Handover),
    Refused(Problem),
}

pub(super) fn file(paths: &Paths) -> PathBuf {
    paths.host().join(FILE_NAME)
}

/// Only whoever holds the state directory may call this, since it replaces a socket left behind.
pub(super) fn listen(paths: &Paths) -> io::Result<Listener> {
    let (name, _folder) = name(paths)?;
    ListenerOptions::new().name(name).reclaim_name(false).try_overwrite(true).create_tokio()
}

pub(super) async fn accept(listener: &Listener) -> io::Result<UnixStream> {
    into_unix(listener.accept().await?)
}

pub(super) async fn connect(paths: &Paths) -> io::Result<UnixStream> {
    let (name, _folder) = name(paths)?;
    into_unix(Stream::connect(name).await?)
}

/// The name is good while the file that comes with it stays open.
fn name(paths: &Paths) -> io::Result<(Name<'static>, Option<File>)> {
    let path = file(paths);
    if path.as_os_str().len() <= LONGEST_PATH {
        return Ok((path.to_fs_name::<GenericFilePath>()?, None));
    }
    if cfg!(target_os = "macos") {
        // No path there leads through an open folder.
        return Err(io::Error::other(format!(
            "{} is longer than a socket's {LONGEST_PATH} bytes; set a shorter OPENCLAW_STATE_DIR",
            path.display()
        )));
    }
    let folder = File::open(paths.host())?;
    let short = format!("/dev/fd/{}/{FILE_NAME}", folder.as_raw_fd());
    Ok((short.to_fs_name::<GenericFilePath>()?, Some(folder)))
}

/// Descriptors can only be passed on the plain socket.
fn into_unix(Stream::UdSocket(stream): Stream) -> io::Result<UnixStream> {
    UnixStream::from_std(OwnedFd::try_from(stream)?.into())
}

/// One line, after which the other end says nothing until it is spoken to.
pub(super) async fn hear<T: DeserializeOwned>(stream: impl AsyncRead + Unpin) -> io::Result<T> {
    Ok(serde_json::from_str(&read_line(&mut BufReader::new(stream)).await?)?)
}

pub(super) async fn read_line(reader: &mut (impl AsyncBufReadExt + Unpin)) -> io::Result<String> {
    let mut line = String::new();
    match reader.read_line(&mut line).await? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        _ => Ok(line),
    }
}

pub(super) fn to_line(message: &impl Serialize) -> io::Result<String> {
    Ok(serde_json::to_string(message)? + "\n")
}
