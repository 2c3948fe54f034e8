//! The task that owns a plugin's process and takes it through its stages.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use openclaw_manifest::{Plan, Problem};
use openclaw_protocol::messages::Activate;
use openclaw_protocol::{ErrorKind, RpcError};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout};

use crate::backoff::{Backoff, Retry, STABLE_UPTIME};
use crate::gate::{Admission, Gate};
use crate::handle::Shared;
use crate::instance::{Instance, Trouble};
use crate::{Stage, Status, Wait, health};

/// How long a reload first holds new calls back before it lets a slow call finish in the open.
const FIRST_HOLD: Duration = Duration::from_secs(1);

type Done = oneshot::Sender<Result<(), Problem>>;

pub struct Command {
    pub change: Change,
    pub done: Done,
}

pub enum Change {
    Restart(Arc<Plan>),
    Reload(Arc<Plan>),
    /// Refused unless the plugin is idle.
    Replan(Arc<Plan>),
}

enum State {
    Idle,
    Launching,
    Starting(Instance),
    Running(Instance),
    /// After a failure. Without a pause it lasts until a command comes.
    Resting(Option<Duration>),
    Stopped,
}

/// What ends a wait that was meant for something else.
enum Interruption {
    Stop,
    Command(Command),
}

pub struct Lifecycle {
    shared: Arc<Shared>,
    commands: mpsc::Receiver<Command>,
    backoff: Backoff,
    /// Whoever waits to hear how the next start goes.
    asker: Option<Done>,
    /// The plan that last reached the running stage.
    proven: Option<Arc<Plan>>,
    /// The plan to go back to if the next start fails.
    fallback: Option<Arc<Plan>>,
    /// Why the plan that was asked for is not the one being started.
    rolled_back: Option<Problem>,
}

impl Lifecycle {
    pub fn new(shared: Arc<Shared>, commands: mpsc::Receiver<Command>) -> Self {
        Self {
            shared,
            commands,
            backoff: Backoff::default(),
            asker: None,
            proven: None,
            fallback: None,
            rolled_back: None,
        }
    }

    pub async fn run(mut self) {
        let mut state = State::Idle;
        loop {
            // Boxed, so that a plugin at rest does not carry the largest state's memory.
            state = match state {
                State::Idle => self.idle().await,
                State::Launching => Box::pin(self.launch()).await,
                State::Starting(instance) => Box::pin(self.start(instance)).await,
                State::Running(instance) => Box::pin(self.serve(instance)).await,
                State::Resting(pause) => self.rest(pause).await,
                State::Stopped => break,
            };
        }
        self.shared.gate.send_replace(Gate::Closed(self.shared.unavailable()));
        self.update(|status| (status.stage, status.link) = (Stage::Disabled, None));
    }

    async fn idle(&mut self) -> State {
        let shared = self.shared.clone();
        tokio::select! {
            biased;
            interruption = self.interruption() => self.obey(interruption),
            () = shared.wanted.notified() => State::Launching,
        }
    }

    async fn launch(&mut self) -> State {
        let (shared, plan) = (self.shared.clone(), self.plan());
        shared.gate.send_replace(Gate::Waiting);
        shared.log.note(format!(
            "discovered {} {} in {}",
            plan.id(),
            plan.spec.version,
            plan.spec.root.display()
        ));
        shared.enter(Stage::Loading);
        let launched = tokio::select! {
            biased;
            interruption = self.interruption() => return self.obey(interruption),
            launched = Instance::launch(plan, &*shared.launcher, shared.owner.clone(), &shared.log) => launched,
        };
        match launched {
            Ok(instance) => {
                self.update(|status| status.link = Some(instance.link.clone()));
                State::Starting(instance)
            }
            Err(problem) => {
                let problem = problem.about(format_args!("plugin `{}` cannot start", shared.id));
                shared.log.note(problem.to_string());
                let retry = self.backoff.after_refusal();
                self.fail(problem, Some(retry))
            }
        }
    }

