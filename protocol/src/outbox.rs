//! Frames waiting to be written. Those that are ready together leave in one write.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use serde::Serialize;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::Notify;

use crate::{ErrorKind, MAX_FRAME_BYTES, RpcError};

/// Senders wait while more than this is queued. It also bounds the buffer that is kept for reuse.
const HIGH_WATER_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct Outbox {
    queue: Mutex<Queue>,
    filled: Notify,
    emptied: Notify,
    written: AtomicU64,
}

#[derive(Default)]
struct Queue {
    bytes: Vec<u8>,
    /// Every byte ever pushed.
    total: u64,
    closed: bool,
}

impl Outbox {
    /// Queues `message` as one line and returns the offset in the stream at which it begins. Never
    /// waits: a sender that could outrun the reader awaits [`Outbox::room`] first.
    pub fn push<T: Serialize + ?Sized>(&self, message: &T) -> Result<u64, RpcError> {
        let mut queue = self.queue.lock();
        let offset = queue.total;
        if queue.closed {
            return Ok(offset);
        }
        let start = queue.bytes.len();
        let outcome = match serde_json::to_writer(&mut queue.bytes, message) {
            Err(error) => Err(RpcError::new(ErrorKind::Failed, format!("the message is not JSON: {error}"))),
            Ok(()) if queue.bytes.len() - start > MAX_FRAME_BYTES => Err(RpcError::too_large("the message")),
            Ok(()) => Ok(offset),
        };
        if outcome.is_err() {
            queue.bytes.truncate(start);
            queue.bytes.shrink_to(HIGH_WATER_BYTES);
            return outcome;
        }
        join_lines(&mut queue.bytes[start..]);
        queue.bytes.push(b'\n');
        queue.total += (queue.bytes.len() - start) as u64;
        if start == 0 {
            self.filled.notify_one();
        }
        outcome
    }

    pub fn is_congested(&self) -> bool {
        self.queue.lock().bytes.len() > HIGH_WATER_BYTES
    }

    /// Waits until the queue is short.
    pub async fn room(&self) {
        while self.is_congested() {
            let emptied = self.emptied.notified();
            if self.is_congested() {
                emptied.await;
            }
        }
    }

    /// Lets [`Outbox::pump`] end once what is queued has been written. Later frames are dropped.
    pub fn close(&self) {
        self.queue.lock().closed = true;
        self.filled.notify_one();
    }

    /// Drops what is queued, as nobody will read it.
    pub fn abandon(&self) {
        self.close();
        self.queue.lock().bytes = Vec::new();
        self.emptied.notify_waiters();
    }

    /// How many bytes the sink has taken.
    pub fn written(&self) -> u64 {
        self.written.load(Ordering::Relaxed)
    }

    /// How many bytes the sink has yet to take.
    pub fn unwritten(&self) -> u64 {
        self.queue.lock().total - self.written()
    }

    /// Writes to `sink` until the outbox is closed or the sink fails.
    pub async fn pump(&self, sink: impl AsyncWrite + Unpin) -> io::Result<()> {
        self.write_batches(sink).await.inspect_err(|_| self.abandon())
    }

    async fn write_batches(&self, mut sink: impl AsyncWrite + Unpin) -> io::Result<()> {
        let mut batch = Vec::new();
        loop {
            let closed = {
                let mut queue = self.queue.lock();
                std::mem::swap(&mut queue.bytes, &mut batch);
                queue.closed
            };
            if batch.len() > HIGH_WATER_BYTES {
                self.emptied.notify_waiters();
            }
            let mut rest = batch.as_slice();
            while !rest.is_empty() {
                let count = sink.write_buf(&mut rest).await?;
                if count == 0 {
                    return Err(io::ErrorKind::WriteZero.into());
                }
                self.written.fetch_add(count as u64, Ordering::Relaxed);
            }
            sink.flush().await?;
            if closed {
                return sink.shutdown().await;
            }
            batch.clear();
            batch.shrink_to(HIGH_WATER_BYTES);
            self.filled.notified().await;
        }
    }
}

/// Passed-through JSON may be pretty-printed. Its line breaks can only lie between tokens.
fn join_lines(mut json: &mut [u8]) {
    while let Some(at) = memchr::memchr2(b'\n', b'\r', json) {
        json[at] = b' ';
        json = &mut json[at + 1..];
    }
}
