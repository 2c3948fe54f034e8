//! The one way to call a tool.

use std::sync::Arc;
use std::time::{Duration, Instant};

use openclaw_manifest::{Audit, Limits, Plan, nearest};
use openclaw_protocol::messages::{CallTool, method};
use openclaw_protocol::{ErrorKind, MAX_FRAME_BYTES, ProgressSink, RawValue, RpcError, ToolResult, to_json};
use openclaw_supervisor::Call;
use serde_json::json;

use crate::catalogue::{Catalogue, offered_name};
use crate::hooks::Context;
use crate::offer::Tool;
use crate::readiness::Need;
use crate::schema::Mismatch;
use crate::{Caller, Host, OfferedTool};

pub struct ToolCall<'a> {
    pub name: &'a str,
    /// An object; `null` stands for an empty one.
    pub arguments: &'a RawValue,
    pub caller: &'a Caller,
    pub on_progress: Option<ProgressSink>,
}

impl Host {
    /// The tools that `caller` may use, in a stable order. It starts only plugins that have never been
    /// loaded with their present code and config.
    pub async fn tools(&self, caller: &Caller) -> Vec<OfferedTool> {
        let catalogue = self.seen_by(caller).0.ready_to_list(Need::Offer).await;
        if self.check_caller(caller).is_err() {
            return Vec::new();
        }
        catalogue.usable_by(caller).cloned().collect()
    }

    /// The tool that `name` calls as things stand, whoever may use it.
    pub fn tool(&self, name: &str) -> Option<OfferedTool> {
        self.0.catalogue().tool(name).cloned()
    }

    /// Fails if `caller` names an agent that is not configured.
    pub fn check_caller(&self, caller: &Caller) -> Result<(), RpcError> {
        self.0.catalogue().policies.check_agent(caller)
    }

    /// Policy, validation, `before_tool_call`, the call, `after_tool_call`. Dropping the future
    /// cancels it. [`ErrorKind::NotFound`] means that there is no such tool;
    /// a model should see any other error as [`ToolResult::error`].
    pub async fn call_tool(&self, call: ToolCall<'_>) -> Result<ToolResult, RpcError> {
        let host = self.seen_by(call.caller);
        let mut catalogue = host.0.ready_for(Need::Registrations).await;
        catalogue.policies.check_agent(call.caller)?;
        if !catalogue.tool(call.name).is_some_and(|offered| offered.is_listed) {
            catalogue = Box::pin(host.wait_for_tool(call.name, call.caller)).await;
        }
        let offered = catalogue.tool(call.name).ok_or_else(|| host.no_such_tool(&catalogue, &call))?;
        let since = Instant::now();
        let outcome = host.call_offered(&catalogue, offered, call).await;
        offered.plugin.calls.lock().count(&outcome, since.elapsed());
        outcome
    }

    async fn call_offered(
        &self,
        catalogue: &Arc<Catalogue>,
        offered: &OfferedTool,
        call: ToolCall<'_>,
    ) -> Result<ToolResult, RpcError> {
        if let Some(key) = catalogue.objection(offered, call.caller) {
            self.audit_refusal("denied", offered, call.caller, &key);
            let message = format!("tool `{}` is denied by `{key}` in openclaw.yaml", offered.name());
            let error = RpcError::new(ErrorKind::Denied, message);
            let is_unasked = offered.tool.definition.optional && key.ends_with("allow");
            let hint = "it is optional, so the list must name it or its plugin; `*` alone does not";
            return Err(if is_unasked { error.with_hint(hint) } else { error });
        }
        call.caller.check_grant(offered)?;
        let arguments = if call.arguments.get() == "null" { empty_object() } else { call.arguments };
        check_arguments(offered, arguments)?;
        let call = ToolCall { arguments, ..call };
        if catalogue.hooks_tool_calls() {
            // Boxed, so that a call with no hooks does not carry their state around.
            Box::pin(self.run_between_hooks(catalogue, offered, call)).await
        } else {
            run(offered, call).await
        }
    }

    pub(crate) fn audit_refusal(&self, event: &str, offered: &OfferedTool, caller: &Caller, by: &str) {
        let details =
            json!({"tool": offered.name(), "plugin": offered.plugin(), "agent": caller.agent(), "by": by});
        Audit::Blocks.record(self.paths(), event, details);
    }

    /// The tool may belong to a plugin that is still starting. Others that are slow do not hold it up.
    async fn wait_for_tool(&self, name: &str, caller: &Caller) -> Arc<Catalogue> {
        let arrived = async {
            let mut changes = self.tool_changes();
            let is_listed = || self.0.catalogue().tool(name).is_some_and(|offered| offered.is_listed);
            changes.wait_for(|_| is_listed()).await.map(drop)
        };
        // A plugin's own call may be what a start is waiting for.
        let need = if caller.askers.is_empty() { Need::Certainty } else { Need::Offer };
        let owner = self.tool(name).map(|offered| offered.plugin);
        if owner.is_some_and(|owner| owner.awaits(caller)) {
            return self.0.catalogue();
        }
        tokio::select! {
            _ = arrived => self.0.catalogue(),
            catalogue = self.0.ready_for(need) => catalogue,
        }
    }

