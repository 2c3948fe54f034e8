//! The last ten minutes of each plugin's figures.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use openclaw_core::{Figures, Host};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

const EVERY: Duration = Duration::from_secs(2);
const KEPT: usize = 300;

/// The counts run from the host's start.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sample {
    /// Milliseconds since 1970.
    at: i64,
    memory_bytes: u64,
    calls: u64,
    failures: u64,
    call_seconds: f64,
    restarts: u32,
}

#[derive(Default)]
pub struct History(Mutex<HashMap<String, VecDeque<Sample>>>);

impl History {
    pub fn of(&self, id: &str, last: Option<usize>) -> Vec<Sample> {
        let history = self.0.lock();
        let Some(samples) = history.get(id) else { return Vec::new() };
        samples.range(samples.len().saturating_sub(last.unwrap_or(KEPT))..).cloned().collect()
    }

    pub async fn keep(&self, host: &Host) {
        loop {
            self.add(host.figures());
            tokio::time::sleep(EVERY).await;
        }
    }

    fn add(&self, plugins: Vec<Figures>) {
        let (at, mut history) = (jiff::Timestamp::now().as_millisecond(), self.0.lock());
        let mut earlier = std::mem::take(&mut *history);
        for Figures { summary, calls, .. } in plugins {
            let mut samples = earlier.remove(&summary.id).unwrap_or_default();
            if samples.len() == KEPT {
                samples.pop_front();
            }
            samples.push_back(Sample {
                at,
                memory_bytes: summary.memory_bytes,
                calls: calls.total,
                failures: calls.failures(),
                call_seconds: calls.total_seconds,
                restarts: summary.restarts,
            });
            history.insert(summary.id, samples);
        }
    }
}
