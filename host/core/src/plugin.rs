//! One plugin as the host knows it: what was found on disk, what it offers, and its supervisor.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use openclaw_manifest::{Activation, Discovered, Plan, Problem, fingerprint};
use openclaw_protocol::{ErrorKind, RpcError};
use openclaw_supervisor::{PluginLog, Stage, Supervisor};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::CallCounts;
use crate::guardian::Guardian;
use crate::hooks::BACKLOG_BYTES;
use crate::host::{Inner, blocking};
use crate::metrics::Metrics;
use crate::offer::{Certainty, Offer, Remembered};
use crate::services::Consuming;

pub(crate) struct Plugin {
    pub id: String,
    pub log: PluginLog,
    pub state: Mutex<State>,
    /// Counts the bytes of events that are waiting for its observers.
    pub backlog: Semaphore,
    pub metrics: Arc<Metrics>,
    pub calls: Arc<Mutex<CallCounts>>,
    /// The plugins that are keeping it, or a call of its own, waiting.
    pub held_up_by: Mutex<Vec<Weak<Plugin>>>,
    pub host: Weak<Inner>,
    /// Held while the supervisor is brought into line, so that a plugin never runs twice.
    converging: tokio::sync::Mutex<()>,
}

#[derive(Default)]
pub(crate) struct State {
    /// `None` once it has gone from the disk.
    pub found: Option<Discovered>,
    /// Stays here while it stops.
    pub supervisor: Option<Arc<Supervisor>>,
    pub stopping: bool,
    pub offer: Arc<Offer>,
    pub certainty: Certainty,
    /// The plan last handed to the supervisor, with the fingerprint that its files had then.
    pub attempt: Option<(Arc<Plan>, String)>,
    /// Why an older plan is still in effect.
    pub refused: Option<Problem>,
    pub first_start: FirstStart,
    pub debug_port: Option<u16>,
    pub consuming: Consuming,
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

    /// The plan in effect, or else the one that it would run by.
    pub fn plan(&self) -> Option<Arc<Plan>> {
        self.serving().map(|supervisor| supervisor.plan()).or_else(|| self.found.as_ref()?.plan.clone().ok())
    }

    pub fn can_run(&self) -> bool {
        self.serving().is_some()
            || self.found.as_ref().is_some_and(|found| found.enabled && found.plan.is_ok())
    }
}

impl Plugin {
    pub fn new(host: &Arc<Inner>, id: &str, first: Option<&Self>) -> Arc<Self> {
        Arc::new(Self {
            id: id.to_owned(),
            log: first.map_or_else(|| PluginLog::at(host.paths.plugin_log(id)), |first| first.log.clone()),
            state: Mutex::default(),
            backlog: Semaphore::new(BACKLOG_BYTES),
            metrics: first.map(|first| first.metrics.clone()).unwrap_or_default(),
            held_up_by: Mutex::default(),
            calls: first.map(|first| first.calls.clone()).unwrap_or_default(),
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
    pub fn revise(&self, change: impl FnOnce(&Inner, &mut State) -> bool) {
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
