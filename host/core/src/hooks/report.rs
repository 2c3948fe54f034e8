//! How hooks are described to the operator.

use openclaw_manifest::{HookSource, hook_name};
use openclaw_protocol::events;
use serde::{Deserialize, Serialize};

use super::unknown_event;
use crate::Host;
use crate::readiness::Need;

/// One handler.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HookSummary {
    /// The file hook's name, or the plugin's id.
    pub name: String,
    /// The id of the process that it runs in.
    pub plugin: String,
    pub source: HookSource,
    /// As the handler spelled it. Empty for a file hook that cannot be read.
    pub event: String,
    /// The events of the catalogue that it hears.
    pub hears: Vec<String>,
    pub enabled: bool,
    pub description: String,
    pub priority: f64,
    pub observer: bool,
    pub trigger_count: u64,
    pub last_triggered: Option<jiff::Timestamp>,
    /// Why it cannot fire.
    pub error: Option<String>,
}

impl Host {
    /// Every handler, those of disabled plugins too. Those of one event stand in running order.
    pub async fn hooks(&self) -> Vec<HookSummary> {
        self.0.ready_to_list(Need::Offer).await;
        let mut hooks = Vec::new();
        for plugin in self.0.plugins() {
            let Some(summary) = plugin.summary() else { continue };
            let (offer, enabled) = {
                let state = plugin.state.lock();
                (state.offer.clone(), state.is_enabled())
            };
            let unregistered = HookSummary {
                name: hook_name(&summary.id).unwrap_or(&summary.id).to_owned(),
                plugin: summary.id,
                source: summary.origin.hook_source(),
                event: String::new(),
                hears: Vec::new(),
                enabled,
                description: summary.description,
                priority: 0.0,
                observer: false,
                trigger_count: 0,
                last_triggered: None,
                error: summary.error,
            };
            for hook in &offer.registrations.hooks {
                let tally = self.0.ledger.tally(&plugin.id, hook);
                let unknown =
                    events::resolve(&hook.event).is_empty().then(|| unknown_event(&hook.event).to_string());
                hooks.push(HookSummary {
                    // A bundled handler's id is the event that its hook is known by.
                    event: if unregistered.source == HookSource::Bundled { &hook.id } else { &hook.event }
                        .clone(),
                    hears: events::resolve(&hook.event)
                        .iter()
                        .map(|heard| heard.event.name.to_owned())
                        .collect(),
                    priority: hook.priority,
                    observer: hook.observer,
                    trigger_count: tally.count(),
                    last_triggered: tally.last(),
                    error: unknown.or_else(|| unregistered.error.clone()),
                    ..unregistered.clone()
                });
            }
            if offer.registrations.hooks.is_empty() && hook_name(&plugin.id).is_some() {
                hooks.push(unregistered);
            }
        }
        hooks.sort_by(|a, b| {
            super::chain::order((a.priority, a.source, &a.plugin), (b.priority, b.source, &b.plugin))
        });
        hooks
    }
}
