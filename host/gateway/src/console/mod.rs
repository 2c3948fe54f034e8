//! The web console: its files, its sign-in, and the methods that only it needs.

mod history;
mod sign_in;

use std::sync::Arc;
use std::time::Duration;

use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::response::{IntoResponse, Response};
use include_dir::{Dir, include_dir};
use jsonrpsee::core::{RpcResult, async_trait};
use jsonrpsee::proc_macros::rpc;
use openclaw_core::{Caller, Host, Step, ToolCall, Trace};
use openclaw_protocol::{Json, RawValue, ToolResult};
use serde::{Deserialize, Serialize};

use self::history::{History, Sample};
use self::sign_in::SignIn;

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/console");

/// Nothing comes from elsewhere, no markup is made from text, and no other page can frame it.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";
/// How long a tried call waits for its observers, so that the trace shows them too.
const OBSERVERS: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) struct Console {
    host: Host,
    pub sign_in: Arc<SignIn>,
    history: Arc<History>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tried {
    /// MCP's tool result, also for a call that failed or was blocked.
    result: Json,
    duration_ms: f64,
    steps: Vec<Step>,
}

#[rpc(server, client)]
pub trait ConsoleApi {
    /// Good for one sign-in, within a minute.
    #[method(name = "console.ticket", param_kind = map)]
    async fn ticket(&self) -> RpcResult<String>;

    #[method(name = "plugins.history", param_kind = map)]
    async fn history(&self, id: String, last: Option<usize>) -> RpcResult<Vec<Sample>>;

    /// A call, with the hooks that it went through.
    #[method(name = "tools.try", param_kind = map)]
    async fn try_tool(&self, name: String, arguments: Option<Json>) -> RpcResult<Tried>;
}

impl Console {
    pub fn new(host: Host) -> Self {
        Self { host, sign_in: Arc::default(), history: Arc::default() }
    }

    /// Never ends.
    pub async fn keep_history(&self) {
        self.history.keep(&self.host).await;
    }

    /// The file at `/` or under `/console/`. They hold nothing private.
    pub fn file(path: &str) -> Option<Response> {
        let name = if path.is_empty() { "index.html" } else { path.strip_prefix("/console/")? };
        let kind = match name.rsplit_once('.')?.1 {
            "html" => "text/html; charset=utf-8",
            "css" => "text/css; charset=utf-8",
            "js" => "text/javascript; charset=utf-8",
            "svg" => "image/svg+xml",
            _ => return None,
        };
        let headers = [
            (CONTENT_TYPE, kind),
            (CONTENT_SECURITY_POLICY, POLICY),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (REFERRER_POLICY, "same-origin"),
            (CACHE_CONTROL, "no-cache"),
        ];
        // A plugin's page that opens the console gets no handle on it.
        let apart = [("cross-origin-opener-policy", "same-origin")];
        Some((headers, apart, FILES.get_file(name)?.contents()).into_response())
    }
}

#[async_trait]
impl ConsoleApiServer for Console {
    async fn ticket(&self) -> RpcResult<String> {
        Ok(self.sign_in.issue_ticket())
    }

    async fn history(&self, id: String, last: Option<usize>) -> RpcResult<Vec<Sample>> {
        Ok(self.history.of(&id, last))
    }

    async fn try_tool(&self, name: String, arguments: Option<Json>) -> RpcResult<Tried> {
        let (trace, mut caller, since) = (Trace::default(), Caller::default(), std::time::Instant::now());
        caller.trace = Some(trace.clone());
        let arguments = arguments.as_deref().unwrap_or(RawValue::NULL);
        let called = self
            .host
            .call_tool(ToolCall { name: &name, arguments, caller: &caller, on_progress: None })
            .await;
        let duration_ms = since.elapsed().as_secs_f64() * 1000.0;
        drop(caller);
        let _ = tokio::time::timeout(OBSERVERS, trace.finished()).await;
        let result = called.unwrap_or_else(|error| ToolResult::error(&error));
        Ok(Tried {
            result: openclaw_protocol::to_json(&result).expect("a result is JSON"),
            duration_ms,
            steps: trace.take(),
        })
    }
}