    fn no_such_tool(&self, catalogue: &Catalogue, call: &ToolCall<'_>) -> RpcError {
        let name = &call.name[..call.name.floor_char_boundary(256)];
        let error = RpcError::new(ErrorKind::NotFound, format!("there is no tool `{name}`"));
        let (plugins, wanted) = (self.0.plugins(), offered_name(name));
        let has_it = |tools: &[Arc<Tool>]| tools.iter().any(|tool| offered_name(&tool.name) == wanted);
        if let Some(owner) = plugins.iter().find(|plugin| has_it(&plugin.state.lock().offer.tools)) {
            let id = &owner.id;
            return error.with_hint(format!("its plugin is disabled; run `openclaw plugins enable {id}`"));
        }
        if let Some(near) = nearest(name, catalogue.usable_by(call.caller).map(OfferedTool::name)) {
            return error.with_hint(format!("did you mean `{near}`?"));
        }
        let failed = plugins
            .iter()
            .filter_map(|plugin| plugin.summary())
            .filter_map(|plugin| Some(format!("`{}` is not running: {}", plugin.id, plugin.error?)));
        match failed.take(3).collect::<Vec<_>>() {
            failed if failed.is_empty() => error.with_hint("`openclaw tools list` shows what there is"),
            failed => {
                error.with_hint(format!("it may belong to a plugin that failed. {}", failed.join("\n")))
            }
        }
    }
}

impl Catalogue {
    fn usable_by(&self, caller: &Caller) -> impl Iterator<Item = &OfferedTool> {
        self.tools.iter().filter(|offered| offered.is_listed && self.objection(offered, caller).is_none())
    }
}

pub(crate) fn empty_object() -> &'static RawValue {
    serde_json::from_str("{}").expect("that is JSON")
}

pub(crate) fn check_arguments(offered: &OfferedTool, arguments: &RawValue) -> Result<(), RpcError> {
    if arguments.get().len() > MAX_FRAME_BYTES {
        return Err(RpcError::too_large("the call"));
    }
    let name = offered.name();
    offered.tool.input.check(arguments).map_err(|mismatch| match mismatch {
        Mismatch::Value(faults) => {
            RpcError::new(ErrorKind::InvalidArguments, format!("invalid arguments for `{name}`: {faults}"))
        }
        Mismatch::Schema(why) => {
            RpcError::new(ErrorKind::Failed, format!("the inputSchema of `{name}` {why}"))
                .with_hint(format!("this is a bug in plugin `{}`", offered.plugin()))
        }
    })
}

pub(crate) async fn run(offered: &OfferedTool, call: ToolCall<'_>) -> Result<ToolResult, RpcError> {
    let ToolCall { arguments, caller, on_progress, .. } = call;
    let (tool, supervisor) = (&offered.tool, offered.plugin.supervisor().await?);
    let plan = supervisor.plan();
    let own_timeout = tool.definition.timeout_ms.map(Duration::from_millis);
    let is_known = caller.agent.is_some() || caller.session.is_some() || caller.workspace.is_some();
    let context = is_known.then(|| to_json(&Context::from(caller))).transpose()?;
    let call = Call {
        method: method::CALL_TOOL,
        // Progress extends the deadline, so it is wanted even when the caller does not show it.
        params: &CallTool { name: (*tool.name).into(), arguments, progress: true, context },
        label: &tool.name,
        timeout: plan.limits.call_timeout.or(own_timeout).unwrap_or(Limits::DEFAULT_CALL_TIMEOUT),
        nested: caller.is_nested(),
        context: Some(caller.inner(None)),
        on_progress,
    };
    let returned = supervisor.call(call).await.map_err(|error| match error.kind() {
        // The tool's own "not found" must not read as the tool being unknown.
        ErrorKind::NotFound => RpcError { code: ErrorKind::Failed as i32, ..error },
        _ => error,
    })?;
    check_result(offered, &plan, ToolResult::from_returned(returned)?)
}

fn check_result(offered: &OfferedTool, plan: &Plan, mut result: ToolResult) -> Result<ToolResult, RpcError> {
    if result.is_error {
        if let Some(hint) = plan.explain_denial(&result.to_text()) {
            result.add_text(&format!("hint: {hint}"));
        }
    } else if let Some(schema) = &offered.tool.output {
        let checked = schema.check(result.structured_content.as_deref().unwrap_or(RawValue::NULL));
        checked.map_err(|(Mismatch::Value(faults) | Mismatch::Schema(faults))| {
            let message =
                format!("the result of `{}` does not match its outputSchema: {faults}", offered.name());
            RpcError::new(ErrorKind::Failed, message)
        })?;
    }
    Ok(result)
}
