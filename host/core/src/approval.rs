//! Asks a person about a tool call, when a guard wants that.

use std::time::Duration;

use async_trait::async_trait;
use openclaw_protocol::{Json, RawValue};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Caller;

const PATIENCE: Duration = Duration::from_secs(600);

#[async_trait]
pub trait Approver: Send + Sync {
    async fn approve(&self, question: Question) -> bool;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    pub tool: String,
    /// As the tool would get them, after every rewrite.
    pub arguments: Json,
    pub title: String,
    pub description: String,
}

/// `wanted` is the guard's `requireApproval`. The error says why the call may not go ahead.
pub(crate) async fn ask(
    caller: &Caller,
    tool: &str,
    arguments: &RawValue,
    wanted: &RawValue,
) -> Result<(), &'static str> {
    let approver =
        caller.approver.as_ref().ok_or("a guard wants a person's approval, and there is nobody to ask")?;
    let wanted: Value = serde_json::from_str(wanted.get()).unwrap_or_default();
    let text = |key| wanted[key].as_str().unwrap_or_default().to_owned();
    let question = Question {
        tool: tool.to_owned(),
        arguments: arguments.to_owned(),
        title: text("title"),
        description: text("description"),
    };
    let patience = wanted["timeoutMs"].as_u64().map_or(PATIENCE, Duration::from_millis).min(PATIENCE);
    match tokio::time::timeout(patience, approver.approve(question)).await {
        Ok(true) => Ok(()),
        Ok(false) => Err("the user did not approve it"),
        Err(_) => Err("nobody approved it in time"),
    }
}
