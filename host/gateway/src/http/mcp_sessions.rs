//! Lets a legacy client cancel, which it does in a request of its own.
//!
//! A session's id is only a label that tells one client's request ids from another's. Nothing is kept
//! between requests, so any replica honours it.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use parking_lot::Mutex;
use rmcp::model::RequestId;
use tokio_util::sync::CancellationToken;

use super::text_of;

pub(super) const EVENT_STREAM: &str = "text/event-stream";

type Key = (String, RequestId);

#[derive(Clone, Default)]
pub(super) struct InFlight(Arc<Mutex<HashMap<Key, CancellationToken>>>);

struct Entry {
    table: InFlight,
    key: Key,
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.table.0.lock().remove(&self.key);
    }
}

impl InFlight {
    pub fn cancel(&self, key: &Key) {
        self.0.lock().get(key).inspect(|cancelled| cancelled.cancel());
    }

    /// A cancelled request ends as an event stream with no answer in it.
    pub async fn run(&self, key: Option<Key>, answer: impl Future<Output = Response>) -> Response {
        let Some(key) = key else { return answer.await };
        let cancelled = self.0.lock().entry(key.clone()).or_default().clone();
        let entry = Entry { table: self.clone(), key };
        match cancelled.run_until_cancelled(answer).await {
            None => ([(CONTENT_TYPE, EVENT_STREAM)], "").into_response(),
            Some(response) if text_of(response.headers(), "content-type") == Some(EVENT_STREAM) => {
                let end = async move {
                    cancelled.cancelled().await;
                    drop(entry);
                };
                response.map(|body| Body::from_stream(body.into_data_stream().take_until(end)))
            }
            Some(response) => response,
        }
    }
}
