//! Starts providers before their consumers, and stops them after.

use std::sync::{Arc, Weak};

use futures_util::future::join_all;
use openclaw_manifest::{Plan, Problem};
use openclaw_protocol::messages::Registrations;
use openclaw_protocol::services::{Available, Provided, Requirement, SERVICES_CHANGED};
use openclaw_supervisor::{Stage, Wait};
use tokio::time::Instant;

use super::{check_grant, not_running, requirements};
use crate::catalogue::Catalogue;
use crate::host::Inner;
use crate::offer::Certainty;
use crate::plugin::{FirstStart, Plugin};
use crate::readiness::Need;
use crate::waits::HeldUp;

/// A plugin's state as a consumer.
#[derive(Default)]
pub(crate) struct Consuming {
    /// What its process knows to be available.
    told: Vec<Provided>,
    /// It is waiting for some provider to turn up, and will register nothing more until one does.
    is_seeking: bool,
}

/// How one requirement stands.
enum Standing {
    Met,
    Starting(Arc<Plugin>),
    /// A plugin that is still loading may turn out to provide it.
    Unknown,
    Unmet(Problem),
}

impl Plugin {
    pub async fn wait_for_providers(
        self: &Arc<Self>,
        plan: &Plan,
        registered: &Registrations,
        report: &(dyn Fn(Wait) + Sync),
    ) -> Vec<Provided> {
        let required = requirements(plan, registered);
        let mut available = Vec::new();
        if let Some(host) = self.host.upgrade().filter(|_| !required.is_empty()) {
            host.ready_for(Need::Registrations).await;
            let mut progressed = host.progressed.subscribe();
            drop(host);
            let mut reported = None;
            while let Some(host) = self.host.upgrade() {
                let needed = required.iter().filter(|required| !required.optional);
                let standings: Vec<_> = needed.map(|required| self.standing(&host, plan, required)).collect();
                if standings.iter().all(|standing| matches!(standing, Standing::Met)) {
                    available = host.catalogue().available(plan, &required);
                    break;
                }
                let (wait, is_seeking, _held_up) = self.sum_up(standings);
                if reported.replace((wait.clone(), is_seeking)) != Some((wait.clone(), is_seeking)) {
                    self.note_wait(&host, wait, is_seeking, report);
                }
                drop(host);
                // The host's end also ends the loop.
                let _ = progressed.changed().await;
            }
            if let (Some(_), Some(host)) = (reported, self.host.upgrade()) {
                self.note_wait(&host, Wait::Passing, false, report);
            }
        }
        self.state.lock().consuming = Consuming { told: available.clone(), is_seeking: false };
        available
    }

    fn standing(self: &Arc<Self>, host: &Inner, plan: &Plan, required: &Requirement) -> Standing {
        let catalogue = host.catalogue();
        let provider = match catalogue.provider(plan, required) {
            Ok((member, _)) => member.plugin.clone(),
            Err(_) if check_grant(plan, &required.name).is_ok() && host.may_offer_more(self) => {
                return Standing::Unknown;
            }
            Err(problem) => return Standing::Unmet(problem),
        };
        if Arc::ptr_eq(&provider, self) {
            return Standing::Met;
        }
        let status = provider.state.lock().serving().map(|supervisor| supervisor.status());
        let status = status.map(|status| (status.stage, status.problem));
        let is_running = matches!(status, Some((Stage::Running, _)));
        if let Some(problem) = catalogue.cycle(self, &provider).filter(|_| !is_running) {
            return Standing::Unmet(problem);
        }
        match status {
            Some((Stage::Running, _)) => Standing::Met,
            Some((Stage::Failed | Stage::Waiting, Some(_))) => {
                Standing::Unmet(not_running(&provider, &required.name))
            }
            _ => {
                provider.state.lock().start();
                Standing::Starting(provider)
            }
        }
    }

    fn sum_up(self: &Arc<Self>, standings: Vec<Standing>) -> (Wait, bool, Vec<HeldUp>) {
        let (mut wait, mut is_seeking, mut held_up) = (Wait::Passing, false, Vec::new());
        for standing in standings.into_iter().rev() {
            match standing {
                Standing::Met => {}
                Standing::Starting(provider) => {
                    // Or the provider would wait to see whether this plugin offers what it lacks.
                    is_seeking |= provider.state.lock().consuming.is_seeking;
                    held_up.push(HeldUp::new(self.clone(), &provider));
                }
                Standing::Unknown => is_seeking = true,
                Standing::Unmet(problem) => {
                    wait = Wait::Stuck(problem.about(format_args!("plugin `{}` is waiting", self.id)));
                }
            }
        }
        (wait, is_seeking, held_up)
    }

