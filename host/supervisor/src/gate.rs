//! Decides, without a trip to the owning task, whether a call may go to the plugin now.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};

use openclaw_manifest::Plan;
use openclaw_protocol::messages::{Level, Registrations};
use openclaw_protocol::{Peer, RpcError};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use tokio_util::task::TaskTracker;

use crate::{CallContext, PluginLog, Source};

pub enum Gate {
    /// There is no process, and a call starts one.
    Idle,
    /// A process is on its way.
    Waiting,
    Open(Admission),
    /// The process is activating, draining or deactivating. Only calls that it is itself waiting for
    /// pass: were all nested calls to, a busy provider of a service would never drain.
    Held(Admission),
    Closed(RpcError),
}

#[derive(Clone)]
pub struct Admission {
    pub session: Arc<Session>,
    /// Callers take a token while they hold the gate, so a drain misses none of them.
    pub admitted: TaskTracker,
}

impl Admission {
    pub fn to(session: &Arc<Session>) -> Self {
        Self { session: session.clone(), admitted: TaskTracker::new() }
    }
}

/// What callers share with the task that owns one process.
pub struct Session {
    pub plan: Arc<Plan>,
    pub peer: Peer<Option<CallTag>>,
    pub log: PluginLog,
    pub in_flight: Semaphore,
    /// False while a ping is overdue. New calls then wait, or there would always be one inside its
    /// deadline and a hung plugin under load would never be restarted.
    pub responsive: watch::Sender<bool>,
    pub calls_sent: AtomicU64,
    pub has_answered: AtomicBool,
    /// It has asked for a tool or a service of another plugin.
    pub calls_others: AtomicBool,
    /// What it has registered while starting. The owner hears of that once, when it runs, so that a
    /// guard registered during activation is never missing in between.
    pub unannounced: Mutex<Option<Registrations>>,
}

/// Marks a request as a call, as against the supervisor's own.
#[derive(Clone)]
pub struct CallTag {
    pub label: Arc<str>,
    pub context: Option<CallContext>,
}

impl Session {
    pub fn new(plan: Arc<Plan>, log: PluginLog) -> Self {
        Self {
            peer: Peer::default(),
            log,
            in_flight: Semaphore::new(plan.limits.calls_in_flight.min(Semaphore::MAX_PERMITS)),
            responsive: watch::Sender::new(true),
            calls_sent: AtomicU64::new(0),
            has_answered: AtomicBool::new(false),
            calls_others: AtomicBool::new(false),
            unannounced: Mutex::new(Some(Registrations::default())),
            plan,
        }
    }

    /// The registrations so far. Later ones go straight to the owner.
    pub fn announce(&self) -> Option<Registrations> {
        self.unannounced.lock().take()
    }

    /// Prepares the plugin's own error for others: the trace goes to the log, secrets are masked, and
    /// a denial by the sandbox is explained.
    pub fn report(&self, error: RpcError, during: &str) -> RpcError {
        let logged = error.trace().unwrap_or(&error.message);
        self.log.write(Source::Plugin(Level::Error), &format!("{during} failed: {logged}"));
        let denial = self.plan.explain_denial(&error.message).or_else(|| self.plan.explain_denial(logged));
        let mut reported = RpcError { code: error.code, message: self.log.mask(&error.message), data: None };
        if let Some(code) = error.own_code() {
            reported = reported.with_own_code(self.log.mask(code));
        }
        match denial.or_else(|| error.hint().map(|hint| self.log.mask(hint))) {
            Some(hint) => reported.with_hint(hint),
            None => reported,
        }
    }
}
