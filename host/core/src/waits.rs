//! Who is waiting for whom, so that a plugin never holds back a call that it needs in order to go on.

use std::sync::{Arc, Weak};

use crate::Caller;
use crate::plugin::Plugin;

/// Notes, for as long as it lives, that one plugin is waiting for another.
pub(crate) struct HeldUp {
    waiter: Arc<Plugin>,
    by: Weak<Plugin>,
}

impl HeldUp {
    pub fn new(waiter: Arc<Plugin>, by: &Arc<Plugin>) -> Self {
        waiter.held_up_by.lock().push(Arc::downgrade(by));
        Self { waiter, by: Arc::downgrade(by) }
    }
}

impl Drop for HeldUp {
    fn drop(&mut self) {
        let mut all = self.waiter.held_up_by.lock();
        if let Some(at) = all.iter().position(|other| other.ptr_eq(&self.by)) {
            all.swap_remove(at);
        }
    }
}

impl Plugin {
    /// Whether it is one of the plugins behind `caller`, or is waiting for one of them.
    pub fn awaits(self: &Arc<Self>, caller: &Caller) -> bool {
        let (mut reached, mut next) = (vec![Arc::downgrade(self)], 0);
        while let Some(plugin) = reached.get(next).cloned() {
            if caller.askers.iter().any(|asker| asker.ptr_eq(&plugin)) {
                return true;
            }
            for by in plugin.upgrade().map(|plugin| plugin.held_up_by.lock().clone()).unwrap_or_default() {
                if !reached.iter().any(|known| known.ptr_eq(&by)) {
                    reached.push(by);
                }
            }
            next += 1;
        }
        false
    }

    /// For whoever is about to wait for this plugin on behalf of `caller`: resolves when that wait
    /// could never end.
    pub async fn comes_to_await(self: &Arc<Self>, caller: &Caller) {
        let host = self.host.upgrade().filter(|_| !caller.askers.is_empty());
        let Some(mut progressed) = host.map(|host| host.progressed.subscribe()) else {
            return std::future::pending().await;
        };
        let askers = caller.askers.iter().filter_map(Weak::upgrade);
        let _noted: Vec<_> = askers.map(|asker| HeldUp::new(asker, self)).collect();
        while !self.awaits(caller) && progressed.changed().await.is_ok() {}
    }
}
