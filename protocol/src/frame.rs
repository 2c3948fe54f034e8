//! Splits a byte stream into lines of bounded length.

use std::io;

use bytes::{Buf, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt};

/// The least room offered to a read.
const READ_BYTES: usize = 16 << 10;
/// A buffer that grew past this is given back once it is empty.
const KEPT_BYTES: usize = 8 << 20;
/// How much of an overlong line is kept: enough to find its id.
const HEAD_BYTES: usize = 1024;

#[derive(Debug, PartialEq, Eq)]
pub enum Frame<'a> {
    /// A line, without its newline.
    Line(&'a [u8]),
    /// The start of a line past the limit, reported as soon as that is known. The rest is skipped.
    TooLong(&'a [u8]),
}

pub struct FrameReader<R> {
    source: R,
    limit: usize,
    buffer: BytesMut,
    /// The length of the frame last lent out, which is still at the front of the buffer.
    lent: usize,
    /// How far the buffer is known to hold no newline.
    searched: usize,
    skipping: bool,
    oversized: bool,
}

impl<R: AsyncRead + Unpin> FrameReader<R> {
    pub fn new(source: R, limit: usize) -> Self {
        let buffer = BytesMut::new();
        Self { source, limit, buffer, lent: 0, searched: 0, skipping: false, oversized: false }
    }

    /// The next frame, or `None` at the end of the stream. A last line without a newline was cut
    /// short and is dropped. Safe to cancel.
    pub async fn next(&mut self) -> io::Result<Option<Frame<'_>>> {
        self.buffer.advance(std::mem::take(&mut self.lent));
        loop {
            let newline = memchr::memchr(b'\n', &self.buffer[self.searched..]).map(|at| self.searched + at);
            let length = newline.unwrap_or(self.buffer.len());
            let taken = length + usize::from(newline.is_some());
            self.searched = 0;
            if self.skipping {
                self.buffer.advance(taken);
                self.skipping = newline.is_none();
                if !self.skipping {
                    continue;
                }
            } else if length > self.limit {
                (self.lent, self.skipping) = (taken, newline.is_none());
                return Ok(Some(Frame::TooLong(&self.buffer[..self.limit.min(HEAD_BYTES)])));
            } else if newline.is_some() {
                self.lent = taken;
                return Ok(Some(Frame::Line(&self.buffer[..length])));
            } else {
                self.searched = length;
            }
            if self.fill().await? == 0 {
                return Ok(None);
            }
        }
    }

    /// After [`Frame::TooLong`], skips to the end of that line and returns its last bytes.
    pub async fn end_of_long_line(&mut self) -> io::Result<&[u8]> {
        while self.skipping {
            self.buffer.advance(self.lent.saturating_sub(HEAD_BYTES));
            self.lent = self.buffer.len();
            if self.fill().await? == 0 {
                break;
            }
            let newline = memchr::memchr(b'\n', &self.buffer[self.lent..]);
            self.lent = newline.map_or(self.buffer.len(), |at| self.lent + at + 1);
            self.skipping = newline.is_none();
        }
        Ok(&self.buffer[self.lent.saturating_sub(HEAD_BYTES)..self.lent])
    }

    /// What was read from the source and has not been returned as a frame.
    pub fn into_unread(self) -> Vec<u8> {
        self.buffer[self.lent..].to_vec()
    }

    async fn fill(&mut self) -> io::Result<usize> {
        if self.buffer.is_empty() && std::mem::take(&mut self.oversized) {
            self.buffer = BytesMut::new();
        }
        self.buffer.reserve(READ_BYTES);
        let count = self.source.read_buf(&mut self.buffer).await?;
        self.oversized |= self.buffer.len() > KEPT_BYTES;
        Ok(count)
    }
}
