//! A plugin's requests for a model and for the agent.

use serde::{Deserialize, Serialize};

pub const GENERATE: &str = "models/generate";
pub const RECEIVE: &str = "channels/receive";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Generate {
    /// `provider/model`. Without one, the agent's.
    pub model: Option<String>,
    pub system: Option<String>,
    /// The conversation that leads up to `prompt`.
    pub messages: Vec<Said>,
    pub prompt: Option<String>,
    pub max_tokens: Option<u32>,
    pub temperature: Option<f64>,
    pub timeout_ms: Option<u64>,
    /// Each piece of the text is reported as progress, numbered from 1.
    pub stream: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Said {
    pub role: Speaker,
    pub content: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    System,
    User,
    Assistant,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Generated {
    pub text: String,
    pub model: String,
    /// The text ends because it reached `maxTokens`.
    pub truncated: bool,
    pub usage: Usage,
}

/// In tokens.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    pub input: u32,
    pub output: u32,
}

/// A message that has come in on a channel.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Incoming {
    /// Each has a session of its own.
    pub conversation: String,
    pub text: String,
    pub sender: Option<String>,
    #[serde(default)]
    pub is_group: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Outgoing {
    /// `None` when there is nothing to deliver.
    pub text: Option<String>,
}
