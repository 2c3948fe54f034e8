//! The host's ends of a plugin's pipes.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use openclaw_sandbox::grow_pipe;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::unix::pipe::{Receiver, Sender};

/// What a new pipe holds.
const USUAL_BYTES: usize = 64 << 10;

/// A pipe that the child writes. Its end blocks, as programs expect.
pub fn from_child() -> io::Result<(Receiver, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    Ok((Receiver::from_owned_fd(reader.into())?, writer.into()))
}

/// A pipe that the child reads.
pub fn to_child() -> io::Result<(Sender, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    Ok((Sender::from_owned_fd(writer.into())?, reader.into()))
}

/// A pipe that is enlarged once it has been full. A user's pipe memory is capped, so it goes to the
/// few plugins that move large frames.
pub struct Growing<P> {
    pipe: P,
    grown: bool,
}

impl<P: AsFd> Growing<P> {
    pub fn new(pipe: P) -> Self {
        Self { pipe, grown: false }
    }

    fn carries(&mut self, bytes: usize) {
        if bytes >= USUAL_BYTES && !std::mem::replace(&mut self.grown, true) {
            grow_pipe(self.pipe.as_fd());
        }
    }
}

impl AsyncRead for Growing<Receiver> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.pipe).poll_read(cx, buffer))?;
        self.carries(buffer.filled().len() - before);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Growing<Sender> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.carries(bytes.len());
        Pin::new(&mut self.pipe).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.pipe).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.pipe).poll_shutdown(cx)
    }
}