    /// Lists and calls wait for a plugin that is on its way, and not for one that is stuck.
    fn note_wait(&self, host: &Inner, wait: Wait, is_seeking: bool, report: &(dyn Fn(Wait) + Sync)) {
        let mut state = self.state.lock();
        state.consuming.is_seeking = is_seeking;
        state.first_start = match (&wait, state.first_start) {
            (Wait::Stuck(_), _) => FirstStart::Over,
            (Wait::Passing, since @ FirstStart::Since(_)) => since,
            (Wait::Passing, _) => FirstStart::Since(Instant::now()),
        };
        drop(state);
        report(wait);
        host.outdate_catalogue();
    }
}

impl Inner {
    /// Whether a plugin other than `asker` has yet to say all that it offers. Starts those that have not.
    pub(super) fn may_offer_more(&self, asker: &Arc<Plugin>) -> bool {
        let mut may = false;
        for plugin in self.plugins().iter().filter(|plugin| !Arc::ptr_eq(plugin, asker)) {
            let mut state = plugin.state.lock();
            if state.can_run() && state.certainty != Certainty::Known && state.first_start != FirstStart::Over
            {
                state.start();
                may |= !state.consuming.is_seeking;
            }
        }
        may
    }
}

impl Catalogue {
    /// The plugins whose services `consumer` uses.
    fn providers_of(&self, consumer: &Plugin, optional_too: bool) -> Vec<Arc<Plugin>> {
        let Some((plan, required)) = consumer.needs() else { return Vec::new() };
        let counted = required.iter().filter(|required| optional_too || !required.optional);
        let found =
            counted.filter_map(|required| Some(self.provider(&plan, required).ok()?.0.plugin.clone()));
        found.filter(|provider| provider.id != consumer.id).collect()
    }

    /// The chain of requirements that leads from `provider` back to `consumer`, if there is one.
    fn cycle(&self, consumer: &Plugin, provider: &Arc<Plugin>) -> Option<Problem> {
        let mut seen = std::collections::HashSet::new();
        let mut pending = vec![(provider.clone(), consumer.id.clone())];
        while let Some((plugin, path)) = pending.pop() {
            let path = format!("{path} -> {}", plugin.id);
            if plugin.id == consumer.id {
                return Some(
                    Problem::new(format!("the plugins require each other's services in a cycle: {path}"))
                        .with_hint("make one of the requirements optional"),
                );
            }
            if seen.insert(plugin.id.clone()) {
                pending
                    .extend(self.providers_of(&plugin, false).into_iter().map(|next| (next, path.clone())));
            }
        }
        None
    }
}

/// Tells each running consumer when its providers change, until the host has gone.
pub(crate) async fn announce_changes(host: Weak<Inner>) {
    let Some(mut progressed) = host.upgrade().map(|host| host.progressed.subscribe()) else { return };
    while let (Ok(()), Some(host)) = (progressed.changed().await, host.upgrade()) {
        for plugin in host.instances() {
            let (Some((plan, required)), Some(own_host)) = (plugin.needs(), plugin.host.upgrade()) else {
                continue;
            };
            let now = Available { services: own_host.catalogue().available(&plan, &required) };
            let mut state = plugin.state.lock();
            if state.consuming.told != now.services
                && state.serving().is_some_and(|supervisor| supervisor.notify(SERVICES_CHANGED, &now))
            {
                state.consuming.told = now.services;
            }
        }
    }
}

/// A consumer can use its services while it is deactivated. Optional requirements may form a cycle,
/// and are then left out of account.
pub(crate) async fn stop_in_order(mut left: Vec<Arc<Plugin>>) {
    while !left.is_empty() {
        let unneeded = |optional_too| {
            let providers_of = |plugin: &Arc<Plugin>| {
                let host = plugin.needs().and(plugin.host.upgrade())?;
                Some(host.catalogue().providers_of(plugin, optional_too))
            };
            let needed: Vec<_> = left.iter().filter_map(providers_of).flatten().collect();
            let split: (Vec<_>, Vec<_>) =
                left.iter().cloned().partition(|plugin| needed.iter().all(|it| it.id != plugin.id));
            Some(split).filter(|(first, _)| !first.is_empty())
        };
        let (first, rest) = unneeded(true).or_else(|| unneeded(false)).unwrap_or((left.clone(), Vec::new()));
        join_all(first.iter().map(|plugin| plugin.stop())).await;
        left = rest;
    }
}
