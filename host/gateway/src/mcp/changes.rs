//! Tells when one caller's list of tools really differs from the one that it knows.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::Duration;

use openclaw_core::{Caller, Host, OfferedTool};
use parking_lot::Mutex;

/// Changes that come within this time of the first are reported as one.
const SETTLING_TIME: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct ToolList {
    host: Host,
    caller: Caller,
    /// The digest of the list that the client was last given.
    given: Arc<Mutex<Option<u64>>>,
}

impl ToolList {
    pub fn new(host: Host, caller: Caller) -> Self {
        Self { host, caller, given: Arc::default() }
    }

    pub async fn give(&self) -> Vec<OfferedTool> {
        let tools = self.host.tools(&self.caller).await;
        *self.given.lock() = Some(digest(&tools));
        tools
    }

    /// Calls `notify` after each change, until it fails.
    pub async fn watch<E, F: Future<Output = Result<(), E>>>(&self, notify: impl Fn() -> F) {
        let mut changes = self.host.tool_changes();
        let mut known = None;
        loop {
            changes.mark_unchanged();
            let current = digest(&self.host.tools(&self.caller).await);
            // A change between the client's list and the start of the watch counts too.
            let before = known.replace(current).or(*self.given.lock());
            if before.is_some_and(|before| before != current) && notify().await.is_err() {
                return;
            }
            if changes.changed().await.is_err() {
                return;
            }
            tokio::time::sleep(SETTLING_TIME).await;
        }
    }
}

fn digest(tools: &[OfferedTool]) -> u64 {
    let json = serde_json::to_vec(tools).expect("tools are JSON");
    BuildHasherDefault::<DefaultHasher>::new().hash_one(json)
}
