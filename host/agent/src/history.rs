//! The messages of a session, and how they are put to a model.

use genai::chat::{ChatMessage, ContentPart, MessageContent, ToolCall, ToolResponse};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const INTERRUPTED: &str = "This call has no recorded result. It may or may not have taken effect.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    User,
    Assistant,
    Tool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub role: Role,
    pub content: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<Call>,
    /// The call that a tool's message answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// Whatever the model wrote: an object, unless it made a mistake.
    pub arguments: Value,
}

impl Message {
    pub(crate) fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into(), tool_calls: Vec::new(), tool_call_id: None }
    }
}

/// Providers refuse a conversation with an unanswered call, a stray result, an empty message or arguments
/// that are no object. A run that was cut short, a hook or the model itself can leave any of these.
pub(crate) fn for_model(messages: &[Message]) -> Vec<ChatMessage> {
    let mut chat = Vec::new();
    for group in messages.chunk_by(|_, next| next.role == Role::Tool) {
        let (message, results) = (&group[0], &group[1..]);
        let text = Some(&message.content).filter(|text| !text.trim().is_empty());
        match message.role {
            Role::User => chat.extend(text.map(ChatMessage::user)),
            Role::Assistant if !chat.is_empty() && (text.is_some() || !message.tool_calls.is_empty()) => {
                let calls = message.tool_calls.iter().map(|call| ContentPart::ToolCall(call.for_model()));
                let parts = text.map(|text| ContentPart::Text(text.clone())).into_iter().chain(calls);
                chat.push(ChatMessage::assistant(parts.collect::<MessageContent>()));
                if !message.tool_calls.is_empty() {
                    let answers = message.tool_calls.iter().map(|call| call.answer_among(results));
                    chat.push(answers.collect::<Vec<_>>().into());
                }
            }
            Role::Assistant | Role::Tool => {}
        }
    }
    chat
}

impl Call {
    fn for_model(&self) -> ToolCall {
        ToolCall {
            call_id: self.id.clone(),
            fn_name: self.name.clone(),
            fn_arguments: self.arguments.as_object().cloned().unwrap_or_default().into(),
            thought_signatures: None,
        }
    }

    fn answer_among(&self, results: &[Message]) -> ToolResponse {
        let result = results.iter().find(|result| result.tool_call_id.as_ref() == Some(&self.id));
        ToolResponse::new(&self.id, result.map_or(INTERRUPTED, |result| &result.content))
    }
}
