//! What a plugin may ask of the host.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use openclaw_manifest::Plan;
use openclaw_protocol::messages::{Activate, Registrations, method};
use openclaw_protocol::services::{CALL_SERVICE, CallService};
use openclaw_protocol::{ErrorKind, ProgressSink, RawValue, Reply, Request, RpcError, Split, parse_params};
use openclaw_supervisor::{CallContext, Depth, Launcher, Owner, PluginLog, Services, trial};

use crate::plugin::Plugin;
use crate::store::Store;
use crate::{Caller, Host};

/// Serves the requests that `core` knows nothing of, such as those for a model.
pub trait Extension: Send + Sync {
    /// `None` if the method is not this extension's. Must not block.
    fn request(&self, asker: &Asker, request: &Request<'_>) -> Option<Reply>;
}

/// The plugin that makes a request, and on whose behalf.
#[derive(Clone)]
pub struct Asker {
    pub host: Host,
    pub plan: Arc<Plan>,
    pub caller: Caller,
    /// Reports to the plugin on this request.
    pub progress: ProgressSink,
    pub(crate) plugin: Arc<Plugin>,
}

impl Host {
    /// Add extensions before any plugin starts.
    pub fn extend(&self, extension: Arc<dyn Extension>) {
        self.0.extensions.lock().push(extension);
    }
}

/// The requests of one process.
pub(crate) struct Requests {
    plan: Arc<Plan>,
    store: Store,
    /// Dangling for a trial, which must leave no mark outside its scratch folder.
    plugin: Weak<Plugin>,
}

impl Requests {
    pub fn new(plan: &Arc<Plan>, plugin: Weak<Plugin>) -> Self {
        Self { plan: plan.clone(), store: Store::at(plan.store_file()), plugin }
    }

    pub fn of_trial(plan: &Arc<Plan>) -> Self {
        Self::new(plan, Weak::new())
    }

    fn serve(
        &self,
        request: &Request<'_>,
        parent: Option<CallContext>,
        progress: ProgressSink,
    ) -> Result<Reply, RpcError> {
        match request.method {
            method::STORE_GET => self.store.get(request.params),
            method::STORE_SET => self.store.set(request.params),
            method::STORE_DELETE => self.store.delete(request.params),
            method::STORE_KEYS => self.store.keys(request.params),
            CALL_SERVICE => {
                let (asker, params) =
                    (self.asker(request.method, parent, progress)?, request.params.to_owned());
                Ok(Box::pin(async move {
                    let split = Split::new(params.get(), &[&["args"]]);
                    let call: CallService = split.parse()?;
                    asker.call_service(CallService { args: split.restore(call.args), ..call }).await
                }))
            }
            method::CALL_TOOL => {
                let (asker, params) =
                    (self.asker(request.method, parent, progress)?, request.params.to_owned());
                Ok(Box::pin(async move { asker.call_tool(parse_params(&params)?).await }))
            }
            other => {
                let asker = self.asker(other, parent, progress)?;
                let extensions = asker.host.0.extensions.lock().clone();
                let reply = extensions.iter().find_map(|extension| extension.request(&asker, request));
                reply.ok_or_else(|| RpcError::unknown_method(other))
            }
        }
    }

    fn asker(
        &self,
        method: &str,
        parent: Option<CallContext>,
        progress: ProgressSink,
    ) -> Result<Asker, RpcError> {
        let hosted = self.plugin.upgrade().and_then(|plugin| Some((Host(plugin.host.upgrade()?), plugin)));
        let (host, plugin) = hosted.ok_or_else(|| {
            RpcError::new(
                ErrorKind::Unavailable,
                format!("`{method}` is not served while a plugin is being tried out"),
            )
        })?;
        let mut caller = Caller::of_request(&plugin, parent)?;
        caller.workspace = caller.workspace.or_else(|| crate::Workspace::of(&host));
        let host = host.seen_by(&caller).clone();
        Ok(Asker { host, plan: self.plan.clone(), caller, progress, plugin })
    }
}

impl Services for Requests {
    fn request(&self, request: Request<'_>, parent: Option<CallContext>, progress: ProgressSink) -> Reply {
        self.serve(&request, parent, progress)
            .unwrap_or_else(|error| Box::pin(std::future::ready(Err(error))))
    }

    fn notification(&self, method: &str, params: &RawValue) {
        if let (method::METRIC, Ok(metric)) = (method, parse_params(params))
            && let Some(plugin) = self.plugin.upgrade()
        {
            plugin.metrics.record(metric);
        }
    }
}

/// Loads a plugin that belongs to no host, on scratch data; see [`trial`].
pub async fn probe(
    plan: &Plan,
    depth: Depth,
    launcher: &dyn Launcher,
    log: &PluginLog,
) -> Result<Registrations, RpcError> {
    trial(plan, depth, launcher, Arc::new(NoHost), log).await
}

struct NoHost;

#[async_trait]
impl Owner for NoHost {
    async fn registry(&self) -> Arc<Activate> {
        Arc::default()
    }

    fn services(&self, plan: &Arc<Plan>, _log: &PluginLog) -> Box<dyn Services> {
        Box::new(Requests::of_trial(plan))
    }
}
