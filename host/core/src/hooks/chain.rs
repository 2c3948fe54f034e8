//! Who hears each event, in running order.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::Arc;

use openclaw_manifest::HookSource;
use openclaw_protocol::events::{self, Mode};
use openclaw_protocol::messages::HookDefinition;

use super::ledger::{Ledger, Tally};
use crate::catalogue::Member;
use crate::plugin::Plugin;

pub(crate) struct Handler {
    pub plugin: Arc<Plugin>,
    pub definition: HookDefinition,
    /// The event as the handler spelled it; for a family, the member's name.
    pub spelling: Arc<str>,
    /// Its result is not awaited.
    pub observes: bool,
    /// It denies by failing.
    pub guards: bool,
    /// It comes from a load of the present code, and not from the manifest or an earlier load.
    pub is_known: bool,
    pub tally: Arc<Tally>,
}

impl Handler {
    pub fn is(&self, other: &Self) -> bool {
        self.plugin.id == other.plugin.id && self.definition == other.definition
    }
}

/// By the event's name.
pub(crate) struct Chains(HashMap<&'static str, Vec<Arc<Handler>>>);

impl Chains {
    pub fn build(members: &[Member], ledger: &Ledger) -> Self {
        let mut hooks: Vec<(&Member, &HookDefinition)> = members
            .iter()
            .flat_map(|member| member.offer.registrations.hooks.iter().map(move |hook| (member, hook)))
            .collect();
        // Stable, so that the order of registration settles the rest.
        hooks.sort_by(|(a, a_hook), (b, b_hook)| {
            order((a_hook.priority, a.source, &a.plugin.id), (b_hook.priority, b.source, &b.plugin.id))
        });
        let mut chains: HashMap<_, Vec<_>> = HashMap::new();
        for (member, hook) in hooks {
            for heard in events::resolve(&hook.event) {
                let observes = hook.observer || heard.mode == Mode::Void;
                let is_webhook = heard.event.name == events::WEBHOOK;
                chains.entry(heard.event.name).or_default().push(Arc::new(Handler {
                    plugin: member.plugin.clone(),
                    definition: hook.clone(),
                    spelling: if is_webhook { hook.event.as_str() } else { heard.spelling }.into(),
                    observes,
                    guards: heard.event.guard && !observes && !member.fails_open,
                    is_known: member.is_known,
                    tally: ledger.tally(&member.plugin.id, hook),
                }));
            }
        }
        Self(chains)
    }

    /// Observers included.
    pub fn of(&self, event: &str) -> &[Arc<Handler>] {
        self.0.get(event).map_or(&[], Vec::as_slice)
    }
}

/// By priority, source and plugin.
pub(super) fn order(a: (f64, HookSource, &str), b: (f64, HookSource, &str)) -> Ordering {
    // JSON has no NaN, and -0 must tie with 0.
    b.0.partial_cmp(&a.0).unwrap_or(Ordering::Equal).then((a.1, a.2).cmp(&(b.1, b.2)))
}
