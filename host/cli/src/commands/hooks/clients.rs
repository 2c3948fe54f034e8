//! The hook protocols of agents: what each one sends, and how it wants to be answered.

use openclaw_manifest::Problem;
use serde_json::{Map, Value, json};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Client {
    ClaudeCode,
    Cursor,
}

/// The point in the agent's work at which it calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    BeforeTool,
    AfterTool,
    Prompt,
    SessionStart,
    SessionEnd,
}

const CLAUDE_CODE: &[(&str, Moment)] = &[
    ("PreToolUse", Moment::BeforeTool),
    ("PostToolUse", Moment::AfterTool),
    ("PostToolUseFailure", Moment::AfterTool),
    ("UserPromptSubmit", Moment::Prompt),
    ("SessionStart", Moment::SessionStart),
    ("SessionEnd", Moment::SessionEnd),
];
const CURSOR: &[(&str, Moment)] = &[
    ("preToolUse", Moment::BeforeTool),
    ("postToolUse", Moment::AfterTool),
    ("postToolUseFailure", Moment::AfterTool),
    ("beforeSubmitPrompt", Moment::Prompt),
    ("sessionStart", Moment::SessionStart),
    ("sessionEnd", Moment::SessionEnd),
];
/// Cursor's events for one kind of tool. They can ask a person and cannot change the input, where
/// `preToolUse` is the other way round. Settings with both would fire each hook twice.
const CURSOR_BY_KIND: &[(&str, Moment)] = &[
    ("beforeShellExecution", Moment::BeforeTool),
    ("beforeMCPExecution", Moment::BeforeTool),
    ("afterShellExecution", Moment::AfterTool),
    ("afterMCPExecution", Moment::AfterTool),
];
const SHELL_TOOLS: [&str; 3] = ["Bash", "PowerShell", "Shell"];

/// What the hooks made of a request. The default is no opinion.
#[derive(Default)]
pub struct Verdict {
    pub denial: Option<String>,
    /// What to ask a person before going ahead.
    pub question: Option<String>,
    pub new_input: Option<Value>,
    /// Text for the model to read with the prompt.
    pub context: Option<String>,
}

impl Client {
    /// Settings that run `command` at each moment, and the file that they belong in.
    pub fn settings(self, command: &str, timeout: u64) -> (Value, &'static str) {
        let at_each = |events: &[(&str, Moment)], hook: &dyn Fn(Moment) -> Value| -> Map<String, Value> {
            events.iter().map(|(event, moment)| ((*event).to_owned(), json!([hook(*moment)]))).collect()
        };
        match self {
            Self::ClaudeCode => {
                let hook =
                    |_| json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]});
                (json!({"hooks": at_each(CLAUDE_CODE, &hook)}), "~/.claude/settings.json")
            }
            Self::Cursor => {
                let hook = |moment| {
                    let guards = matches!(moment, Moment::BeforeTool | Moment::Prompt);
                    json!({"command": command, "timeout": timeout, "failClosed": guards})
                };
                (json!({"version": 1, "hooks": at_each(CURSOR, &hook)}), "~/.cursor/hooks.json")
            }
        }
    }
}

pub struct Request {
    pub moment: Moment,
    /// The client whose event this is. Cursor also runs the hooks in Claude Code's settings, with
    /// its own events, so it need not be the one that was named.
    client: Client,
    fields: Value,
}

impl Request {
    /// `None` for an event that has no counterpart here.
    pub fn read(fields: Value) -> Result<Option<Self>, Problem> {
        let event = fields["hook_event_name"].as_str().ok_or_else(|| lacks("hook_event_name"))?;
        let tables =
            [(Client::ClaudeCode, CLAUDE_CODE), (Client::Cursor, CURSOR), (Client::Cursor, CURSOR_BY_KIND)];
        let known = tables.into_iter().find_map(|(client, events)| {
            events.iter().find(|(name, _)| *name == event).map(|(_, moment)| (client, *moment))
        });
        Ok(known.map(|(client, moment)| Self { moment, client, fields }))
    }

    fn event(&self) -> &str {
        self.fields["hook_event_name"].as_str().unwrap_or_default()
    }

    /// The first of these fields that is set.
    fn any(&self, keys: &[&str]) -> &Value {
        keys.iter().map(|key| &self.fields[key]).find(|value| !value.is_null()).unwrap_or(&Value::Null)
    }

    fn session(&self) -> &Value {
        self.any(&["session_id", "conversation_id"])
    }

