//! Tells when one of a caller's lists really differs from the one that it knows.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::Duration;

use openclaw_core::{Caller, Host};
use parking_lot::Mutex;
use serde::Serialize;

/// Changes that come within this time of the first are reported as one.
const SETTLING_TIME: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub enum List {
    Tools,
    /// With their templates.
    Resources,
    Prompts,
}

impl List {
    pub const ALL: [Self; 3] = [Self::Tools, Self::Resources, Self::Prompts];

    pub fn notification(self) -> String {
        let name = ["tools", "resources", "prompts"][self as usize];
        format!(r#"{{"jsonrpc":"2.0","method":"notifications/{name}/list_changed"}}"#)
    }
}

#[derive(Clone)]
pub struct Lists {
    host: Host,
    caller: Caller,
    /// The digest of each list as the client was last given it.
    given: Arc<Mutex<[Option<u64>; 3]>>,
}

impl Lists {
    pub fn new(host: Host, caller: Caller) -> Self {
        Self { host, caller, given: Arc::default() }
    }

    /// The client is about to be given `list`.
    pub async fn note_given(&self, list: List) {
        let digest = self.digest(list).await;
        self.given.lock()[list as usize] = Some(digest);
    }

    /// Calls `notify` after each change, until it fails.
    pub async fn watch<E, F: Future<Output = Result<(), E>>>(&self, notify: impl Fn(List) -> F) {
        let mut changes = self.host.tool_changes();
        let mut known = [None; 3];
        loop {
            changes.mark_unchanged();
            for list in List::ALL {
                let current = self.digest(list).await;
                // A change between the client's list and the start of the watch counts too.
                let before = known[list as usize].replace(current).or(self.given.lock()[list as usize]);
                if before.is_some_and(|before| before != current) && notify(list).await.is_err() {
                    return;
                }
            }
            if changes.changed().await.is_err() {
                return;
            }
            tokio::time::sleep(SETTLING_TIME).await;
        }
    }

    async fn digest(&self, list: List) -> u64 {
        let Self { host, caller, .. } = self;
        match list {
            List::Tools => digest(host.tools(caller).await),
            List::Resources => digest((host.resources(caller).await, host.resource_templates(caller).await)),
            List::Prompts => digest(host.prompts(caller).await),
        }
    }
}

fn digest(list: impl Serialize) -> u64 {
    let json = serde_json::to_vec(&list).expect("a list is JSON");
    BuildHasherDefault::<DefaultHasher>::new().hash_one(json)
}
