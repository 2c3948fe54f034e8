//! `/tools/invoke`, in upstream's shape.

use axum::http::StatusCode;
use axum::http::request::Parts;
use openclaw_core::{Caller, Host, ToolCall};
use openclaw_protocol::{ErrorKind, MAX_FRAME_BYTES, RawValue, RpcError, Split, ToolResult, as_text};
use serde::{Deserialize, Serialize};

use super::{Refusal, Reply, Upload, json, only_post};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Invocation<'a> {
    tool: Option<String>,
    name: Option<String>,
    #[serde(borrow, default = "no_args")]
    args: &'a RawValue,
    agent_id: Option<String>,
    session_key: Option<String>,
}

fn no_args<'a>() -> &'a RawValue {
    RawValue::NULL
}

#[derive(Serialize)]
struct Success {
    ok: bool,
    result: ToolResult,
}

pub(super) async fn answer(host: &Host, head: &Parts, upload: &mut Upload<'_>) -> Reply {
    only_post(head)?;
    let body = upload.read(MAX_FRAME_BYTES).await?;
    let malformed = |why: &dyn std::fmt::Display| {
        Refusal::invalid(format!(r#"the body must be like {{"tool": "NAME", "args": {{}}}}: {why}"#))
    };
    let text = as_text(&body).ok_or_else(|| malformed(&"it is not UTF-8"))?;
    let split = Split::new(text.trim_start_matches('\u{feff}'), &[&["args"]]);
    let asked: Invocation = serde_json::from_str(split.rest()).map_err(|error| malformed(&error))?;
    let name = asked.tool.or(asked.name).ok_or_else(|| malformed(&"`tool` is missing"))?;
    let mut caller = Caller::for_agent(asked.agent_id.as_deref());
    caller.session = asked.session_key.map(Into::into);
    let arguments = split.restore(asked.args);
    let call = ToolCall { name: &name, arguments, caller: &caller, on_progress: None };
    match host.call_tool(call).await.map_err(refusal)? {
        result if result.is_error => Err(tool_error(result.to_text())),
        result => Ok(json(StatusCode::OK, &Success { ok: true, result })),
    }
}

fn refusal(error: RpcError) -> Refusal {
    match error.kind() {
        ErrorKind::Blocked => Refusal::new(StatusCode::FORBIDDEN, "tool_call_blocked", error),
        ErrorKind::NotFound | ErrorKind::Denied => Refusal::not_found(error),
        ErrorKind::InvalidArguments => Refusal::invalid(error),
        ErrorKind::Busy => Refusal::unavailable(error),
        _ => tool_error(error),
    }
}

fn tool_error(message: impl ToString) -> Refusal {
    Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "tool_error", message)
}
