//! Runs the handlers of one occasion.

use std::sync::Arc;

use futures_util::future::join_all;
use openclaw_manifest::Audit;
use openclaw_protocol::events::{self, BEFORE_TOOL_CALL};
use serde_json::json;
use tokio::time::timeout;

use super::chain::Handler;
use super::merge::{Fields, Merger, text};
use super::{Occasion, Outcome};
use crate::catalogue::Catalogue;
use crate::host::Inner;

/// How often a chain is run when reloads keep changing it meanwhile.
const MOST_RUNS: usize = 3;
/// What the events waiting for one plugin's observers may hold. Past that, it misses events.
pub(crate) const BACKLOG_BYTES: usize = 160 << 20;

impl Occasion {
    fn handlers<'a>(
        &'a self,
        catalogue: &'a Catalogue,
        observers: bool,
    ) -> impl Iterator<Item = &'a Arc<Handler>> {
        catalogue.chains.of(self.event.name).iter().filter(move |handler| {
            let wanted = events::webhook_name(&handler.spelling);
            handler.observes == observers
                && wanted.is_none_or(|wanted| Some(wanted) == events::webhook_name(&self.name))
                && self.caller.reaches(handler)
        })
    }
}

impl Inner {
    pub(crate) async fn fire(
        self: &Arc<Self>,
        mut catalogue: Arc<Catalogue>,
        mut occasion: Occasion,
    ) -> Outcome {
        let mut runs = 0;
        let merger = loop {
            catalogue = self.with_handlers_loaded(catalogue, &occasion, false).await;
            let merger = self.run_chain(&catalogue, &occasion).await;
            // A reload may have put new handlers behind the ids that were asked for.
            let latest = self.catalogue();
            runs += 1;
            if runs == MOST_RUNS || same_chain(&occasion, &catalogue, &latest) {
                break merger;
            }
            catalogue = latest;
        };
        if let Some(guard) =
            merger.last_asked.as_ref().filter(|_| occasion.event.guard && merger.is_stopped())
        {
            self.audit_block(&occasion, &guard.id);
        }
        let (rewritten, mut outcome) = merger.finish();
        if occasion.handlers(&catalogue, true).next().is_some() {
            occasion.payload = rewritten.unwrap_or(occasion.payload);
            outcome.observers = Some(self.observing.spawn(self.clone().tell_observers(catalogue, occasion)));
        } else if occasion.ends_run {
            self.ledger.end_run(&occasion.run);
        }
        outcome
    }

    fn audit_block(&self, occasion: &Occasion, guard: &str) {
        let payload: Fields = serde_json::from_str(occasion.payload.get()).unwrap_or_default();
        let name = |field| text(&payload, field).map(|name| name.chars().take(128).collect::<String>());
        let (hook, agent) = (occasion.event.name, occasion.caller.agent());
        let details = json!({"hook": hook, "tool": name("toolName"), "plugin": name("pluginId"), "agent": agent, "by": guard});
        Audit::Blocks.record(&self.paths, "blocked", details);
    }

    /// Handlers that are only guessed at have no ids to call, so their plugins load first. One that
    /// cannot load keeps its handlers, which then fail.
    async fn with_handlers_loaded(
        &self,
        catalogue: Arc<Catalogue>,
        occasion: &Occasion,
        observers: bool,
    ) -> Arc<Catalogue> {
        if occasion.handlers(&catalogue, observers).all(|handler| handler.is_known) {
            return catalogue;
        }
        let guessed = occasion.handlers(&catalogue, observers).filter(|handler| !handler.is_known);
        let loading = guessed.map(|handler| async {
            let supervisor = handler.plugin.supervisor().await.ok()?;
            tokio::select! {
                loaded = supervisor.ready() => loaded.ok(),
                () = handler.plugin.comes_to_await(&occasion.caller) => None,
            }
        });
        let _ = timeout(occasion.event.timeout(), join_all(loading.collect::<Vec<_>>())).await;
        self.catalogue()
    }

    async fn run_chain(&self, catalogue: &Catalogue, occasion: &Occasion) -> Merger {
        let mut merger = Merger::new(occasion.event);
        let mut saw_old_payload = 0;
        for (place, handler) in occasion.handlers(catalogue, false).enumerate() {
            let answer = self.ask(handler, occasion, merger.payload(&occasion.payload), true).await;
            if merger.take(handler, answer, &occasion.payload) {
                saw_old_payload = place;
            }
            if merger.is_stopped() {
                return merger;
            }
        }
        if occasion.event.name == BEFORE_TOOL_CALL {
            for handler in occasion.handlers(catalogue, false).take(saw_old_payload) {
                let answer = self.ask(handler, occasion, merger.payload(&occasion.payload), false).await;
                merger.take_verdict(handler, answer);
                if merger.is_stopped() {
                    break;
                }
            }
        }
        merger
    }

    async fn tell_observers(self: Arc<Self>, catalogue: Arc<Catalogue>, occasion: Occasion) {
        let catalogue = self.with_handlers_loaded(catalogue, &occasion, true).await;
        let size = u32::try_from(occasion.payload.get().len()).unwrap_or(u32::MAX);
        let (host, occasion) = (&self, &occasion);
        let told = occasion.handlers(&catalogue, true).map(|handler| async move {
            match handler.plugin.backlog.try_acquire_many(size) {
                // Its failure is in its log and in the trace, and concerns nobody else.
                Ok(_room) => drop(host.ask(handler, occasion, &occasion.payload, true).await),
                Err(_) => handler.miss(occasion),
            }
        });
        join_all(told.collect::<Vec<_>>()).await;
        if occasion.ends_run {
            self.ledger.end_run(&occasion.run);
        }
    }
}

fn same_chain(occasion: &Occasion, a: &Arc<Catalogue>, b: &Arc<Catalogue>) -> bool {
    Arc::ptr_eq(a, b) || {
        let (mut a, mut b) = (occasion.handlers(a, false), occasion.handlers(b, false));
        a.all(|a| b.next().is_some_and(|b| a.is(b))) && b.next().is_none()
    }
}
