//! One end of a link: sends requests, answers the other end's, and carries cancellation and progress.

use std::collections::HashMap;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::oneshot;
use tokio::task::AbortHandle;
use tokio::time::Instant;

use crate::envelope::{Answer, Call, Received};
use crate::messages::{Cancel, Progress, ProgressReport, method};
use crate::{
    ErrorKind, Frame, FrameReader, Json, MAX_FRAME_BYTES, Outbox, RawValue, RpcError, Split, as_text,
    parse_params,
};

/// The most requests from the other end that are served at once.
const MAX_SERVING: usize = 4096;

pub type Reply = Pin<Box<dyn Future<Output = Result<Json, RpcError>> + Send>>;
pub type ProgressSink = Arc<dyn Fn(Progress) + Send + Sync>;

pub struct Request<'a> {
    pub id: u64,
    pub method: &'a str,
    pub params: &'a RawValue,
}

/// Serves the other end. Its methods run on the reading task, in order, and must not block.
pub trait Handler: Send + Sync {
    /// The reply runs as its own task, which is aborted if the request is cancelled.
    fn request(&self, request: Request<'_>) -> Reply;

    fn notification(&self, _method: &str, _params: &RawValue) {}

    /// The bytes that requests being served and answers not yet queued may hold. Past that, requests
    /// are answered as busy.
    fn memory_budget(&self) -> usize {
        usize::MAX
    }

    /// A line that is no message and belongs to no call.
    fn garbage(&self, _error: &RpcError) {}

    /// How long to stop reading before the next message, which slows a sender that costs too much.
    fn pause(&self) -> Option<Duration> {
        None
    }
}

#[derive(Debug)]
pub enum RequestError {
    /// The other end answered with an error.
    Answered(RpcError),
    /// The link failed the request.
    Link(RpcError),
    /// The link closed before the other end read the request, so it is safe to send again.
    Undelivered(RpcError),
}

impl From<RequestError> for RpcError {
    fn from(error: RequestError) -> Self {
        let (RequestError::Answered(error) | RequestError::Link(error) | RequestError::Undelivered(error)) =
            error;
        error
    }
}

/// A cheap handle to one end of a link. Each request carries a `T` of the sender's choice, which can
/// be looked up while the request is pending.
pub struct Peer<T = ()>(Arc<Shared<T>>);

struct Shared<T> {
    outbox: Outbox,
    calls: Mutex<Calls<T>>,
    serving: Mutex<HashMap<u64, Option<AbortHandle>>>,
    held_bytes: AtomicUsize,
}

struct Calls<T> {
    last_id: u64,
    /// Ending a request removes it, so a second answer finds nothing.
    waiting: HashMap<u64, Waiter<T>>,
    closed: Option<RpcError>,
}

struct Waiter<T> {
    answer: oneshot::Sender<Result<Json, RequestError>>,
    offset: u64,
    tag: T,
    on_progress: Option<ProgressSink>,
    last_progress: Option<Instant>,
}

impl<T> Clone for Peer<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for Peer<T> {
    fn default() -> Self {
        let calls = Mutex::new(Calls { last_id: 0, waiting: HashMap::new(), closed: None });
        Self(Arc::new(Shared {
            outbox: Outbox::default(),
            calls,
            serving: Mutex::default(),
            held_bytes: AtomicUsize::new(0),
        }))
    }
}

impl<T: Clone + Send + 'static> Peer<T> {
    /// Moves frames both ways until `reader` ends. The owner then calls [`Peer::close`].
    pub async fn run(
        &self,
        reader: impl AsyncRead + Unpin,
        writer: impl AsyncWrite + Unpin,
        handler: &dyn Handler,
    ) -> io::Result<()> {
        let write = async {
            // The other end has gone, and what it wrote before that is still to be read.
            let _ = self.0.outbox.pump(writer).await;
            std::future::pending().await
        };
        tokio::select! {
            // Writing goes first, or a flood of input would use up the task's every turn.
            biased;
            outcome = write => outcome,
            outcome = self.read(reader, handler) => outcome,
        }
    }

    pub fn outbox(&self) -> &Outbox {
        &self.0.outbox
    }

    /// Sends a request and waits for its answer. Dropping the future cancels the request.
    pub async fn request<P: Serialize + ?Sized>(&self, method: &str, params: &P) -> Result<Json, RequestError>
    where
        T: Default,
    {
        self.0.outbox.room().await;
        self.send(method, params, T::default(), None)?.await
    }

