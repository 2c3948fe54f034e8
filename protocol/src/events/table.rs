//! The catalogue itself. `docs/events.md` and the SDKs' types are checked against it.

use super::Merge::{Append, First, Intersect, Join, Overlay, Rank, Rewrite};
use super::{AFTER_TOOL_CALL, AGENT_END, BEFORE_TOOL_CALL, Event, Merge, Mode, Stop, WEBHOOK};

const BLOCK: Stop = Stop { field: "block", value: "true", unless: "false", reason_field: "blockReason" };
const CANCEL: Stop = Stop { field: "cancel", value: "true", unless: "false", reason_field: "cancelReason" };
const HANDLED: Stop = Stop { field: "handled", value: "true", unless: "false", reason_field: "reason" };
const OUTCOME: Stop =
    Stop { field: "outcome", value: r#""block""#, unless: r#""pass""#, reason_field: "reason" };

const CONTEXT: &[(&str, Merge)] = &[("prependContext", Join), ("appendContext", Join)];
const TOOL_FIELDS: &[(&str, &str)] =
    &[("toolName", "/tool_name"), ("toolName", "/tool"), ("params", "/arguments"), ("params", "/args")];
const MESSAGE_FIELDS: &[(&str, &str)] =
    &[("content", "/text"), ("content", "/message/text"), ("from", "/message/sender"), ("from", "/peer")];

const fn event(name: &'static str, mode: Mode, seconds: u64) -> Event {
    let timeout_ms = seconds * 1000;
    Event {
        name,
        mode,
        guard: false,
        timeout_ms,
        spellings: &[],
        variants: &[],
        merge: &[],
        stop: None,
        aliases: &[],
    }
}

const fn void(name: &'static str) -> Event {
    event(name, Mode::Void, 30)
}

const fn modifying(name: &'static str, merge: &'static [(&'static str, Merge)]) -> Event {
    Event { merge, ..event(name, Mode::Modifying, 15) }
}

const fn guard(name: &'static str, merge: &'static [(&'static str, Merge)], stop: Stop) -> Event {
    Event { guard: true, stop: Some(stop), ..modifying(name, merge) }
}

const fn claiming(name: &'static str) -> Event {
    Event { stop: Some(HANDLED), ..event(name, Mode::Claiming, 120) }
}

const fn sync(name: &'static str) -> Event {
    Event { merge: &[("message", Rewrite)], ..event(name, Mode::Sync, 2) }
}

impl Event {
    const fn also(self, spellings: &'static [&'static str]) -> Self {
        Self { spellings, ..self }
    }

    /// Lets the handlers of `variants` change the payload before the others observe it.
    const fn modified_as(
        self,
        variants: &'static [(&'static str, Mode)],
        merge: &'static [(&'static str, Merge)],
    ) -> Self {
        Self { variants, merge, ..self }
    }

    const fn within(self, seconds: u64) -> Self {
        Self { timeout_ms: seconds * 1000, ..self }
    }

    const fn until(self, stop: Stop) -> Self {
        Self { stop: Some(stop), ..self }
    }

    const fn reading(self, aliases: &'static [(&'static str, &'static str)]) -> Self {
        Self { aliases, ..self }
    }
}

pub static EVENTS: &[Event] = &[
    // Tools
    guard(BEFORE_TOOL_CALL, &[("params", Overlay), ("requireApproval", First)], BLOCK)
        .also(&["tool.before_call", "tool.before", "tools/pre-execute"])
        .reading(TOOL_FIELDS),
    void(AFTER_TOOL_CALL)
        .also(&["tool.after_call", "tool.after", "tools/result"])
        .modified_as(&[("tools/post-execute", Mode::Modifying)], &[("result", Rewrite)])
        .reading(TOOL_FIELDS),
    modifying("resolve_exec_env", &[]),
    sync("tool_result_persist"),
    // An agent's run
    modifying("before_model_resolve", &[("modelOverride", First), ("providerOverride", First)]),
    modifying("agent_turn_prepare", CONTEXT),
    modifying(
        "before_prompt_build",
        &[
            ("systemPrompt", First),
            ("prependContext", Join),
            ("appendContext", Join),
            ("prependSystemContext", Join),
            ("appendSystemContext", Join),
            ("toolsAllow", Intersect),
        ],
    )
    .also(&["agent.before_execute", "before_agent_start", "system-prompt/assemble"]),
    modifying("heartbeat_prompt_contribution", CONTEXT),
    guard("before_agent_run", &[], OUTCOME),
    claiming("before_agent_reply"),
    modifying(
        "before_agent_finalize",
        &[("action", Rank(&["finalize", "revise", "continue"])), ("reason", Join), ("retry", First)],
    ),
    void(AGENT_END).also(&["agent.after_execute", "session/flush"]),
    void("agent_error").also(&["agent.on_error"]),
    modifying("agent_bootstrap", &[("bootstrapFiles", Rewrite)]).also(&["agent:bootstrap"]),
    // Models
    void("model_call_started"),
    void("model_call_ended"),
    void("llm_input").also(&["model.before_request"]).modified_as(
        &[("llm/stream", Mode::Modifying)],
        &[("systemPrompt", Rewrite), ("historyMessages", Rewrite)],
    ),
    void("llm_output").also(&["model.after_response"]),
    // Messages
    void("message_received").also(&["message.received", "message:received"]).reading(MESSAGE_FIELDS),
    void("message_transcribed").also(&["message:transcribed"]),
    void("message_preprocessed").also(&["message:preprocessed"]),
    claiming("inbound_claim"),
    claiming("before_dispatch"),
    claiming("reply_dispatch"),
    guard("message_sending", &[("content", Rewrite)], CANCEL)
        .reading(&[("content", "/text"), ("to", "/peer")]),
    modifying("reply_payload_sending", &[("payload", Rewrite)])
        .until(Stop { reason_field: "reason", ..CANCEL }),
    Event { variants: &[("session/event", Mode::Void)], ..sync("before_message_write").until(BLOCK) },
    void("message_sent").also(&["message.sent", "message:sent"]).reading(MESSAGE_FIELDS),
    void("channel_pairing_requested").within(2),
    // Sessions
    void("session_start").also(&["session.start", "session/created"]),
    void("session_end").also(&["session.end", "session/disposed"]),
    void("session_patch").also(&["session:patch"]),
    void("session_auto_reset").also(&["session:auto-reset"]),
    void("before_reset"),
    void("before_compaction").also(&["session:compact:before"]),
    void("after_compaction").also(&["session:compact:after"]),
    // Slash commands
    void("before_command").also(&["command.before"]),
    void("after_command").also(&["command.after"]),
    void("command_new").also(&["command:new"]),
    void("command_reset").also(&["command:reset"]),
    void("command_stop").also(&["command:stop"]),
    // Subagents
    modifying("subagent_delivery_target", &[("origin", First)]),
    void("subagent_spawned"),
    void("subagent_progress"),
    void("subagent_ended"),
    // The host
    void("gateway_start").also(&["gateway:startup", "agent.boot"]),
    void("gateway_stop").also(&["gateway:shutdown", "agent.shutdown"]).within(5),
    void("gateway_pre_restart").also(&["gateway:pre-restart"]).within(10),
    guard("before_install", &[("findings", Append)], BLOCK),
    void("cron_reconciled"),
    void("cron_changed"),
    void(WEBHOOK),
    // Skills
    modifying(
        "skill_proposal_evaluate",
        &[("findings", Append), ("decision", Rank(&["block", "revise", "pass"]))],
    )
    .within(120),
    void("skill_proposal_changed"),
    void("skill_changed"),
];
