//! What the host does at each turn of a plugin's lifecycle.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use openclaw_manifest::Plan;
use openclaw_protocol::messages::{Activate, Registrations};
use openclaw_protocol::services::Provided;
use openclaw_supervisor::{CallContext, Owner, PluginLog, Services, Stage, Wait};

use crate::Caller;
use crate::offer::{Certainty, Offer, Remembered};
use crate::plugin::{FirstStart, Plugin};
use crate::readiness::Need;
use crate::requests::Requests;

/// The plugin as its supervisor sees it. Weak, since the plugin owns the supervisor.
pub(crate) struct Guardian(pub Weak<Plugin>);

#[async_trait]
impl Owner for Guardian {
    fn configured(&self, registrations: Registrations) {
        let Some(plugin) = self.0.upgrade() else { return };
        plugin.revise(|_, state| {
            let news = state.certainty != Certainty::Known;
            if news {
                state.offer = Arc::new(Offer::new(state.offer.with_hooks_kept(registrations)));
                state.certainty = Certainty::Provisional;
            }
            news
        });
    }

    fn registered(&self, plan: &Arc<Plan>, registrations: Registrations) {
        let Some(plugin) = self.0.upgrade() else { return };
        plugin.revise(|host, state| {
            let news = state.certainty != Certainty::Known || state.offer.registrations != registrations;
            if state.offer.registrations != registrations {
                state.offer = Arc::new(Offer::new(registrations));
            }
            state.certainty = Certainty::Known;
            if news {
                state.offer.warnings.iter().for_each(|warning| plugin.log.note(warning));
            }
            // After a rollback the files on disk are not the ones that are running.
            let print = state.attempt.as_ref().filter(|(attempted, _)| Arc::ptr_eq(attempted, plan));
            let print = print.map_or("", |(_, print)| print);
            if let Err(problem) = Remembered::keep(&host.paths, &plugin.id, print, &state.offer.registrations)
            {
                plugin.log.note(problem.to_string());
            }
            news
        });
    }

    fn entered(&self, stage: Stage) {
        let Some(plugin) = self.0.upgrade() else { return };
        let Some(host) = plugin.host.upgrade() else { return };
        tracing::debug!(plugin = plugin.id, "entered the stage {stage}");
        let mut state = plugin.state.lock();
        if !state.stopping && matches!(stage, Stage::Running | Stage::Failed) {
            state.first_start = FirstStart::Over;
        }
        let status = state.serving().map(|supervisor| supervisor.status());
        drop(state);
        match (stage, status.and_then(|status| status.problem)) {
            (Stage::Failed | Stage::Restarting, Some(problem)) => {
                tracing::warn!(plugin = plugin.id, "{problem}");
                host.outdate_catalogue();
            }
            _ => host.progressed.send_replace(()),
        }
    }

    async fn registry(&self) -> Arc<Activate> {
        match self.0.upgrade().and_then(|plugin| plugin.host.upgrade()) {
            Some(host) => host.ready_for(Need::Registrations).await.registry(),
            None => Arc::default(),
        }
    }

    async fn requirements(
        &self,
        plan: &Plan,
        registered: &Registrations,
        report: &(dyn Fn(Wait) + Sync),
    ) -> Vec<Provided> {
        match self.0.upgrade() {
            Some(plugin) => plugin.wait_for_providers(plan, registered, report).await,
            None => Vec::new(),
        }
    }

    async fn awaits(&self, context: &CallContext) {
        match (self.0.upgrade(), context.downcast_ref::<Caller>()) {
            (Some(plugin), Some(caller)) => plugin.comes_to_await(caller).await,
            _ => std::future::pending().await,
        }
    }

    fn services(&self, plan: &Arc<Plan>, _log: &PluginLog) -> Box<dyn Services> {
        Box::new(match self.0.upgrade().filter(|_| !plan.trial) {
            Some(plugin) => Requests::new(plan, Arc::downgrade(&plugin)),
            None => Requests::of_trial(plan),
        })
    }
}