    /// Queues a request at once; see [`Outbox::room`].
    pub fn send<P: Serialize + ?Sized>(
        &self,
        method: &str,
        params: &P,
        tag: T,
        on_progress: Option<ProgressSink>,
    ) -> Result<Pending<T>, RequestError> {
        let mut calls = self.0.calls.lock();
        if let Some(reason) = &calls.closed {
            return Err(RequestError::Undelivered(reason.clone()));
        }
        calls.last_id += 1;
        let id = calls.last_id;
        let offset = self.0.outbox.push(&Call::new(Some(id), method, params)).map_err(RequestError::Link)?;
        let (answer, receiver) = oneshot::channel();
        calls.waiting.insert(id, Waiter { answer, offset, tag, on_progress, last_progress: None });
        Ok(Pending { peer: self.clone(), id, receiver })
    }

    pub fn notify<P: Serialize + ?Sized>(&self, method: &str, params: &P) -> Result<(), RpcError> {
        self.0.outbox.push(&Call::new(None, method, params)).map(drop)
    }

    /// Reports on the other end's request `id`, unless the link is congested.
    pub fn progress(&self, id: u64, progress: Progress) {
        if !self.0.outbox.is_congested() {
            // A report too large to send is not worth failing the call for.
            let _ = self.notify(method::PROGRESS, &ProgressReport { id, progress });
        }
    }

    /// The tag of our pending request `id`.
    pub fn tag(&self, id: u64) -> Option<T> {
        self.0.calls.lock().waiting.get(&id).map(|waiter| waiter.tag.clone())
    }

    /// The tags of the pending requests that the other end has begun to read, given how many written
    /// bytes still lie unread in the transport.
    pub fn delivered(&self, unread: usize) -> Vec<T> {
        let read = self.bytes_read(unread);
        let calls = self.0.calls.lock();
        calls
            .waiting
            .values()
            .filter(|waiter| waiter.offset < read)
            .map(|waiter| waiter.tag.clone())
            .collect()
    }

    /// Ends every pending and future request with `reason`, and stops serving. Call it only once
    /// [`Peer::run`] has stopped, or a request being written could count as undelivered.
    pub fn close(&self, reason: &RpcError, unread: usize) {
        let read = self.bytes_read(unread);
        let waiting = {
            let mut calls = self.0.calls.lock();
            calls.closed.get_or_insert_with(|| reason.clone());
            std::mem::take(&mut calls.waiting)
        };
        for waiter in waiting.into_values() {
            let error = if waiter.offset < read { RequestError::Link } else { RequestError::Undelivered };
            waiter.end(Err(error(reason.clone())));
        }
        self.0.outbox.abandon();
        let serving = std::mem::take(&mut *self.0.serving.lock());
        serving.into_values().flatten().for_each(|task| task.abort());
    }

    fn bytes_read(&self, unread: usize) -> u64 {
        self.0.outbox.written().saturating_sub(unread as u64)
    }

    async fn read(&self, reader: impl AsyncRead + Unpin, handler: &dyn Handler) -> io::Result<()> {
        let mut frames = FrameReader::new(reader, MAX_FRAME_BYTES);
        while let Some(frame) = frames.next().await? {
            match handler.pause() {
                Some(pause) => tokio::time::sleep(pause).await,
                // One read can hold thousands of lines, and other tasks share this thread.
                None => tokio::task::coop::consume_budget().await,
            }
            let split;
            let mut message = Received::default();
            let outcome = match frame {
                Frame::Line(line) if line.trim_ascii().is_empty() => continue,
                Frame::Line(line) => match as_text(line) {
                    Some(text) => {
                        split = Split::new(text, &[&["params", "result"]]);
                        message.read(&split)
                    }
                    None => message.read_bytes(line),
                }
                .map_err(|error| {
                    RpcError::new(
                        ErrorKind::BadMessage,
                        format!("the message is not valid JSON-RPC: {error}"),
                    )
                }),
                Frame::TooLong(head) => {
                    // It fails where it was cut; only the fields before that are wanted.
                    let _ = message.read_bytes(head);
                    Err(RpcError::too_large("the message"))
                }
            };
            let payload = outcome.map(|()| message.payload.unwrap_or(RawValue::NULL));
            match (message.id, message.method.as_deref(), payload) {
                (Some(id), Some(method), Ok(params)) => {
                    self.serve(Request { id, method, params }, handler).await
                }
                (Some(id), Some(_), Err(error)) => self.refuse(id, error).await,
                (Some(id), None, Ok(result)) => {
                    let answered = message.error.map(RequestError::Answered);
                    self.end(id, answered.map_or_else(|| Ok(result.to_owned()), Err));
                }
                (Some(id), None, Err(error)) if message.is_answer => {
                    self.end(id, Err(RequestError::Link(error)))
                }
                (None, Some(method), Ok(params)) => self.notified(method, params, handler),
                (None, None, Ok(_)) => {
                    handler.garbage(&RpcError::new(ErrorKind::BadMessage, "the message has no id or method"));
                }
                (_, _, Err(error)) => handler.garbage(&error),
            }
        }
        Ok(())
    }