    async fn start(&mut self, instance: Instance) -> State {
        let shared = self.shared.clone();
        // Taken out, as it may have to be told while `self` is waiting for an interruption.
        let asker = Mutex::new(self.asker.take_if(|_| self.rolled_back.is_none()));
        let report = |wait: Wait| {
            if let Some(asker) = asker.lock().take_if(|_| wait != Wait::Passing) {
                // The asker may have stopped waiting.
                let _ = asker.send(Ok(()));
            }
            shared.wait(wait);
        };
        let stages = async {
            instance.load().await?;
            shared.enter(Stage::Configuring);
            let registered = instance.configure().await?;
            shared.owner.configured(registered.clone());
            let services = tokio::select! {
                biased;
                services = shared.owner.requirements(&instance.session.plan, &registered, &report) => services,
                trouble = instance.breakdown() => return Err(trouble),
            };
            let plugins = shared.owner.registry().await.plugins.clone();
            shared.gate.send_replace(Gate::Held(Admission::to(&instance.session)));
            shared.enter(Stage::Activating);
            instance.activate(&Activate { plugins, services }).await
        };
        let outcome = tokio::select! {
            biased;
            outcome = stages => Ok(outcome),
            interruption = self.interruption() => Err(interruption),
        };
        self.asker = self.asker.take().or(asker.lock().take());
        match outcome {
            Ok(Ok(())) => State::Running(instance),
            Ok(Err(trouble)) => self.bury(instance, trouble).await,
            Err(interruption) => {
                // Once it is configured it may have state to save; before that there is nothing to wait for.
                if shared.status.borrow().stage == Stage::Activating {
                    self.retire(instance).await;
                } else {
                    instance.link.kill();
                    instance.unload(&shared.unavailable()).await;
                }
                self.obey(interruption)
            }
        }
    }

    async fn serve(&mut self, instance: Instance) -> State {
        let (shared, since) = (self.shared.clone(), Instant::now());
        let mut admission = Admission::to(&instance.session);
        shared.owner.registered(&instance.session.plan, instance.session.announce().unwrap_or_default());
        shared.gate.send_replace(Gate::Open(admission.clone()));
        self.update(|status| status.problem = None);
        shared.enter(Stage::Running);
        (self.proven, self.fallback) = (Some(instance.session.plan.clone()), None);
        self.tell(Ok(()));

        let mut asked = None;
        let trouble = tokio::select! {
            biased;
            trouble = instance.breakdown() => Some(trouble),
            trouble = health::hung(&instance.session, &*instance.link) => Some(trouble),
            () = self.serve_until_asked(&mut admission, &mut asked) => None,
        };
        if instance.session.has_answered.load(Relaxed) || since.elapsed() > STABLE_UPTIME {
            self.backoff = Backoff::default();
        }
        let next = match trouble {
            Some(trouble) => self.bury(instance, trouble).await,
            None => {
                self.retire(instance).await;
                State::Idle
            }
        };
        match (asked, next) {
            (Some(interruption), _) => self.obey(interruption),
            (None, State::Idle) => {
                // A wish left over from the last start must not undo the idle stop.
                std::pin::pin!(shared.wanted.notified()).enable();
                shared.gate.send_replace(Gate::Idle);
                shared.enter(Stage::Discovered);
                State::Idle
            }
            (None, next) => next,
        }
    }

    /// Waits for a reason to end the process, notes it in `asked`, and drains the calls in flight.
    async fn serve_until_asked(&mut self, admission: &mut Admission, asked: &mut Option<Interruption>) {
        *asked = tokio::select! {
            interruption = self.interruption() => Some(interruption),
            () = health::idle(admission) => None,
        };
        let (shared, plan) = (&self.shared, admission.session.plan.clone());
        if let Some(Interruption::Command(Command { change: Change::Reload(next), .. })) = asked
            && !next.revokes(&plan)
        {
            shared.stopping.run_until_cancelled(shared.drain_without_failing(admission)).await;
        }
        shared.gate.send_replace(Gate::Held(admission.clone()));
        admission.admitted.close();
        // Calls that outlast this fail when the process is unloaded.
        let _ = timeout(plan.limits.stop_timeout, admission.admitted.wait()).await;
    }

    async fn retire(&mut self, instance: Instance) {
        self.shared.gate.send_replace(Gate::Held(Admission::to(&instance.session)));
        self.shared.enter(Stage::Deactivating);
        instance.deactivate().await;
        self.shared.gate.send_replace(Gate::Waiting);
        self.shared.enter(Stage::Unloading);
        instance.unload(&self.shared.unavailable()).await;
        self.update(|status| status.link = None);
    }

    async fn bury(&mut self, instance: Instance, trouble: Trouble) -> State {
        self.shared.gate.send_replace(Gate::Waiting);
        let retry = match trouble {
            Trouble::Refused { bad_config: true, .. } => None,
            Trouble::Refused { .. } => Some(self.backoff.after_refusal()),
            Trouble::Exited(_) | Trouble::Killed { .. } => Some(self.backoff.after_crash()),
        };
        let failure = instance.bury(trouble).await;
        let problem = failure.to_problem(&self.shared.id);
        self.update(|status| (status.link, status.last_failure) = (None, Some(failure)));
        self.fail(problem, retry)
    }

