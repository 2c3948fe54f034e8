//! A plugin inside the test's process, so that lifecycles run on a clock that skips every wait.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use openclaw_manifest::{Plan, PluginSpec, Problem};
use openclaw_protocol::messages::Activate;
use openclaw_protocol::{Handler, Peer, Reply, Request, RpcError, to_json};
use openclaw_supervisor::{
    Call, Exit, Launched, Launcher, Link, Owner, PluginLog, Services, Supervisor, Usage,
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub struct World {
    /// Every process but the trials, oldest first.
    pub processes: Mutex<Vec<Arc<Process>>>,
    /// The number of each call that a process began.
    pub begun: Arc<Mutex<Vec<u64>>>,
}

#[derive(Default)]
pub struct Process {
    pub dead: CancellationToken,
    pub frozen: CancellationToken,
}

impl World {
    pub fn living(&self) -> Vec<Arc<Process>> {
        self.processes.lock().iter().filter(|process| !process.dead.is_cancelled()).cloned().collect()
    }
}

/// `config` may name a stage to fail in, as `{"refuse": "activate"}` or `{"crash": "configure"}`.
pub fn plan(home: &std::path::Path, config: Value) -> Arc<Plan> {
    std::fs::write(home.join("openclaw_plugin.yaml"), "{name: fake, version: 1.0.0, command: [fake]}")
        .unwrap();
    Arc::new(Plan { config, ..Plan::bare(Arc::new(PluginSpec::read(home).unwrap()), home.join("home")) })
}

pub fn supervise(plan: Arc<Plan>) -> (Arc<Supervisor>, Arc<World>) {
    let world = Arc::new(World::default());
    (Arc::new(Supervisor::new(plan, world.clone(), Arc::new(Nobody), PluginLog::default())), world)
}

/// The plugin works for `millis` and answers with the call's number.
pub async fn call(supervisor: Arc<Supervisor>, number: u64, millis: u64) -> Result<u64, RpcError> {
    let call = Call {
        method: "work",
        params: &json!({"number": number, "millis": millis}),
        label: &"work".into(),
        timeout: Duration::from_secs(120),
        nested: false,
        context: None,
        on_progress: None,
    };
    Ok(supervisor.call(call).await?.get().parse().unwrap())
}

#[async_trait]
impl Launcher for World {
    async fn launch(&self, plan: &Plan, _log: &PluginLog) -> Result<Launched, Problem> {
        sleep(Duration::from_millis(5)).await;
        let process = Arc::new(Process::default());
        if !plan.trial {
            assert!(self.living().is_empty(), "two processes on one plugin's data");
            self.processes.lock().push(process.clone());
        }
        let ((writer, input), (output, reader)) = (tokio::io::duplex(1 << 16), tokio::io::duplex(1 << 16));
        let plugin =
            Plugin { process: process.clone(), config: plan.config.clone(), begun: self.begun.clone() };
        tokio::spawn(async move {
            let peer = Peer::<()>::default();
            plugin.process.dead.run_until_cancelled(peer.run(input, output, &plugin)).await;
            peer.close(&RpcError::unknown_method("any"), 0);
            if !plugin.process.frozen.is_cancelled() {
                plugin.process.dead.cancel();
            }
        });
        Ok(Launched { reader: Box::new(reader), writer: Box::new(writer), entry: Value::Null, link: process })
    }
}

struct Plugin {
    process: Arc<Process>,
    config: Value,
    begun: Arc<Mutex<Vec<u64>>>,
}

impl Handler for Plugin {
    fn request(&self, request: Request<'_>) -> Reply {
        let params: Value = serde_json::from_str(request.params.get()).unwrap();
        self.begun.lock().extend(params["number"].as_u64());
        if self.config["crash"] == request.method {
            self.process.dead.cancel();
        }
        let (refuses, process) = (self.config["refuse"] == request.method, self.process.clone());
        Box::pin(async move {
            sleep(Duration::from_millis(params["millis"].as_u64().unwrap_or(10))).await;
            if process.frozen.is_cancelled() {
                std::future::pending::<()>().await;
            }
            if refuses {
                return Err(Problem::new("refused").into_error(openclaw_protocol::ErrorKind::Failed));
            }
            to_json(params.get("number").unwrap_or(&json!({"protocolVersion": 1})))
        })
    }
}

#[async_trait]
impl Link for Process {
    fn pid(&self) -> Option<u32> {
        None
    }

    async fn exited(&self) -> Exit {
        self.dead.cancelled().await;
        Exit::Signal(9)
    }

    fn terminate(&self) {}

    fn kill(&self) {
        self.dead.cancel();
    }

    fn usage(&self) -> Usage {
        Usage::default()
    }

    fn unread(&self) -> usize {
        0
    }
}

struct Nobody;

#[async_trait]
impl Owner for Nobody {
    async fn registry(&self) -> Arc<Activate> {
        Arc::default()
    }

    fn services(&self, _plan: &Arc<Plan>, _log: &PluginLog) -> Box<dyn Services> {
        Box::new(Nobody)
    }
}

impl Services for Nobody {
    fn request(
        &self,
        request: Request<'_>,
        _parent: Option<openclaw_supervisor::CallContext>,
        _progress: openclaw_protocol::ProgressSink,
    ) -> Reply {
        Box::pin(std::future::ready(Err(RpcError::unknown_method(request.method))))
    }
}
