//! What a plugin may ask of the host.

use std::sync::Arc;

use async_trait::async_trait;
use openclaw_manifest::Plan;
use openclaw_protocol::messages::{Activate, Registrations, method};
use openclaw_protocol::{RawValue, Reply, Request, RpcError, parse_params};
use openclaw_supervisor::{CallContext, Depth, Launcher, Owner, PluginLog, Services, trial};

use crate::metrics::Metrics;
use crate::store::Store;

pub(crate) struct PluginServices {
    store: Store,
    metrics: Arc<Metrics>,
}

impl PluginServices {
    pub fn new(plan: &Plan, metrics: Arc<Metrics>) -> Self {
        Self { store: Store::at(plan.store_file()), metrics }
    }

    fn serve(&self, request: &Request<'_>) -> Result<Reply, RpcError> {
        match request.method {
            method::STORE_GET => self.store.get(request.params),
            method::STORE_SET => self.store.set(request.params),
            method::STORE_DELETE => self.store.delete(request.params),
            method::STORE_KEYS => self.store.keys(request.params),
            other => Err(RpcError::unknown_method(other)),
        }
    }
}

impl Services for PluginServices {
    fn request(&self, request: Request<'_>, _parent: Option<CallContext>) -> Reply {
        self.serve(&request).unwrap_or_else(|error| Box::pin(std::future::ready(Err(error))))
    }

    fn notification(&self, method: &str, params: &RawValue) {
        if let (method::METRIC, Ok(metric)) = (method, parse_params(params)) {
            self.metrics.record(metric);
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
        Box::new(PluginServices::new(plan, Arc::default()))
    }
}
