//! What leaves a run: text for the user, messages for the session, and reports for the watcher.

use openclaw_core::Outcome;
use openclaw_protocol::{RpcError, to_json};
use serde_json::{Value, json};

use super::{Ending, Event, Run, field};
use crate::Message;

const SENDING: &str = "message_sending";
const PAYLOAD_SENDING: &str = "reply_payload_sending";
pub(super) const FINALIZE: &str = "before_agent_finalize";

impl Run {
    /// Whether the model's text may be shown as it comes, since no hook could change or cancel it.
    pub(super) async fn may_stream(&self) -> bool {
        self.watcher.on_event.is_some()
            && !self.shared.host.is_intercepted(&[SENDING, PAYLOAD_SENDING, FINALIZE]).await
    }

    /// Guards and sends a text that is not the model's.
    pub(super) async fn say(&mut self, text: &str) -> Result<(), RpcError> {
        match self.guard(text).await? {
            Some(text) => self.send(&text, false).await,
            None => Ok(()),
        }
    }

    /// The text as the hooks leave it. `None` if one cancels it. The guards have the last word.
    pub(super) async fn guard(&mut self, text: &str) -> Result<Option<String>, RpcError> {
        if text.is_empty() {
            return Ok(Some(String::new()));
        }
        let shaping = json!({"payload": {"text": text}, "kind": "final", "channel": self.input.channel});
        let mut outcome = self.fire(PAYLOAD_SENDING, &shaping).await?;
        let mut text = rewritten(&outcome, "payload", "/text").unwrap_or_else(|| text.to_owned());
        if !outcome.stopped {
            outcome = self.fire(SENDING, &json!({"to": self.input.sender, "content": text})).await?;
            text = rewritten(&outcome, "content", "").unwrap_or(text);
        }
        self.reply.ending = if outcome.stopped { Ending::Withheld } else { Ending::Answered };
        self.reply.reason = outcome.reason;
        Ok((!outcome.stopped).then_some(text))
    }

    pub(super) async fn send(&mut self, text: &str, was_streamed: bool) -> Result<(), RpcError> {
        if text.is_empty() {
            return Ok(());
        }
        let separated = format!("{}{text}", self.separator());
        self.reply.text += &separated;
        if !was_streamed {
            self.report(Event::Text(separated));
        }
        let sent = json!({"to": self.input.sender, "content": text, "success": true});
        self.fire("message_sent", &sent).await.map(drop)
    }

    /// What goes before the next message of the reply.
    pub(super) fn separator(&self) -> &'static str {
        if self.reply.text.is_empty() { "" } else { "\n\n" }
    }

    /// Stores a message and returns it for the model. Hooks may change its text, and nothing else.
    pub(super) async fn write(&self, mut message: Message) -> Result<Message, RpcError> {
        let outcome = self.fire("before_message_write", &json!({"message": message})).await?;
        message.content = rewritten(&outcome, "message", "/content").unwrap_or(message.content);
        if !outcome.stopped {
            self.shared.sessions.append(&self.session_id, &message).await?;
        }
        Ok(message)
    }

    pub(super) fn report(&self, event: Event) {
        if let Some(on_event) = &self.watcher.on_event {
            on_event(event);
        }
    }

    pub(super) fn report_hooks(&self, event: &str) {
        let Some(trace) = &self.caller.trace else { return };
        let mut steps = trace.take();
        // One handler's rewrite may hold what the next goes on to remove.
        for step in steps.iter_mut().filter(|step| [SENDING, PAYLOAD_SENDING].contains(&&*step.event)) {
            for (_, text) in
                step.result.iter_mut().filter(|(name, _)| ["content", "payload"].contains(&&***name))
            {
                *text = to_json("(rewritten)").expect("a string is JSON");
            }
        }
        self.report(Event::Fired { event: event.to_owned(), steps });
    }
}

/// The text at `pointer` in a field of the result: a string, or upstream's list of text blocks. A rewrite
/// to anything else leaves no text, since the hook did not want the old one.
pub(super) fn rewritten(outcome: &Outcome, name: &str, pointer: &str) -> Option<String> {
    Some(match field::<Value>(outcome, name)?.pointer(pointer) {
        Some(Value::String(text)) => text.clone(),
        Some(Value::Array(blocks)) => {
            blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
        }
        _ => String::new(),
    })
}
