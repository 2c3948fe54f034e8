//! The methods of the control API; see `docs/control-api.md`.

use std::path::PathBuf;
use std::sync::Arc;

use jsonrpsee::core::{RpcResult, async_trait};
use jsonrpsee::proc_macros::rpc;
use jsonrpsee::types::ErrorObjectOwned;
use openclaw_core::{Fields, HookSummary, PluginDetails, PluginSummary, Step, ToolCall, Trace};
use openclaw_manifest::Problem;
use openclaw_protocol::messages::{CallMethod, ProgramOutput, RunProgram};
use openclaw_protocol::{ErrorKind, Json, RawValue, RpcError, to_json};
use serde::{Deserialize, Serialize};

use super::server::{Shared, Tenure};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HostStatus {
    pub pid: u32,
    pub version: String,
    pub tenure: Tenure,
    pub started_at: jiff::Timestamp,
    pub state_dir: PathBuf,
    /// Where `serve` listens.
    pub url: Option<String>,
    /// Connections to the control socket, the asker's included.
    pub clients: usize,
    pub plugins: Vec<PluginSummary>,
    pub warnings: Vec<Problem>,
}

/// What came of an event.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Emitted {
    /// The handlers' results, merged.
    pub result: Fields,
    /// Whether a handler blocked, cancelled or claimed it.
    pub stopped: bool,
    pub reason: Option<String>,
    pub steps: Vec<Step>,
}

#[rpc(server, client)]
pub trait Control {
    #[method(name = "host.status", param_kind = map)]
    async fn status(&self) -> RpcResult<HostStatus>;

    /// Asks a host that was started on demand to make way. Refused by one that was started by `serve`.
    #[method(name = "host.yield", param_kind = map)]
    async fn make_way(&self) -> RpcResult<()>;

    #[method(name = "tools.list", param_kind = map)]
    async fn list_tools(&self, agent: Option<String>, workspace: Option<PathBuf>) -> RpcResult<Json>;

    #[method(name = "tools.call", param_kind = map)]
    async fn call_tool(
        &self,
        name: String,
        arguments: Option<Json>,
        agent: Option<String>,
        workspace: Option<PathBuf>,
    ) -> RpcResult<Json>;

    #[method(name = "methods.call", param_kind = map)]
    async fn call_method(
        &self,
        name: String,
        #[argument(rename = "params")] input: Option<Json>,
    ) -> RpcResult<Json>;

    #[method(name = "programs.run", param_kind = map)]
    async fn run_program(&self, name: String, args: Vec<String>) -> RpcResult<ProgramOutput>;

    #[method(name = "hooks.list", param_kind = map)]
    async fn list_hooks(&self, workspace: Option<PathBuf>) -> RpcResult<Vec<HookSummary>>;

    /// Waits for the observers too, unless `wait` is false.
    #[method(name = "hooks.emit", param_kind = map)]
    async fn emit(
        &self,
        event: String,
        payload: Option<Json>,
        // The macro has a variable of that name.
        #[argument(rename = "context")] event_context: Option<Json>,
        wait: Option<bool>,
        workspace: Option<PathBuf>,
    ) -> RpcResult<Emitted>;

    #[method(name = "services.list", param_kind = map)]
    async fn list_services(&self) -> RpcResult<Vec<openclaw_core::ServiceSummary>>;

    #[method(name = "plugins.list", param_kind = map)]
    async fn list_plugins(&self) -> RpcResult<Vec<PluginSummary>>;

    #[method(name = "plugins.inspect", param_kind = map)]
    async fn inspect(&self, id: String) -> RpcResult<PluginDetails>;

    /// Takes up a change that was made on disk, and waits for its effect on one plugin.
    #[method(name = "plugins.apply", param_kind = map)]
    async fn apply(&self, id: String) -> RpcResult<()>;

    #[method(name = "plugins.reload", param_kind = map)]
    async fn reload(&self, id: String) -> RpcResult<()>;

    #[method(name = "plugins.restart", param_kind = map)]
    async fn restart(&self, id: String) -> RpcResult<()>;

    #[method(name = "plugins.debug", param_kind = map)]
    async fn debug(&self, id: String, port: Option<u16>) -> RpcResult<()>;
}

pub(super) struct Api(pub Arc<Shared>);

pub(super) fn failed(error: RpcError) -> ErrorObjectOwned {
    ErrorObjectOwned::owned(error.code, error.message, error.data)
}

