//! One plugin as the host knows it: what was found on disk, what it offers, and its supervisor.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use openclaw_manifest::{Activation, Discovered, Plan, Problem, fingerprint};
use openclaw_protocol::messages::{Activate, Registrations};
use openclaw_protocol::{ErrorKind, RpcError};
use openclaw_supervisor::{Owner, PluginLog, Services, Stage, Supervisor};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::CallCounts;
use crate::hooks::BACKLOG_BYTES;
use crate::host::{Inner, blocking};
use crate::metrics::Metrics;
use crate::offer::{Certainty, Offer, Remembered};
use crate::readiness::Need;
use crate::requests::Requests;

pub(crate) struct Plugin {
    pub id: String,
    pub log: PluginLog,
    pub state: Mutex<State>,
    /// Counts the bytes of events that are waiting for its observers.
    pub backlog: Semaphore,
    pub metrics: Arc<Metrics>,
    pub calls: Mutex<CallCounts>,
    host: Weak<Inner>,
    /// Held while the supervisor is brought into line, so that a plugin never runs twice.
    converging: tokio::sync::Mutex<()>,
}

#[derive(Default)]
pub(crate) struct State {
    /// `None` once it has gone from the disk.
    pub found: Option<Discovered>,
    /// Stays here while it stops.
    pub supervisor: Option<Arc<Supervisor>>,
    stopping: bool,
    pub offer: Arc<Offer>,
    pub certainty: Certainty,
    /// The plan last handed to the supervisor, with the fingerprint that its files had then.
    attempt: Option<(Arc<Plan>, String)>,
    /// Why an older plan is still in effect.
    pub refused: Option<Problem>,
    pub first_start: FirstStart,
    pub debug_port: Option<u16>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum FirstStart {
    #[default]
    NotAsked,
    Since(Instant),
    /// It has run, or failed.
    Over,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Renewal {
    IfChanged,
    Reload,
    Restart,
}

impl State {
    pub fn is_enabled(&self) -> bool {
        self.found.as_ref().is_some_and(|found| found.enabled)
    }

    /// The plan that it should run by. `None` when it should not run.
    fn wanted(&self) -> Option<Result<Arc<Plan>, Problem>> {
        let plan = self.found.as_ref().filter(|found| found.enabled)?.plan.clone();
        Some(plan.map(|plan| Arc::new(Plan { debug_port: self.debug_port, ..Plan::clone(&plan) })))
    }

    fn loses_a_permission(&self) -> bool {
        let wanted = self.wanted().and_then(Result::ok);
        wanted.zip(self.serving()).is_some_and(|(wanted, supervisor)| wanted.revokes(&supervisor.plan()))
    }

    pub fn serving(&self) -> Option<&Arc<Supervisor>> {
        self.supervisor.as_ref().filter(|_| !self.stopping)
    }

    pub fn can_run(&self) -> bool {
        self.serving().is_some()
            || self.found.as_ref().is_some_and(|found| found.enabled && found.plan.is_ok())
    }
}

impl Plugin {
    pub fn new(host: &Arc<Inner>, id: &str) -> Arc<Self> {
        Arc::new(Self {
            id: id.to_owned(),
            log: PluginLog::at(host.paths.plugin_log(id)),
            state: Mutex::default(),
            backlog: Semaphore::new(BACKLOG_BYTES),
            metrics: Arc::default(),
            calls: Mutex::default(),
            host: Arc::downgrade(host),
            converging: tokio::sync::Mutex::default(),
        })
    }

    /// Takes in what a new look at the disk found, and says whether that is news.
    pub fn rediscover(self: &Arc<Self>, found: Option<Discovered>) -> bool {
        let Some(host) = self.host.upgrade() else { return false };
        let mut state = self.state.lock();
        if state.found == found {
            return false;
        }
        state.found = found;
        if !state.is_enabled() || (state.loses_a_permission() && self.converging.try_lock().is_err()) {
            // At once, and not behind a reload that may be waiting for a slow call.
            state.stopping = state.supervisor.as_ref().map(|supervisor| supervisor.stop()).is_some();
        }
        if state.serving().is_none() {
            state.first_start = FirstStart::NotAsked;
            self.recall(&host, &mut state);
        }
        if state.supervisor.is_none() {
            self.supervise(&host, &mut state);
        } else {
            let plugin = self.clone();
            // The outcome is kept in the state, for `plugins list` and for whoever applies the change.
            tokio::spawn(async move { drop(plugin.converge(Renewal::IfChanged).await) });
        }
        true
    }

    /// Makes the supervisor match what was found. Finishes even if the caller stops waiting.
    pub async fn converge(self: Arc<Self>, renewal: Renewal) -> Result<(), Problem> {
        let converged = tokio::spawn(async move {
            let _one_at_a_time = self.converging.lock().await;
            self.forget_stopped_supervisor().await;
            self.renew(renewal).await
        });
        converged.await.unwrap_or_else(|error| Err(Problem::new(error.to_string())))
    }

    async fn forget_stopped_supervisor(self: &Arc<Self>) {
        let stopping =
            Some(self.state.lock()).filter(|state| state.stopping).and_then(|state| state.supervisor.clone());
        let (Some(supervisor), Some(host)) = (stopping, self.host.upgrade()) else { return };
        supervisor.stop().await;
        let mut state = self.state.lock();
        (state.supervisor, state.stopping, state.refused) = (None, false, None);
        self.supervise(&host, &mut state);
        drop(state);
        host.outdate_catalogue();
    }

    async fn renew(&self, renewal: Renewal) -> Result<(), Problem> {
        let (plan, supervisor, unchanged) = {
            let state = self.state.lock();
            let Some(plan) = state.wanted().transpose()? else { return Ok(()) };
            let Some(supervisor) = state.serving().cloned() else { return Ok(()) };
            let unchanged = state.attempt.as_ref().is_some_and(|(attempted, _)| *attempted == plan);
            (plan, supervisor, unchanged)
        };
        if unchanged && renewal == Renewal::IfChanged {
            let (refused, started) = {
                let state = self.state.lock();
                (state.refused.clone(), state.first_start != FirstStart::NotAsked)
            };
            refused.map_or(Ok(()), Err)?;
            return if started { supervisor.ready().await } else { Ok(()) };
        }
        let measured = plan.clone();
        let print = blocking(move || fingerprint(&measured)).await;
        self.state.lock().attempt = Some((plan.clone(), print));
        let outcome = match renewal {
            Renewal::IfChanged if supervisor.replan_if_idle(plan.clone()).await => {
                self.recall_while_idle();
                Ok(())
            }
            Renewal::Restart => supervisor.restart(plan).await,
            _ => supervisor.reload(plan).await,
        };
        self.state.lock().refused =
            outcome.clone().err().filter(|_| supervisor.status().stage == Stage::Running);
        outcome
    }

    fn recall_while_idle(&self) {
        let Some(host) = self.host.upgrade() else { return };
        let mut state = self.state.lock();
        state.first_start = FirstStart::NotAsked;
        self.recall(&host, &mut state);
        drop(state);
        host.outdate_catalogue();
    }

    /// Sets the offer from what is on disk: the last good load, and the manifest.
    fn recall(&self, host: &Inner, state: &mut State) {
        let Some(found) = &state.found else { return };
        let attempt = state.wanted().and_then(Result::ok).map(|plan| (plan.clone(), fingerprint(&plan)));
        let print = attempt.as_ref().map(|(_, print)| print.as_str());
        let declared = found.spec.as_ref().map(|spec| &spec.declared);
        (state.offer, state.certainty) = Remembered::recall(&host.paths, &self.id, print, declared);
        if found.origin == openclaw_manifest::Origin::BundledHook {
            // It registers what it declares, so nothing need start to find that out.
            state.certainty = Certainty::Known;
        }
        state.attempt = attempt;
    }

    fn supervise(self: &Arc<Self>, host: &Inner, state: &mut State) {
        let Some((plan, _)) =
            state.attempt.clone().filter(|_| state.is_enabled() && !host.closing.is_cancelled())
        else {
            return;
        };
        let owner = Arc::new(Guardian(Arc::downgrade(self)));
        let eager = plan.spec.activation == Activation::Startup && host.resident.load(Relaxed);
        state.supervisor =
            Some(Arc::new(Supervisor::new(plan, host.launcher.clone(), owner, self.log.clone())));
        if eager || state.first_start != FirstStart::NotAsked {
            state.start();
        }
    }

    pub fn start_if_eager(&self) {
        let mut state = self.state.lock();
        if state.attempt.as_ref().is_some_and(|(plan, _)| plan.spec.activation == Activation::Startup) {
            state.start();
        }
    }

    pub async fn stop(&self) {
        let stopped = self.state.lock().supervisor.as_ref().map(|supervisor| supervisor.stop());
        if let Some(stopped) = stopped {
            stopped.await;
        }
    }

    pub fn has_process(&self) -> bool {
        self.state.lock().supervisor.is_some()
    }

    /// The supervisor to call, or why there is none.
    pub async fn supervisor(self: &Arc<Self>) -> Result<Arc<Supervisor>, RpcError> {
        if let Some(supervisor) = self.state.lock().serving() {
            return Ok(supervisor.clone());
        }
        // It may have been enabled again while its last process was stopping.
        let outcome = self.clone().converge(Renewal::IfChanged).await;
        let problem =
            outcome.err().map(|problem| problem.about(format_args!("plugin `{}` cannot start", self.id)));
        let supervisor = self.state.lock().serving().cloned();
        supervisor
            .ok_or_else(|| problem.unwrap_or_else(|| self.disabled()).into_error(ErrorKind::Unavailable))
    }

    pub fn disabled(&self) -> Problem {
        let id = &self.id;
        Problem::new(format!("plugin `{id}` is disabled"))
            .with_hint(format!("run `openclaw plugins enable {id}`"))
    }

    /// Lets `change` alter the offer; it says whether it did.
    fn revise(&self, change: impl FnOnce(&Inner, &mut State) -> bool) {
        let Some(host) = self.host.upgrade() else { return };
        let revised = change(&host, &mut self.state.lock());
        if revised {
            host.outdate_catalogue();
        }
    }
}

impl State {
    pub fn start(&mut self) {
        if self.first_start == FirstStart::NotAsked {
            self.first_start = FirstStart::Since(Instant::now());
        }
        self.serving().inspect(|supervisor| supervisor.start());
    }
}

/// The plugin as its supervisor sees it. Weak, since the plugin owns the supervisor.
struct Guardian(Weak<Plugin>);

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

    fn services(&self, plan: &Arc<Plan>, _log: &PluginLog) -> Box<dyn Services> {
        Box::new(match self.0.upgrade().filter(|_| !plan.trial) {
            Some(plugin) => Requests::new(plan, plugin.host.clone(), plugin.metrics.clone()),
            None => Requests::of_trial(plan),
        })
    }
}
