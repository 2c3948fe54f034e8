//! How one plugin's tool calls have gone since the host started.

use std::collections::BTreeMap;
use std::time::Duration;

use openclaw_protocol::{RpcError, ToolResult};
use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CallCounts {
    /// By `ok`, or the name of the error.
    pub outcomes: BTreeMap<&'static str, u64>,
    pub total: u64,
    pub total_seconds: f64,
    /// How many took no longer than each of [`CallCounts::BOUNDS`] and longer than the one before.
    pub buckets: [u64; Self::BOUNDS.len()],
}

impl CallCounts {
    /// In seconds.
    pub const BOUNDS: [f64; 12] = [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 60.0];

    pub(crate) fn count(&mut self, outcome: &Result<ToolResult, RpcError>, took: Duration) {
        let name = match outcome {
            Ok(result) if result.is_error => "failed",
            Ok(_) => "ok",
            Err(error) => error.kind().name(),
        };
        *self.outcomes.entry(name).or_default() += 1;
        self.total += 1;
        self.total_seconds += took.as_secs_f64();
        if let Some(bucket) = Self::BOUNDS.iter().position(|bound| took.as_secs_f64() <= *bound) {
            self.buckets[bucket] += 1;
        }
    }

    pub fn failures(&self) -> u64 {
        self.total - self.outcomes.get("ok").unwrap_or(&0)
    }
}
