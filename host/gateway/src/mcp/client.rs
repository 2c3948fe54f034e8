//! One stream client's requests in flight, and what is on its way to it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use openclaw_protocol::{ErrorKind, MAX_FRAME_BYTES, Outbox, RpcError, ToolResult};
use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::{
    JsonRpcMessage, Notification, ProgressNotificationParam, RequestId, ServerJsonRpcMessage,
    ServerNotification, ServerResult,
};
use serde::Serialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::AbortHandle;

use super::short_cut::Answer;
use super::tool_call::Era;

/// What the requests in flight may weigh together. The next one waits, and so does the input behind it.
const REQUEST_BUDGET: usize = 2 * MAX_FRAME_BYTES;
const MAX_IN_FLIGHT: usize = 1024;
/// Past this much unread output, an error takes the place of a result. Holding the result back would
/// not free it.
const MAX_UNREAD_BYTES: u64 = 256 << 20;
/// An id is repeated in the answer, which has to stay small when it is an error.
const MAX_ID_BYTES: usize = 1024;

pub struct Client {
    pub outbox: Outbox,
    /// Answering or cancelling a request removes it, so nothing more is sent for it.
    in_flight: Mutex<HashMap<RequestId, InFlight>>,
    budget: Arc<Semaphore>,
    initialized: AtomicBool,
    /// Greetings that the client has already had from an earlier host.
    repeated_greetings: AtomicUsize,
}

struct InFlight {
    _share: OwnedSemaphorePermit,
    /// `None` while rmcp has the request.
    task: Option<AbortHandle>,
}

impl Client {
    pub fn new() -> Self {
        Self {
            outbox: Outbox::default(),
            in_flight: Mutex::default(),
            budget: Arc::new(Semaphore::new(REQUEST_BUDGET)),
            initialized: AtomicBool::new(false),
            repeated_greetings: AtomicUsize::new(0),
        }
    }

    pub fn may_call(&self, era: Era) -> bool {
        era == Era::Modern || self.initialized.load(Relaxed)
    }

    /// Waits for room and records the request, or refuses it. `start` runs once it is recorded.
    pub async fn admit(
        &self,
        id: RequestId,
        bytes: usize,
        start: impl FnOnce() -> Option<AbortHandle>,
    ) -> bool {
        self.outbox.room().await;
        let weight = bytes.max(REQUEST_BUDGET / MAX_IN_FLIGHT) as u32;
        let share = self.budget.clone().acquire_many_owned(weight).await.expect("it is never closed");
        let problem = match self.in_flight.lock().entry(id) {
            Entry::Vacant(entry) if is_short(entry.key()) => {
                entry.insert(InFlight { _share: share, task: start() });
                return true;
            }
            Entry::Vacant(_) => format!("the id is longer than {MAX_ID_BYTES} bytes"),
            Entry::Occupied(entry) => format!("the id {} belongs to a request in flight", entry.key()),
        };
        self.refuse(None, ErrorData::invalid_request(problem, None)).await;
        false
    }

    /// Answers a frame that was not admitted. It never names a request that still awaits its own answer.
    pub async fn refuse(&self, id: Option<RequestId>, error: ErrorData) {
        self.outbox.room().await;
        let id = id.filter(|id| is_short(id) && !self.in_flight.lock().contains_key(id));
        self.send_small(&ServerJsonRpcMessage::error(error, id));
    }

    pub fn cancel(&self, id: &RequestId) {
        let request = self.in_flight.lock().remove(id);
        request.and_then(|request| request.task).inspect(|task| task.abort());
    }

    pub fn cancel_all(&self) {
        let requests = std::mem::take(&mut *self.in_flight.lock());
        requests.into_values().filter_map(|request| request.task).for_each(|task| task.abort());
    }

    pub async fn all_answered(&self) {
        drop(self.budget.acquire_many(REQUEST_BUDGET as u32).await);
    }

    /// `era` is given for a tool call, whose failures are results.
    pub fn answer(&self, id: &RequestId, era: Option<Era>, response: &impl Serialize) {
        let Some(_request) = self.in_flight.lock().remove(id) else { return };
        let error = if self.outbox.unwritten() > MAX_UNREAD_BYTES {
            let limit = MAX_UNREAD_BYTES >> 20;
            let message =
                format!("the request ran, but its result was dropped: {limit} MiB of output is unread");
            RpcError::new(ErrorKind::Busy, message).with_hint("ask for fewer large results at once")
        } else if self.outbox.push(response).is_err() {
            RpcError::too_large("the result")
        } else {
            return;
        };
        match era {
            Some(era) => self.send_small(&Answer::new(id.clone(), era, Ok(ToolResult::error(&error)))),
            None => {
                let error = ErrorData::internal_error(error.to_string(), None);
                self.send_small(&ServerJsonRpcMessage::error(error, Some(id.clone())));
            }
        }
    }

    pub fn report_progress(&self, id: &RequestId, report: ProgressNotificationParam) {
        if self.in_flight.lock().contains_key(id) {
            let notification = ServerNotification::ProgressNotification(Notification::new(report));
            self.send_if_room(&ServerJsonRpcMessage::notification(notification));
        }
    }

    /// A greeting is the answer to `initialize`, or the acknowledgement of a subscription.
    pub fn skip_next_greeting(&self) {
        self.repeated_greetings.fetch_add(1, Relaxed);
    }

    fn is_greeting_repeated(&self) -> bool {
        self.repeated_greetings.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1)).is_ok()
    }

    /// Sends what rmcp has to say.
    pub async fn relay(&self, message: ServerJsonRpcMessage) {
        match &message {
            JsonRpcMessage::Response(response) => {
                let era = match &response.result {
                    ServerResult::CallToolResult(result) if result.result_type.is_some() => Some(Era::Modern),
                    ServerResult::CallToolResult(_) => Some(Era::Legacy),
                    ServerResult::InitializeResult(_) => {
                        self.initialized.store(true, Relaxed);
                        if self.is_greeting_repeated() {
                            return self.cancel(&response.id);
                        }
                        None
                    }
                    _ => None,
                };
                self.answer(&response.id, era, &message);
            }
            JsonRpcMessage::Error(error) => error.id.iter().for_each(|id| self.answer(id, None, &message)),
            JsonRpcMessage::Notification(sent)
                if matches!(sent.notification, ServerNotification::ProgressNotification(_)) =>
            {
                self.send_if_room(&message);
            }
            JsonRpcMessage::Notification(sent)
                if matches!(
                    sent.notification,
                    ServerNotification::SubscriptionsAcknowledgedNotification(_)
                ) && self.is_greeting_repeated() => {}
            JsonRpcMessage::Notification(_) | JsonRpcMessage::Request(_) => {
                self.outbox.room().await;
                self.send_small(&message);
            }
        }
    }

    fn send_if_room(&self, progress: &ServerJsonRpcMessage) {
        if !self.outbox.is_congested() {
            // Only a huge token makes a report too large, and that is not worth failing the call for.
            let _ = self.outbox.push(progress);
        }
    }

    fn send_small(&self, message: &impl Serialize) {
        self.outbox.push(message).expect("the message fits a frame");
    }
}

fn is_short(id: &RequestId) -> bool {
    !matches!(id, RequestId::String(text) if text.len() > MAX_ID_BYTES)
}
