//! Passes open descriptors over the control socket.

use std::io::{self, IoSlice, IoSliceMut};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use tokio::io::{AsyncWriteExt, Interest};
use tokio::net::UnixStream;

#[cfg(target_os = "linux")]
const RECEIVE: MsgFlags = MsgFlags::MSG_CMSG_CLOEXEC;
/// Darwin has no such flag. A plugin still inherits nothing, since its keeper closes all it was left.
#[cfg(target_os = "macos")]
const RECEIVE: MsgFlags = MsgFlags::empty();

pub(super) async fn send(stream: &mut UnixStream, bytes: &[u8], fds: [BorrowedFd<'_>; 2]) -> io::Result<()> {
    let fds = fds.map(|fd| fd.as_raw_fd());
    let rights = [ControlMessage::ScmRights(&fds)];
    let send =
        || Ok(sendmsg::<()>(stream.as_raw_fd(), &[IoSlice::new(bytes)], &rights, MsgFlags::empty(), None)?);
    let sent = stream.async_io(Interest::WRITABLE, send).await?;
    stream.write_all(&bytes[sent..]).await
}

/// The first bytes from a client, with the descriptors that came along.
pub(super) async fn receive(stream: &UnixStream) -> io::Result<(Vec<u8>, Vec<OwnedFd>)> {
    let receive = || {
        let (mut bytes, mut space) = (vec![0; 4096], nix::cmsg_space!([RawFd; 2]));
        let mut parts = [IoSliceMut::new(&mut bytes)];
        let message = recvmsg::<()>(stream.as_raw_fd(), &mut parts, Some(&mut space), RECEIVE)?;
        let rights = message.cmsgs()?.flat_map(|control| match control {
            ControlMessageOwned::ScmRights(fds) => fds,
            _ => Vec::new(),
        });
        // SAFETY: the kernel has just made these descriptors, and nothing else knows of them.
        let fds = rights.map(|fd| unsafe { OwnedFd::from_raw_fd(fd) }).collect();
        let count = message.bytes;
        bytes.truncate(count);
        Ok((bytes, fds))
    };
    stream.async_io(Interest::READABLE, receive).await
}
