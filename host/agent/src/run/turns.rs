//! The loop: ask the model, run the tools that it calls, and ask again.

use std::time::Instant;

use genai::chat::{ChatOptions, ChatRequest};
use openclaw_core::ToolCall;
use openclaw_protocol::{ErrorKind, RpcError, ToolResult, to_json};
use serde_json::{Value, json};

use super::output::{FINALIZE, rewritten};
use super::prompt::Prompt;
use super::{Ending, Event, Run, field};
use crate::history::{self, Call};
use crate::models::Answer;
use crate::{Message, Role, clipped};

/// What a tool's result may put into the conversation.
const MOST_RESULT_BYTES: usize = 64 << 10;
const MOST_ERROR_BYTES: usize = 1024;
const MOST_REVISIONS: u32 = 3;
const WITHHELD: &str = "[This reply was withheld from the user.]";

impl Run {
    pub(super) async fn take_turns(&mut self, mut prompt: Prompt) -> Result<(), RpcError> {
        let mut revisions = 0;
        for _ in 0..self.agent.max_turns {
            let streams = self.may_stream().await;
            let Answer { text, calls, truncated, .. } = self.ask_within_context(&mut prompt, streams).await?;
            if calls.is_empty()
                && let Some(instruction) = self.revision(&text, revisions > 0).await?
                && revisions < MOST_REVISIONS
            {
                revisions += 1;
                self.messages
                    .extend([Message::new(Role::Assistant, text), Message::new(Role::User, instruction)]);
                continue;
            }
            // The session keeps what the user saw, so that what a guard removed cannot be read back.
            let allowed = self.guard(&text).await?;
            let kept = Message::new(Role::Assistant, allowed.as_deref().unwrap_or(WITHHELD));
            let kept = self.write(Message { tool_calls: calls.clone(), ..kept }).await?;
            self.messages.push(kept);
            self.send(&allowed.unwrap_or_default(), streams).await?;
            if calls.is_empty() {
                if truncated && self.reply.ending == Ending::Answered {
                    self.reply.ending = Ending::Truncated;
                }
                return Ok(());
            }
            for call in &calls {
                self.answer_call(call, &prompt).await?;
            }
        }
        let (turns, agent) = (self.agent.max_turns, self.caller.agent());
        Err(RpcError::new(ErrorKind::Failed, format!("the agent had no answer after {turns} turns"))
            .with_hint(format!("tell it to go on, or raise agents.{agent}.maxTurns in openclaw.yaml")))
    }

    /// Leaves out ever more of the earlier messages until the rest fit, or a long session would be unusable.
    async fn ask_within_context(&mut self, prompt: &mut Prompt, streams: bool) -> Result<Answer, RpcError> {
        loop {
            match self.ask(prompt, streams).await {
                Err(error) if error.kind() == ErrorKind::TooLarge && prompt.earlier > 0 => {
                    let mut later_half = prompt.earlier.div_ceil(2)..prompt.earlier;
                    let cut =
                        later_half.find(|at| self.messages[*at].role == Role::User).unwrap_or(prompt.earlier);
                    self.messages.drain(..cut);
                    prompt.earlier -= cut;
                }
                outcome => return outcome,
            }
        }
    }

