//! What goes into a run and what comes out of it.

use std::sync::Arc;

use openclaw_core::{Approver, Step};
use openclaw_protocol::agent::Usage;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Input {
    pub message: String,
    pub agent: Option<String>,
    /// The session's key; `main` by default.
    pub session: Option<String>,
    /// In place of the agent's own.
    pub model: Option<String>,
    /// The session ends before the message, which starts a new one.
    pub new_session: bool,
    /// The session ends after the message, which may then be empty.
    pub end_session: bool,
    /// A slash that names no command is an error, and not a message for the model.
    pub command: bool,
    /// Where it came from, for hooks to see.
    pub channel: String,
    pub sender: String,
    pub is_group: bool,
}

impl Input {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }
}

impl Default for Input {
    fn default() -> Self {
        Self {
            message: String::new(),
            agent: None,
            session: None,
            model: None,
            new_session: false,
            end_session: false,
            command: false,
            channel: "cli".to_owned(),
            sender: "user".to_owned(),
            is_group: false,
        }
    }
}

/// Whoever follows a run while it is under way.
#[derive(Clone, Default)]
pub struct Watcher {
    pub on_event: Option<Arc<dyn Fn(Event) + Send + Sync>>,
    pub approver: Option<Arc<dyn Approver>>,
    /// Report each hook. The run then waits for observers too.
    pub trace: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Event {
    /// The next piece of the reply.
    Text(String),
    ToolCall {
        name: String,
    },
    ToolError {
        name: String,
        error: String,
    },
    /// An event was fired. The steps include the hooks of whatever it led to.
    Fired {
        event: String,
        steps: Vec<Step>,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reply {
    /// All that the guards let through.
    pub text: String,
    pub ending: Ending,
    /// The guard's, if one blocked or withheld.
    pub reason: Option<String>,
    pub run_id: String,
    pub session: String,
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    #[default]
    Answered,
    /// The model reached its limit on output.
    Truncated,
    /// A guard kept the message from the model.
    Blocked,
    /// A guard kept the answer from the user.
    Withheld,
}
