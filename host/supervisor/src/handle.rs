//! The handle through which everyone but the owning task deals with a plugin.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use openclaw_manifest::{Plan, Problem};
use tokio::sync::{Mutex, Notify, mpsc, oneshot, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::gate::Gate;
use crate::lifecycle::{Change, Command, Lifecycle};
use crate::{Depth, Launcher, Owner, PluginLog, Stage, Status, trial};

/// Dropping it stops the plugin; [`Supervisor::stop`] also waits for that.
pub struct Supervisor {
    pub(crate) shared: Arc<Shared>,
    /// Locked for the length of a restart or reload, so that they happen one at a time.
    commands: Mutex<mpsc::Sender<Command>>,
    _stop: DropGuard,
}

pub(crate) struct Shared {
    pub id: String,
    pub launcher: Arc<dyn Launcher>,
    pub owner: Arc<dyn Owner>,
    pub log: PluginLog,
    pub gate: watch::Sender<Gate>,
    pub status: watch::Sender<Status>,
    pub wanted: Notify,
    pub stopping: CancellationToken,
    pub callers: AtomicUsize,
}

impl Supervisor {
    /// No process starts until [`Supervisor::start`] or a call asks for one.
    pub fn new(plan: Arc<Plan>, launcher: Arc<dyn Launcher>, owner: Arc<dyn Owner>, log: PluginLog) -> Self {
        let id = plan.id().to_owned();
        let status = Status {
            stage: Stage::Discovered,
            plan,
            link: None,
            restarts: 0,
            problem: None,
            last_failure: None,
        };
        let shared = Arc::new(Shared {
            id,
            launcher,
            owner,
            log,
            gate: watch::Sender::new(Gate::Idle),
            status: watch::Sender::new(status),
            wanted: Notify::new(),
            stopping: CancellationToken::new(),
            callers: AtomicUsize::new(0),
        });
        let (commands, received) = mpsc::channel(1);
        tokio::spawn(Lifecycle::new(shared.clone(), received).run());
        Self { _stop: shared.stopping.clone().drop_guard(), commands: Mutex::new(commands), shared }
    }

    pub fn id(&self) -> &str {
        &self.shared.id
    }

    pub fn log(&self) -> &PluginLog {
        &self.shared.log
    }

    pub fn status(&self) -> Status {
        self.shared.status.borrow().clone()
    }

    pub fn plan(&self) -> Arc<Plan> {
        self.shared.status.borrow().plan.clone()
    }

    pub fn watch(&self) -> watch::Receiver<Status> {
        self.shared.status.subscribe()
    }

    /// Asks for a process if the plugin is merely discovered. Does not wait.
    pub fn start(&self) {
        if matches!(*self.shared.gate.borrow(), Gate::Idle) {
            self.shared.wanted.notify_one();
        }
    }

    /// Starts the plugin if need be, and waits until it runs, is stuck for want of a service or has
    /// failed for now.
    pub async fn ready(&self) -> Result<(), Problem> {
        let mut status = self.watch();
        loop {
            match &*status.borrow_and_update() {
                Status { stage: Stage::Running, .. }
                | Status { stage: Stage::Waiting, problem: Some(_), .. } => return Ok(()),
                Status { stage: Stage::Failed, problem: Some(problem), .. } => return Err(problem.clone()),
                Status { stage: Stage::Disabled, .. } => return Err(self.shared.stopped()),
                Status { stage: Stage::Discovered, .. } => self.shared.wanted.notify_one(),
                _ => {}
            }
            status.changed().await.expect("this handle keeps the status");
        }
    }

    /// Says whether there was a running process to tell.
    pub fn notify(&self, method: &str, params: &impl serde::Serialize) -> bool {
        matches!(&*self.shared.gate.borrow(), Gate::Open(way) if way.session.peer.notify(method, params).is_ok())
    }

    /// Ends the process, if there is one, and waits for a new one to run by `plan`. Calls in flight get
    /// `limits.stopTimeout` to finish.
    pub async fn restart(&self, plan: Arc<Plan>) -> Result<(), Problem> {
        self.command(&*self.commands.lock().await, Change::Restart(plan)).await
    }

    /// Moves to `plan` and the code now on disk without failing a call. If that does not work the old
    /// plan goes on serving, unless the new one takes a permission away.
    pub async fn reload(&self, plan: Arc<Plan>) -> Result<(), Problem> {
        let commands = self.commands.lock().await;
        let Shared { launcher, owner, log, stopping, .. } = &*self.shared;
        let old = self.status();
        if old.stage == Stage::Running && !plan.revokes(&old.plan) {
            // Code in the same folder may have been edited and cannot be rolled back, so its activation
            // is proved too, unless the two processes would fight over a port.
            let in_place = plan.spec.root == old.plan.spec.root;
            let depth = if in_place && !plan.permissions.listen { Depth::Activate } else { Depth::Configure };
            log.note("reload: proving the new version in a throwaway process");
            let proof = stopping.run_until_cancelled(trial(&plan, depth, &**launcher, owner.clone(), log));
            proof.await.ok_or_else(|| self.shared.stopped())?.inspect_err(|_| {
                log.note("reload: refused; the old version goes on serving");
            })?;
        }
        self.command(&commands, Change::Reload(plan)).await
    }

    /// Takes `plan` for the next start if the plugin has no process, and says whether it did.
    pub async fn replan_if_idle(&self, plan: Arc<Plan>) -> bool {
        self.command(&*self.commands.lock().await, Change::Replan(plan)).await.is_ok()
    }

    /// Ends the plugin for good, from any stage. That begins at once; the future resolves when nothing
    /// of the plugin is left.
    pub fn stop(&self) -> impl Future<Output = ()> + use<> {
        self.shared.stopping.cancel();
        let mut status = self.watch();
        // An error means that the owning task has ended, which comes to the same.
        async move { drop(status.wait_for(|status| status.stage == Stage::Disabled).await) }
    }

    async fn command(&self, commands: &mpsc::Sender<Command>, change: Change) -> Result<(), Problem> {
        let (done, outcome) = oneshot::channel();
        commands.send(Command { change, done }).await.map_err(|_| self.shared.stopped())?;
        outcome.await.map_err(|_| self.shared.stopped())?
    }
}

impl Shared {
    pub fn stopped(&self) -> Problem {
        Problem::new(format!("plugin `{}` was stopped", self.id))
    }
}