    pub fn context(&self) -> Value {
        without_nulls(json!({
            "sessionKey": self.session(),
            "sessionId": self.session(),
            "workspaceDir": self.fields.get("cwd").or(self.fields.pointer("/workspace_roots/0")),
            "channelId": if self.client == Client::Cursor { "cursor" } else { "claude-code" },
        }))
    }

    /// With the fields of this moment's events.
    pub fn payload(&self) -> Result<Value, Problem> {
        Ok(without_nulls(match self.moment {
            Moment::BeforeTool | Moment::AfterTool => {
                let (name, params) = self.tool()?;
                json!({
                    "toolName": name,
                    "params": params,
                    "toolCallId": self.fields["tool_use_id"],
                    "result": self.any(&["tool_response", "tool_output", "output", "result_json"]),
                    "error": self.any(&["error", "error_message"]),
                    "durationMs": self.any(&["duration_ms", "duration"]),
                })
            }
            Moment::Prompt => {
                json!({"prompt": self.fields["prompt"].as_str().ok_or_else(|| lacks("prompt"))?, "messages": []})
            }
            Moment::SessionStart | Moment::SessionEnd => {
                json!({"sessionId": self.session(), "reason": self.any(&["reason", "source"])})
            }
        }))
    }

    fn tool(&self) -> Result<(&str, Value), Problem> {
        let (name, params) = if self.event().ends_with("ShellExecution") {
            ("Shell", without_nulls(json!({"command": self.fields["command"], "cwd": self.fields["cwd"]})))
        } else {
            let name = self.fields["tool_name"].as_str().ok_or_else(|| lacks("tool_name"))?;
            match &self.fields["tool_input"] {
                // Cursor gives an MCP tool's input as JSON in a string.
                Value::String(text) => (name, serde_json::from_str(text).unwrap_or(json!({"input": text}))),
                input => (name, input.clone()),
            }
        };
        match SHELL_TOOLS.contains(&name) {
            true if params["command"].is_string() => Ok(("exec", params)),
            true => Err(lacks("command")),
            false if params.is_object() => Ok((name, params)),
            false => Err(lacks("tool_input")),
        }
    }

    pub fn answer(&self, verdict: Verdict) -> Value {
        without_nulls(match self.client {
            Client::ClaudeCode => self.answer_claude_code(verdict),
            Client::Cursor => self.answer_cursor(verdict),
        })
    }

    fn answer_claude_code(&self, Verdict { denial, question, new_input, context }: Verdict) -> Value {
        let mut output = match (denial, question) {
            (Some(reason), _) if self.moment == Moment::Prompt => {
                return json!({"decision": "block", "reason": reason});
            }
            (Some(reason), _) => json!({"permissionDecision": "deny", "permissionDecisionReason": reason}),
            (None, Some(question)) => {
                json!({"permissionDecision": "ask", "permissionDecisionReason": question, "updatedInput": new_input})
            }
            (None, None) if new_input.is_none() && context.is_none() => return json!({}),
            // With no decision, the client's own permission rules judge the new input.
            (None, None) => json!({"updatedInput": new_input, "additionalContext": context}),
        };
        output["hookEventName"] = self.event().into();
        json!({"hookSpecificOutput": without_nulls(output)})
    }

    fn answer_cursor(&self, Verdict { denial, question, new_input, .. }: Verdict) -> Value {
        let say = |permission: &str, text: &str| json!({"permission": permission, "user_message": text, "agent_message": text});
        let can_ask = self.event() != "preToolUse";
        match (denial, question) {
            (denial, _) if self.moment == Moment::Prompt => {
                json!({"continue": denial.is_none(), "user_message": denial})
            }
            (Some(reason), _) => say("deny", &reason),
            _ if can_ask && new_input.is_some() => say(
                "deny",
                &format!("a guard changed the input, which Cursor cannot take from {}", self.event()),
            ),
            (None, Some(question)) if can_ask => say("ask", &question),
            (None, Some(question)) => {
                say("deny", &format!("a guard wants approval, which Cursor cannot ask for here: {question}"))
            }
            (None, None) if can_ask => json!({}),
            // This event has no way to abstain: Cursor refuses a call whose answer lacks a `permission`.
            (None, None) => json!({"permission": "allow", "updated_input": new_input}),
        }
    }
}

fn without_nulls(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

fn lacks(field: &str) -> Problem {
    Problem::new(format!("the hook's input has no usable `{field}`"))
        .with_hint("this command is for an agent to run; --print-config shows how")
}