    fn end(&self, id: u64, outcome: Result<Json, RequestError>) {
        let waiter = self.0.calls.lock().waiting.remove(&id);
        if let Some(waiter) = waiter {
            waiter.end(outcome);
        }
    }

    fn notified(&self, method: &str, params: &RawValue, handler: &dyn Handler) {
        let outcome = match method {
            method::CANCEL => parse_params(params).map(|Cancel { id }| {
                let task = self.0.serving.lock().remove(&id);
                task.flatten().inspect(|task| task.abort());
            }),
            method::PROGRESS => parse_params(params).map(|ProgressReport { id, progress }| {
                let sink = self.0.calls.lock().waiting.get_mut(&id).and_then(|waiter| {
                    waiter.last_progress = Some(Instant::now());
                    waiter.on_progress.clone()
                });
                sink.inspect(|sink| sink(progress));
            }),
            _ => return handler.notification(method, params),
        };
        outcome.unwrap_or_else(|error| handler.garbage(&error));
    }

    async fn serve(&self, request: Request<'_>, handler: &dyn Handler) {
        let (id, budget) = (request.id, handler.memory_budget());
        let busy =
            || RpcError::new(ErrorKind::Busy, "too much is being asked at once, or an id was used twice");
        let mut held = Held { peer: self.clone(), bytes: 0 };
        let admitted = held.grow(request.params, budget) && {
            let mut serving = self.0.serving.lock();
            serving.len() < MAX_SERVING && !serving.contains_key(&id) && serving.insert(id, None).is_none()
        };
        if !admitted {
            return self.refuse(id, busy()).await;
        }
        let reply = handler.request(request);
        let task = tokio::spawn(async move {
            let outcome =
                reply.await.and_then(|result| held.grow(&result, budget).then_some(result).ok_or_else(busy));
            let peer = &held.peer;
            peer.0.outbox.room().await;
            if peer.0.serving.lock().remove(&id).is_some() {
                peer.answer(id, outcome.as_deref());
            }
        });
        // On another thread the task may have finished, and taken its entry with it.
        if let Some(entry) = self.0.serving.lock().get_mut(&id) {
            *entry = Some(task.abort_handle());
        }
    }

    /// Stops reading from a sender that does not read its answers.
    async fn refuse(&self, id: u64, error: RpcError) {
        self.0.outbox.room().await;
        self.answer(id, Err(&error));
    }

    fn answer(&self, id: u64, outcome: Result<&RawValue, &RpcError>) {
        if self.0.outbox.push(&Answer::new(id, outcome)).is_err() {
            self.answer(id, Err(&RpcError::too_large("the result")));
        }
    }
}

/// One served request's share of [`Handler::memory_budget`].
struct Held<T> {
    peer: Peer<T>,
    bytes: usize,
}

impl<T> Held<T> {
    fn grow(&mut self, json: &RawValue, budget: usize) -> bool {
        let bytes = json.get().len();
        let within = |held: usize| Some(held + bytes).filter(|held| *held <= budget);
        let fits = self.peer.0.held_bytes.fetch_update(Ordering::Relaxed, Ordering::Relaxed, within).is_ok();
        self.bytes += if fits { bytes } else { 0 };
        fits
    }
}

impl<T> Drop for Held<T> {
    fn drop(&mut self) {
        self.peer.0.held_bytes.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

impl<T> Waiter<T> {
    fn end(self, outcome: Result<Json, RequestError>) {
        // The caller may have stopped waiting just now.
        let _ = self.answer.send(outcome);
    }
}

/// A request that awaits its answer. Dropping it sends `$/cancel`.
pub struct Pending<T = ()> {
    peer: Peer<T>,
    id: u64,
    receiver: oneshot::Receiver<Result<Json, RequestError>>,
}

impl<T> Pending<T> {
    pub fn last_progress(&self) -> Option<Instant> {
        self.peer.0.calls.lock().waiting.get(&self.id)?.last_progress
    }
}

impl<T> Future for Pending<T> {
    type Output = Result<Json, RequestError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.receiver)
            .poll(cx)
            .map(|sent| sent.expect("a waiter is ended before it is dropped"))
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        if !self.receiver.is_terminated() && self.peer.0.calls.lock().waiting.remove(&self.id).is_some() {
            let cancel = Cancel { id: self.id };
            self.peer.0.outbox.push(&Call::new(None, method::CANCEL, &cancel)).expect("a cancel is small");
        }
    }
}
