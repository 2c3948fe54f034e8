//! The commonly used events as types, for [`Hook::on`](crate::Hook::on). A field that the payload lacks
//! is empty. `docs/events.md` has the rules, and the events that [`Hook::new`](crate::Hook::new) hears
//! as JSON.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub trait Event: DeserializeOwned + Send + 'static {
    const NAME: &'static str;
    /// What its handlers return.
    type Verdict: Serialize;
}

macro_rules! events {
    ($($name:literal => $event:ident -> $verdict:ty { $($(#[$doc:meta])* $field:ident: $type:ty),* $(,)? })*) => {
        $(
            #[doc = concat!("`", $name, "`")]
            #[derive(Clone, Debug, Default, Deserialize)]
            #[serde(default, rename_all = "camelCase")]
            pub struct $event {
                $($(#[$doc])* pub $field: $type),*
            }

            impl Event for $event {
                const NAME: &'static str = $name;
                type Verdict = $verdict;
            }
        )*
    };
}

events! {
    "before_tool_call" => BeforeToolCall -> ToolVerdict {
        tool_name: String,
        params: Value,
        /// The plugin that owns the tool.
        plugin_id: Option<String>,
        tool_call_id: Option<String>,
    }
    "after_tool_call" => AfterToolCall -> () {
        tool_name: String,
        params: Value,
        plugin_id: Option<String>,
        tool_call_id: Option<String>,
        result: Value,
        error: Option<String>,
        duration_ms: Option<f64>,
    }
    "before_prompt_build" => BeforePromptBuild -> PromptChanges { prompt: String, messages: Vec<Value> }
    "before_agent_run" => BeforeAgentRun -> RunVerdict {
        prompt: String,
        messages: Vec<Value>,
        system_prompt: Option<String>,
    }
    "agent_end" => AgentEnd -> () {
        messages: Vec<Value>,
        success: bool,
        error: Option<String>,
        duration_ms: Option<f64>,
    }
    "llm_input" => LlmInput -> () {
        provider: String,
        model: String,
        prompt: String,
        system_prompt: Option<String>,
        history_messages: Vec<Value>,
    }
    "llm_output" => LlmOutput -> () {
        provider: String,
        model: String,
        assistant_texts: Vec<String>,
        usage: Option<Usage>,
    }
    "message_received" => MessageReceived -> () { from: String, content: String, metadata: Value }
    "message_sending" => MessageSending -> MessageVerdict { to: String, content: String, metadata: Value }
    "message_sent" => MessageSent -> () { to: String, content: String, success: bool, error: Option<String> }
    "session_start" => SessionStart -> () { session_id: String, session_key: Option<String> }
    "session_end" => SessionEnd -> () {
        session_id: String,
        session_key: Option<String>,
        message_count: u64,
        reason: Option<String>,
    }
    "gateway_start" => GatewayStart -> () { port: Option<u16> }
    "gateway_stop" => GatewayStop -> () { reason: Option<String> }
    "webhook" => Webhook -> () {
        name: String,
        /// The same when a delivery is repeated.
        delivery_id: Option<String>,
        headers: Value,
        body: Value,
        /// In place of `body`, if that is not UTF-8.
        body_base64: Option<String>,
    }
}

/// In tokens.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub total: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(into = "Value")]
pub enum ToolVerdict {
    /// No objection. Other guards still have their say.
    Allow,
    /// With the reason.
    Block(String),
    /// An object to lay over the params, in which `null` removes a key.
    Rewrite(Value),
}

impl From<ToolVerdict> for Value {
    fn from(verdict: ToolVerdict) -> Self {
        match verdict {
            ToolVerdict::Allow => Self::Null,
            ToolVerdict::Block(reason) => json!({"block": true, "blockReason": reason}),
            ToolVerdict::Rewrite(params) => json!({"params": params}),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(into = "Value")]
pub enum MessageVerdict {
    Allow,
    /// With the reason.
    Cancel(String),
    /// With the new text.
    Rewrite(String),
}

impl From<MessageVerdict> for Value {
    fn from(verdict: MessageVerdict) -> Self {
        match verdict {
            MessageVerdict::Allow => Self::Null,
            MessageVerdict::Cancel(reason) => json!({"cancel": true, "cancelReason": reason}),
            MessageVerdict::Rewrite(content) => json!({"content": content}),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "outcome", content = "reason", rename_all = "lowercase")]
pub enum RunVerdict {
    #[serde(rename = "pass")]
    Allow,
    /// With the reason.
    Block(String),
}

/// The default changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PromptChanges {
    /// Replaces the system prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system_prompt: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub prepend_system_context: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub append_system_context: String,
    /// Goes before the user's message.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub prepend_context: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub append_context: String,
    /// Narrows the tools that the model is offered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools_allow: Option<Vec<String>>,
}
