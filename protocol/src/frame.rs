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
/// After this much of one read, other tasks have a turn. They pass the first frames on, and the next
/// process works on those while this one reads the rest.
const TURN_BYTES: usize = 16 << 10;
/// What a frame counts for in a turn, however short it is.
const LEAST_FRAME_BYTES: usize = 768;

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
    /// The bytes of the frames lent out since other tasks last had a turn.
    in_this_turn: usize,
    skipping: bool,
    oversized: bool,
}

impl<R: AsyncRead + Unpin> FrameReader<R> {
    pub fn new(source: R, limit: usize) -> Self {
        let buffer = BytesMut::new();
        Self {
            source,
            limit,
            buffer,
            lent: 0,
            searched: 0,
            in_this_turn: 0,
            skipping: false,
            oversized: false,
        }
    }

    /// Starts with what [`FrameReader::into_unread`] gave of an earlier reader.
    pub fn after(mut self, unread: &[u8]) -> Self {
        self.buffer.extend_from_slice(unread);
        self
    }

    /// The next frame, or `None` at the end of the stream. A last line without a newline was cut
    /// short and is dropped. Safe to cancel.
    pub async fn next(&mut self) -> io::Result<Option<Frame<'_>>> {
        self.in_this_turn += self.lent.max(LEAST_FRAME_BYTES);
        self.buffer.advance(std::mem::take(&mut self.lent));
        if self.in_this_turn >= TURN_BYTES && !self.buffer.is_empty() {
            self.in_this_turn = 0;
            tokio::task::yield_now().await;
        }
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
        } else if self.buffer.is_empty() {
            // Back to the front, so that a long frame does not have to be moved there halfway.
            _ = self.buffer.try_reclaim(self.buffer.capacity() + 1);
        }
        self.in_this_turn = 0;
        self.buffer.reserve(READ_BYTES);
        let count = self.source.read_buf(&mut self.buffer).await?;
        self.oversized |= self.buffer.len() > KEPT_BYTES;
        Ok(count)
    }
}
