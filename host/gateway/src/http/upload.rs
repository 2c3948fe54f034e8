//! Reads a request's body, within bounds of size, time and the memory that all bodies share.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::Refusal;

const READ_TIME: Duration = Duration::from_secs(30);
const DISCARD_TIME: Duration = Duration::from_secs(5);
const BUDGET_BYTES: usize = 256 << 20;

#[derive(Clone)]
pub struct Budget(Arc<Semaphore>);

impl Budget {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(BUDGET_BYTES)))
    }

    fn take(&self, bytes: usize) -> Result<OwnedSemaphorePermit, Refusal> {
        let share = self.0.clone().try_acquire_many_owned(bytes as u32);
        share.map_err(|_| Refusal::unavailable("too many large requests are in flight"))
    }
}

pub struct Upload<'a> {
    body: Incoming,
    budget: &'a Budget,
    is_read: bool,
}

/// Counts against the budget for as long as it is kept.
struct Held {
    bytes: Vec<u8>,
    share: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl<'a> Upload<'a> {
    pub(super) fn new(body: Incoming, budget: &'a Budget) -> Self {
        Self { is_read: body.is_end_stream(), body, budget }
    }

    pub async fn read(&mut self, limit: usize) -> Result<Bytes, Refusal> {
        if self.body.size_hint().lower() > limit as u64 {
            return Err(Refusal::too_large(limit));
        }
        let whole = async {
            let mut held = Held { bytes: Vec::new(), share: self.budget.take(0)? };
            while let Some(frame) = self.body.frame().await {
                let Ok(data) = frame.map_err(Refusal::invalid)?.into_data() else { continue };
                if held.bytes.len() + data.len() > limit {
                    return Err(Refusal::too_large(limit));
                }
                held.share.merge(self.budget.take(data.len())?);
                held.bytes.extend_from_slice(&data);
            }
            self.is_read = true;
            Ok(Bytes::from_owner(held))
        };
        timeout(READ_TIME, whole).await.unwrap_or_else(|_| {
            let message = format!("the body did not arrive within {} s", READ_TIME.as_secs());
            Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "timeout", message))
        })
    }

    /// Many clients read no answer until they have sent everything, and would see only a reset.
    pub(super) fn discard_rest(self) {
        let Self { mut body, is_read, .. } = self;
        if !is_read {
            tokio::spawn(timeout(DISCARD_TIME, async move { while let Some(Ok(_)) = body.frame().await {} }));
        }
    }
}