    async fn ask(&mut self, prompt: &Prompt, streams: bool) -> Result<Answer, RpcError> {
        let (model, call_id) = (&prompt.model, uuid::Uuid::new_v4().to_string());
        let about = |mut fields: Value| {
            fields["provider"] = model.provider_name.as_str().into();
            fields["model"] = model.name.as_str().into();
            fields["callId"] = call_id.as_str().into();
            fields
        };
        let input = json!({"prompt": self.input.message, "systemPrompt": prompt.system, "historyMessages": self.messages});
        let heard = self.fire("llm_input", &about(input)).await?;
        self.fire("model_call_started", &about(json!({}))).await?;

        // A rewrite is for this request alone, and is not stored.
        let messages: Option<Vec<Message>> = field(&heard, "historyMessages");
        let system = field(&heard, "systemPrompt").unwrap_or_else(|| prompt.system.clone());
        let messages = history::for_model(messages.as_ref().unwrap_or(&self.messages));
        let mut request = ChatRequest::new(messages).with_system(system);
        request.tools = (!prompt.tools.is_empty()).then(|| prompt.tools.clone());
        let (since, mut separator) = (Instant::now(), self.separator());
        let mut on_text = |text: &str| {
            if streams {
                self.report(Event::Text(format!("{}{text}", std::mem::take(&mut separator))));
            }
        };
        let answer = self.shared.models.ask(model, request, ChatOptions::default(), &mut on_text).await;

        let outcome = if answer.is_ok() { "completed" } else { "error" };
        let ended = json!({"outcome": outcome, "durationMs": since.elapsed().as_secs_f64() * 1000.0});
        self.fire("model_call_ended", &about(ended)).await?;
        let answer = answer?;
        self.reply.usage.input = self.reply.usage.input.saturating_add(answer.usage.input);
        self.reply.usage.output = self.reply.usage.output.saturating_add(answer.usage.output);
        self.shared.meter.record(format!("agent:{}", self.caller.agent()), answer.usage).await?;
        self.fire("llm_output", &about(json!({"assistantTexts": [answer.text], "usage": answer.usage})))
            .await?;
        Ok(answer)
    }

    /// What a hook wants changed in the answer, if anything.
    async fn revision(&self, answer: &str, is_revised: bool) -> Result<Option<String>, RpcError> {
        let payload = json!({"sessionId": self.session_id, "lastAssistantMessage": answer, "stopHookActive": is_revised});
        let outcome = self.fire(FINALIZE, &payload).await?;
        if field::<String>(&outcome, "action").as_deref() != Some("revise") {
            return Ok(None);
        }
        let retry: Value = field(&outcome, "retry").unwrap_or_default();
        let instruction =
            retry["instruction"].as_str().map(str::to_owned).or_else(|| field(&outcome, "reason"));
        Ok(Some(instruction.unwrap_or_else(|| "Revise your answer.".to_owned())))
    }

    async fn answer_call(&mut self, call: &Call, prompt: &Prompt) -> Result<(), RpcError> {
        self.report(Event::ToolCall { name: call.name.clone() });
        let result = self.call_tool(call, prompt).await.unwrap_or_else(|error| ToolResult::error(&error));
        // The observers of `after_tool_call` go before the next event.
        tokio::task::yield_now().await;
        self.report_hooks("before_tool_call");
        let mut text = result.to_text();
        if result.is_error {
            self.report(Event::ToolError {
                name: call.name.clone(),
                error: clipped(text.clone(), MOST_ERROR_BYTES),
            });
            text.insert_str(0, "Error: ");
        }
        if !result.is_all_text() {
            text += "\n[The result also has parts that are not text.]";
        }
        let mut message = Message::new(Role::Tool, clipped(text, MOST_RESULT_BYTES));
        message.tool_call_id = Some(call.id.clone());
        let payload = json!({"message": message, "toolName": call.name, "toolCallId": call.id});
        let outcome = self.fire("tool_result_persist", &payload).await?;
        message.content = rewritten(&outcome, "message", "/content").unwrap_or(message.content);
        let message = self.write(message).await?;
        self.messages.push(message);
        Ok(())
    }

    async fn call_tool(&self, call: &Call, prompt: &Prompt) -> Result<ToolResult, RpcError> {
        let name = &call.name;
        if prompt.only.as_ref().is_some_and(|only| !only.contains(name)) {
            return Err(RpcError::new(
                ErrorKind::Denied,
                format!("tool `{name}` is not offered in this run"),
            ));
        }
        let arguments = match &call.arguments {
            // How some models call a tool that takes nothing.
            Value::String(text) if text.trim().is_empty() => to_json(&Value::Null)?,
            Value::String(text) => {
                let text = clipped(text.clone(), MOST_ERROR_BYTES / 2);
                let message = format!("the arguments for `{name}` are not a valid JSON object: {text}");
                return Err(RpcError::new(ErrorKind::InvalidArguments, message));
            }
            arguments => to_json(arguments)?,
        };
        self.shared
            .host
            .call_tool(ToolCall { name, arguments: &arguments, caller: &self.caller, on_progress: None })
            .await
    }
}