    fn fail(&mut self, problem: Problem, retry: Option<Retry>) -> State {
        if let Some(Retry::Soon(pause)) = retry {
            self.update(|status| status.problem = Some(problem));
            self.shared.enter(Stage::Restarting);
            return State::Resting(Some(pause));
        }
        if let Some(fallback) = self.fallback.take() {
            self.shared.log.note("reload: the new version failed; going back to the old one");
            self.update(|status| status.plan = fallback);
            (self.rolled_back, self.backoff) = (Some(problem), Backoff::default());
            return State::Launching;
        }
        let id = &self.shared.id;
        let hint =
            format!("see `openclaw plugins logs {id}`; `openclaw plugins restart {id}` tries again now");
        let problem = Problem { hint: problem.hint.or(Some(hint)), ..problem };
        self.shared.gate.send_replace(Gate::Closed(problem.clone().into_error(ErrorKind::Unavailable)));
        self.update(|status| status.problem = Some(problem.clone()));
        self.shared.enter(Stage::Failed);
        self.tell(Err(problem));
        State::Resting(retry.map(|(Retry::Soon(pause) | Retry::Slowly(pause))| pause))
    }

    async fn rest(&mut self, pause: Option<Duration>) -> State {
        let rested = async {
            match pause {
                // Even a timer of no length waits for the clock's next tick.
                Some(Duration::ZERO) => {}
                Some(pause) => sleep(pause).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            interruption = self.interruption() => return self.obey(interruption),
            () = rested => {}
        }
        self.update(|status| status.restarts += 1);
        State::Launching
    }

    /// Safe to cancel.
    async fn interruption(&mut self) -> Interruption {
        loop {
            let command = tokio::select! {
                biased;
                () = self.shared.stopping.cancelled() => return Interruption::Stop,
                Some(command) = self.commands.recv() => command,
            };
            let Change::Replan(plan) = command.change else { return Interruption::Command(command) };
            let idle = self.shared.status.borrow().stage == Stage::Discovered;
            if idle {
                self.update(|status| status.plan = plan);
            }
            // The asker may have stopped waiting.
            let _ =
                command.done.send(if idle { Ok(()) } else { Err(Problem::new("the plugin is not idle")) });
        }
    }

    /// There is no process when this is called.
    fn obey(&mut self, interruption: Interruption) -> State {
        let Interruption::Command(Command { change, done }) = interruption else { return State::Stopped };
        (self.asker, self.rolled_back, self.backoff) = (Some(done), None, Backoff::default());
        let is_sound = self.shared.status.borrow().problem.is_none();
        self.fallback = match &change {
            Change::Reload(plan) if is_sound => {
                self.proven.clone().filter(|old| old != plan && !plan.revokes(old))
            }
            _ => None,
        };
        let (Change::Restart(plan) | Change::Reload(plan) | Change::Replan(plan)) = change;
        self.update(|status| (status.plan, status.link) = (plan, None));
        State::Launching
    }

    fn tell(&mut self, outcome: Result<(), Problem>) {
        let outcome = self.rolled_back.take().map_or(outcome, Err);
        if let Some(asker) = self.asker.take() {
            // The asker may have stopped waiting.
            let _ = asker.send(outcome);
        }
    }

    fn plan(&self) -> Arc<Plan> {
        self.shared.status.borrow().plan.clone()
    }

    fn update(&self, change: impl FnOnce(&mut Status)) {
        self.shared.status.send_modify(change);
    }
}

impl Shared {
    fn enter(&self, stage: Stage) {
        self.log.note(stage.to_string());
        self.status.send_modify(|status| status.stage = stage);
        self.owner.entered(stage);
    }

    /// Calls wait for providers that are on their way, and fail at once for one that is not.
    fn wait(&self, wait: Wait) {
        let (gate, problem) = match wait {
            Wait::Passing => (Gate::Waiting, None),
            Wait::Stuck(problem) => {
                self.log.note(problem.to_string());
                (Gate::Closed(problem.clone().into_error(ErrorKind::Unavailable)), Some(problem))
            }
        };
        self.gate.send_replace(gate);
        self.status.send_modify(|status| status.problem = problem);
        self.enter(Stage::Waiting);
    }

    fn unavailable(&self) -> RpcError {
        self.stopped().into_error(ErrorKind::Unavailable)
    }

    /// Holds new calls until none is in flight. A slow call must not make the held ones miss their
    /// deadlines, so it is left to finish with the gate open, and the hold is tried again for longer.
    async fn drain_without_failing(&self, admission: &mut Admission) {
        let mut hold = FIRST_HOLD;
        loop {
            self.gate.send_replace(Gate::Held(admission.clone()));
            admission.admitted.close();
            if timeout(hold, admission.admitted.wait()).await.is_ok() {
                return;
            }
            let stragglers = std::mem::take(&mut admission.admitted);
            self.gate.send_replace(Gate::Open(admission.clone()));
            stragglers.wait().await;
            hold *= 2;
        }
    }
}
