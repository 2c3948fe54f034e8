//! Runs each bundled hook as a task that speaks the protocol, so that the chain treats it like any other.

mod handlers;

use std::sync::{Arc, OnceLock, Weak};

use async_trait::async_trait;
use openclaw_manifest::{BundledHook, Code, Plan, Problem};
use openclaw_protocol::messages::{Initialized, method};
use openclaw_protocol::{ErrorKind, Json};
use openclaw_protocol::{Handler, PROTOCOL_VERSIONS, Peer, Reply, Request, RpcError, parse_params, to_json};
use openclaw_sandbox::{Exit, Usage};
use openclaw_supervisor::{Launched, Launcher, Link, PluginLog};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{Agents, Shared};

const PIPE_BYTES: usize = 64 << 10;

/// Launches the bundled hooks, and leaves every other plugin to the launcher inside.
pub struct WithBundledHooks {
    others: Arc<dyn Launcher>,
    agents: OnceLock<Weak<Shared>>,
}

impl WithBundledHooks {
    pub fn around(others: Arc<dyn Launcher>) -> Self {
        Self { others, agents: OnceLock::new() }
    }

    pub(crate) fn serve(&self, agents: &Arc<Shared>) {
        self.agents.get_or_init(|| Arc::downgrade(agents));
    }
}

#[async_trait]
impl Launcher for WithBundledHooks {
    async fn launch(&self, plan: &Plan, log: &PluginLog) -> Result<Launched, Problem> {
        let Code::Bundled(hook) = plan.spec.code else { return self.others.launch(plan, log).await };
        let served =
            Served { hook, plan: plan.clone(), agents: self.agents.get().cloned().unwrap_or_default() };
        let ((writer, input), (output, reader)) =
            (tokio::io::duplex(PIPE_BYTES), tokio::io::duplex(PIPE_BYTES));
        let over = CancellationToken::new();
        let link = Arc::new(Task(over.clone()));
        tokio::spawn(async move {
            let peer = Peer::<()>::default();
            over.run_until_cancelled(peer.run(input, output, &served)).await;
            peer.close(&RpcError::new(ErrorKind::Unavailable, "the hook has stopped"), 0);
            over.cancel();
        });
        Ok(Launched { reader: Box::new(reader), writer: Box::new(writer), entry: Value::Null, link })
    }
}

struct Served {
    hook: BundledHook,
    plan: Plan,
    agents: Weak<Shared>,
}

impl Handler for Served {
    fn request(&self, request: Request<'_>) -> Reply {
        let at_once = |answer: Result<Json, RpcError>| -> Reply { Box::pin(std::future::ready(answer)) };
        match (request.method, self.agents.upgrade()) {
            (method::INITIALIZE, _) => {
                at_once(to_json(&Initialized { protocol_version: PROTOCOL_VERSIONS[0] }))
            }
            (method::CONFIGURE, _) => at_once(to_json(&self.plan.spec.declared)),
            (method::CALL_HOOK, Some(shared)) => {
                let (hook, config) = (self.hook, self.plan.config.clone());
                let (id, call) = (self.plan.id().to_owned(), parse_params(request.params));
                Box::pin(async move {
                    let result = handlers::handle(hook, &Agents(shared), &config, call?).await;
                    to_json(&result.inspect_err(|error| tracing::warn!("{id} failed: {error}"))?)
                })
            }
            _ => at_once(to_json(&())),
        }
    }
}

/// Cancelled to end the task, and by the task when it has ended.
struct Task(CancellationToken);

#[async_trait]
impl Link for Task {
    fn pid(&self) -> Option<u32> {
        None
    }

    async fn exited(&self) -> Exit {
        self.0.cancelled().await;
        Exit::Code(0)
    }

    fn terminate(&self) {
        self.0.cancel();
    }

    fn kill(&self) {
        self.0.cancel();
    }

    fn usage(&self) -> Usage {
        Usage::default()
    }

    fn unread(&self) -> usize {
        0
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
