//! The figures that one plugin records.

use std::collections::BTreeMap;

use openclaw_protocol::messages::Metric;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// Further names, and longer ones, are dropped.
const MOST_NAMES: usize = 256;
const LONGEST_NAME: usize = 200;

#[derive(Default)]
pub(crate) struct Metrics(Mutex<BTreeMap<String, Series>>);

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Series {
    pub count: u64,
    pub sum: f64,
    pub last: f64,
}

impl Metrics {
    pub fn record(&self, Metric { name, value }: Metric) {
        let mut all = self.0.lock();
        if name.len() <= LONGEST_NAME && (all.len() < MOST_NAMES || all.contains_key(&name)) {
            let series = all.entry(name).or_default();
            let sum = (series.sum + value).clamp(f64::MIN, f64::MAX);
            *series = Series { count: series.count + 1, sum, last: value };
        }
    }

    pub fn snapshot(&self) -> BTreeMap<String, Series> {
        self.0.lock().clone()
    }
}
