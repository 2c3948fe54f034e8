//! The events around a tool call.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use openclaw_protocol::events::{self, AFTER_TOOL_CALL, BEFORE_TOOL_CALL};
use openclaw_protocol::{ErrorKind, Json, RawValue, RpcError, ToolResult, to_json};
use serde::Serialize;

use crate::catalogue::Catalogue;
use crate::hooks::{Context, Occasion, Outcome, REQUIRE_APPROVAL};
use crate::tools::{check_arguments, run};
use crate::{Caller, Host, OfferedTool, ToolCall};

/// What both events say of the call. Hooks get the name as it was registered, so that a clash of names
/// cannot take a tool past a guard.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
struct Subject<'a> {
    tool_name: &'a str,
    plugin_id: &'a str,
    tool_call_id: &'a str,
    #[serde(flatten)]
    caller: Context<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Payload<'a> {
    #[serde(flatten)]
    subject: Subject<'a>,
    params: &'a RawValue,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<&'a ToolResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    duration_ms: Option<f64>,
}

impl Catalogue {
    pub fn hooks_tool_calls(&self) -> bool {
        self.hears(BEFORE_TOOL_CALL) || self.hears(AFTER_TOOL_CALL)
    }

    fn hears(&self, event: &str) -> bool {
        !self.chains.of(event).is_empty()
    }
}

impl Host {
    pub(crate) async fn run_between_hooks(
        &self,
        catalogue: &Arc<Catalogue>,
        offered: &OfferedTool,
        call: ToolCall<'_>,
    ) -> Result<ToolResult, RpcError> {
        let (caller, call_id) = (call.caller, new_call_id());
        let subject = Subject {
            tool_name: &offered.tool.name,
            plugin_id: offered.plugin(),
            tool_call_id: &call_id,
            caller: caller.into(),
        };
        let payload =
            Payload { subject, params: call.arguments, result: None, error: None, duration_ms: None };

        let mut approved = Ok(None);
        if catalogue.hears(BEFORE_TOOL_CALL) {
            let outcome = self.0.fire(catalogue.clone(), payload.occasion(BEFORE_TOOL_CALL, caller)?).await;
            approved = approved_arguments(self, offered, &call, outcome).await;
        }
        let since = Instant::now();
        let arguments = approved.as_ref().ok().and_then(Option::as_deref).unwrap_or(call.arguments);
        let mut outcome = match &approved {
            Ok(_) => run(offered, ToolCall { arguments, ..call }).await,
            Err(refusal) => Err(refusal.clone()),
        };

        // A call that was blocked did not happen, and its arguments may be what the guard kept back.
        if approved.is_ok() && catalogue.hears(AFTER_TOOL_CALL) {
            let error = match &outcome {
                Ok(result) => result.is_error.then(|| result.to_text()),
                Err(error) => Some(error.message.clone()),
            };
            let duration_ms = Some(since.elapsed().as_secs_f64() * 1000.0);
            let payload =
                Payload { subject, params: arguments, result: outcome.as_ref().ok(), error, duration_ms };
            let mut heard = self.0.fire(catalogue.clone(), payload.occasion(AFTER_TOOL_CALL, caller)?).await;
            // A call that got no answer keeps its error, which tells the caller whether to try again.
            if let Some(rewritten) = heard.result.swap_remove("result").filter(|_| outcome.is_ok()) {
                outcome = ToolResult::from_returned(rewritten);
            }
        } else if caller.run.is_none() {
            self.0.ledger.end_run(&call_id);
        }
        outcome
    }
}

/// The rewritten arguments, if there are any.
async fn approved_arguments(
    host: &Host,
    offered: &OfferedTool,
    call: &ToolCall<'_>,
    mut outcome: Outcome,
) -> Result<Option<Json>, RpcError> {
    let blocked =
        |why: &str| RpcError::new(ErrorKind::Blocked, format!("`{}` was blocked: {why}", offered.name()));
    if let Some(reason) = &outcome.reason {
        return Err(blocked(reason));
    }
    let rewritten = outcome.result.swap_remove("params");
    if let Some(arguments) = &rewritten {
        check_arguments(offered, arguments).map_err(|error| {
            error.with_hint("a `before_tool_call` hook rewrote them; see `openclaw hooks list`")
        })?;
    }
    if let Some(wanted) = outcome.result.get(REQUIRE_APPROVAL).filter(|wanted| wanted.get() != "false") {
        let arguments = rewritten.as_deref().unwrap_or(call.arguments);
        if let Err(why) = crate::approval::ask(call.caller, offered.name(), arguments, wanted).await {
            let guard = outcome.wants_approval.as_ref().map_or("", |guard| &guard.id);
            host.audit_refusal("unapproved", offered, call.caller, guard);
            return Err(blocked(why));
        }
    }
    Ok(rewritten)
}

impl Payload<'_> {
    fn occasion(&self, event: &str, caller: &Caller) -> Result<Occasion, RpcError> {
        Ok(Occasion {
            event: events::find(event).expect("the catalogue has the tool events").event,
            name: event.into(),
            payload: to_json(self)?,
            context: to_json(&self.subject)?,
            run: caller.run.clone().unwrap_or_else(|| self.subject.tool_call_id.into()),
            ends_run: caller.run.is_none() && event == AFTER_TOOL_CALL,
            caller: caller.clone(),
        })
    }
}

/// Unique across hosts too, without asking the system for randomness on every call.
fn new_call_id() -> String {
    static PREFIX: std::sync::LazyLock<u32> = std::sync::LazyLock::new(|| uuid::Uuid::new_v4().as_fields().0);
    static COUNT: AtomicU64 = AtomicU64::new(1);
    format!("call_{:08x}_{}", *PREFIX, COUNT.fetch_add(1, Relaxed))
}