pub(crate) fn refused(problem: Problem) -> ErrorObjectOwned {
    failed(problem.into_error(ErrorKind::Failed))
}

#[async_trait]
impl ControlServer for Api {
    async fn status(&self) -> RpcResult<HostStatus> {
        let Shared { host, tenure, started_at, clients, .. } = &*self.0;
        let mut warnings = host.warnings();
        warnings.extend(host.refresh().await.err());
        Ok(HostStatus {
            pid: std::process::id(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            tenure: *tenure,
            started_at: *started_at,
            state_dir: host.paths().state.clone(),
            url: self.0.url.get().cloned(),
            clients: clients.len(),
            plugins: host.plugins_now(),
            warnings,
        })
    }

    async fn make_way(&self) -> RpcResult<()> {
        if self.0.tenure == Tenure::Serve {
            let message = format!("`openclaw serve` is already running as process {}", std::process::id());
            return Err(refused(
                Problem::new(message).with_hint("stop it, or set another OPENCLAW_STATE_DIR"),
            ));
        }
        self.0.leaving.cancel();
        Ok(())
    }

    async fn list_tools(&self, agent: Option<String>, workspace: Option<PathBuf>) -> RpcResult<Json> {
        #[derive(Serialize)]
        struct List<T> {
            tools: T,
        }

        let caller = self.0.caller(agent, workspace).await.map_err(failed)?;
        to_json(&List { tools: self.0.host.tools(&caller).await }).map_err(failed)
    }

    async fn call_tool(
        &self,
        name: String,
        arguments: Option<Json>,
        agent: Option<String>,
        workspace: Option<PathBuf>,
    ) -> RpcResult<Json> {
        let arguments = arguments.as_deref().unwrap_or(RawValue::NULL);
        let caller = self.0.caller(agent, workspace).await.map_err(failed)?;
        let call = ToolCall { name: &name, arguments, caller: &caller, on_progress: None };
        self.0.host.call_tool(call).await.and_then(|result| to_json(&result)).map_err(failed)
    }

    async fn call_method(&self, name: String, params: Option<Json>) -> RpcResult<Json> {
        self.0.host.call_method(&CallMethod { name, params }).await.map_err(failed)
    }

    async fn run_program(&self, name: String, args: Vec<String>) -> RpcResult<ProgramOutput> {
        self.0.host.run_program(&RunProgram { name, args }).await.map_err(failed)
    }

    async fn list_hooks(&self, workspace: Option<PathBuf>) -> RpcResult<Vec<HookSummary>> {
        let caller = self.0.caller(None, workspace).await.map_err(failed)?;
        Ok(self.0.host.seen_by(&caller).hooks().await)
    }

    async fn emit(
        &self,
        event: String,
        payload: Option<Json>,
        context: Option<Json>,
        wait: Option<bool>,
        workspace: Option<PathBuf>,
    ) -> RpcResult<Emitted> {
        let (mut caller, trace) = (self.0.caller(None, workspace).await.map_err(failed)?, Trace::default());
        caller.trace = Some(trace.clone());
        let [payload, context] = [&payload, &context].map(|json| json.as_deref().unwrap_or(RawValue::NULL));
        let mut outcome = self.0.host.emit(&event, payload, context, &caller).await.map_err(failed)?;
        if wait != Some(false) {
            outcome.observed().await;
        }
        Ok(Emitted {
            result: outcome.result,
            stopped: outcome.stopped,
            reason: outcome.reason,
            steps: trace.take(),
        })
    }

    async fn list_services(&self) -> RpcResult<Vec<openclaw_core::ServiceSummary>> {
        Ok(self.0.host.services().await)
    }

    async fn list_plugins(&self) -> RpcResult<Vec<PluginSummary>> {
        Ok(self.0.host.plugins().await)
    }

    async fn inspect(&self, id: String) -> RpcResult<PluginDetails> {
        self.0.host.inspect(&id).await.map_err(refused)
    }

    async fn apply(&self, id: String) -> RpcResult<()> {
        self.0.host.apply(&id).await.map_err(refused)
    }

    async fn reload(&self, id: String) -> RpcResult<()> {
        self.0.host.reload(&id).await.map_err(refused)
    }

    async fn restart(&self, id: String) -> RpcResult<()> {
        self.0.host.restart(&id).await.map_err(refused)
    }

    async fn debug(&self, id: String, port: Option<u16>) -> RpcResult<()> {
        self.0.host.debug(&id, port).await.map_err(refused)
    }
}
