//! What the supervisor needs from whoever runs plugins, and from whoever owns it.

use std::any::Any;
use std::sync::Arc;

use async_trait::async_trait;
use openclaw_manifest::{Plan, Problem};
use openclaw_protocol::messages::{Activate, Registrations};
use openclaw_protocol::services::Provided;
use openclaw_protocol::{ProgressSink, RawValue, Reply, Request};
use openclaw_sandbox::{Exit, Usage};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::{PluginLog, Stage};

#[async_trait]
pub trait Launcher: Send + Sync {
    /// Starts the plugin, building it first if need be, under a deadline of its own. Dropping the
    /// future ends whatever it started.
    async fn launch(&self, plan: &Plan, log: &PluginLog) -> Result<Launched, Problem>;
}

pub struct Launched {
    pub reader: Box<dyn AsyncRead + Send + Unpin>,
    /// Dropping it tells the plugin to exit.
    pub writer: Box<dyn AsyncWrite + Send + Unpin>,
    /// The `entry` of `initialize`.
    pub entry: Value,
    pub link: Arc<dyn Link>,
}

/// The far end of the pipes. Dropping it ends the plugin.
#[async_trait]
pub trait Link: Send + Sync {
    fn pid(&self) -> Option<u32>;

    /// Resolves once nothing of the plugin is left and its output is in the log. Safe to cancel and
    /// to repeat.
    async fn exited(&self) -> Exit;

    fn terminate(&self);

    fn kill(&self);

    fn usage(&self) -> Usage;

    /// Bytes written to the plugin that it has not read, also after it has exited. When that cannot
    /// be known it is 0, which is the safe answer.
    fn unread(&self) -> usize;
}

/// Why a plugin that has been configured is not being activated.
#[derive(Clone, PartialEq)]
pub enum Wait {
    /// Its providers are on their way.
    Passing,
    /// Nothing will change until somebody mends this.
    Stuck(Problem),
}

/// Whatever the owner attaches to a call. It comes back with the requests made while serving it.
pub type CallContext = Arc<dyn Any + Send + Sync>;

#[async_trait]
pub trait Owner: Send + Sync {
    /// What the plugin offers so far. Activation may add to it, or fail.
    fn configured(&self, _registrations: Registrations) {}

    /// What the running plugin offers, just before its first call and at each change.
    fn registered(&self, _plan: &Arc<Plan>, _registrations: Registrations) {}

    fn entered(&self, _stage: Stage) {}

    /// The registry that the plugin sees at activation. It may wait for others to register.
    async fn registry(&self) -> Arc<Activate>;

    /// Resolves when the services that the plugin requires are there, with those that it may use.
    async fn requirements(
        &self,
        _plan: &Plan,
        _registered: &Registrations,
        _report: &(dyn Fn(Wait) + Sync),
    ) -> Vec<Provided> {
        Vec::new()
    }

    /// Resolves if the plugin, which is keeping the call with `context` waiting, is itself waiting for
    /// that call.
    async fn awaits(&self, _context: &CallContext) {
        std::future::pending().await
    }

    /// What one process of the plugin may ask of the host.
    fn services(&self, plan: &Arc<Plan>, log: &PluginLog) -> Box<dyn Services>;
}

/// Its methods must not block.
pub trait Services: Send + Sync {
    /// `parent` is the context of the call that the plugin was serving; `progress` reports to the plugin.
    fn request(&self, request: Request<'_>, parent: Option<CallContext>, progress: ProgressSink) -> Reply;

    fn notification(&self, _method: &str, _params: &RawValue) {}
}
