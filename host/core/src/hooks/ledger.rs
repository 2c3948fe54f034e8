//! What is kept about hooks across restarts: how often each has fired, and handlers' state for a run.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use indexmap::IndexMap;
use openclaw_manifest::{Paths, Problem, read_versioned, write_versioned};
use openclaw_protocol::Json;
use openclaw_protocol::messages::HookDefinition;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use crate::host::blocking;

const VERSION: u32 = 1;
/// What a killed host can lose.
const SAVE_EVERY: Duration = Duration::from_secs(1);
const MAX_STATE_BYTES: usize = 64 << 10;
/// For each plugin. A run that never ends is forgotten when this many have come after it.
const MOST_RUNS: usize = 1024;

pub(crate) struct Ledger {
    file: PathBuf,
    book: Mutex<Book>,
    is_unsaved: AtomicBool,
    changed: Notify,
    saving: tokio::sync::Mutex<()>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Book {
    /// By plugin, then handler.
    tallies: BTreeMap<String, BTreeMap<String, Arc<Tally>>>,
    /// By plugin, then run, oldest first.
    states: BTreeMap<String, IndexMap<String, Json>>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    count: AtomicU64,
    /// Milliseconds since 1970.
    last: AtomicI64,
}

impl Tally {
    pub fn count(&self) -> u64 {
        self.count.load(Relaxed)
    }

    pub fn last(&self) -> Option<jiff::Timestamp> {
        jiff::Timestamp::from_millisecond(self.last.load(Relaxed)).ok().filter(|_| self.count() > 0)
    }
}

impl Ledger {
    pub fn open(paths: &Paths) -> Result<Self, Problem> {
        let file = paths.host().join("hooks.json");
        let book = Mutex::new(read_versioned(&file, VERSION)?);
        Ok(Self {
            file,
            book,
            is_unsaved: AtomicBool::new(false),
            changed: Notify::new(),
            saving: Default::default(),
        })
    }

    pub fn tally(&self, plugin: &str, hook: &HookDefinition) -> Arc<Tally> {
        self.book
            .lock()
            .tallies
            .entry(plugin.to_owned())
            .or_default()
            .entry(hook.id.clone())
            .or_default()
            .clone()
    }

    pub fn count(&self, tally: &Tally) {
        tally.count.fetch_add(1, Relaxed);
        tally.last.store(jiff::Timestamp::now().as_millisecond(), Relaxed);
        self.touch();
    }

    pub fn state(&self, run: &str, plugin: &str) -> Option<Json> {
        self.book.lock().states.get(plugin)?.get(run).cloned()
    }

    pub fn keep_state(&self, run: &str, plugin: &str, state: Json) -> Result<(), Problem> {
        if state.get().len() > MAX_STATE_BYTES {
            return Err(Problem::new(format!(
                "a hook's state is over {} KiB and was not kept",
                MAX_STATE_BYTES >> 10
            )));
        }
        let mut book = self.book.lock();
        let runs = book.states.entry(plugin.to_owned()).or_default();
        runs.insert(run.to_owned(), state);
        if runs.len() > MOST_RUNS {
            runs.shift_remove_index(0);
        }
        self.touch();
        Ok(())
    }

    pub fn end_run(&self, run: &str) {
        self.book.lock().states.retain(|_, runs| {
            runs.shift_remove(run).inspect(|_| self.touch());
            !runs.is_empty()
        });
    }

    fn touch(&self) {
        if !self.is_unsaved.swap(true, Relaxed) {
            self.changed.notify_one();
        }
    }

    /// Saves soon after the first change, and then at intervals for as long as changes come.
    pub async fn keep_saved(&self) {
        loop {
            self.changed.notified().await;
            self.save().await;
            tokio::time::sleep(SAVE_EVERY).await;
        }
    }

    pub async fn save(&self) {
        let _one_at_a_time = self.saving.lock().await;
        if !self.is_unsaved.swap(false, Relaxed) {
            return;
        }
        let (file, mut book) = (self.file.clone(), self.book.lock().clone());
        book.tallies.retain(|_, tallies| {
            tallies.retain(|_, tally| tally.count() > 0);
            !tallies.is_empty()
        });
        if let Err(problem) = blocking(move || write_versioned(&file, VERSION, &book)).await {
            tracing::warn!("{problem}");
        }
    }
}
