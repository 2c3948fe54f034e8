//! The `agents` and `models` keys of `openclaw.yaml`.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::config::tool_policy;
use crate::document::Node;
use crate::inbound::count;
use crate::limits::{duration, size};
use crate::{Environment, Problem, ToolPolicy};

/// Its policy applies to callers that name no agent.
pub const DEFAULT_AGENT: &str = "default";

#[derive(Clone, PartialEq)]
pub struct Agent {
    /// `provider/model`.
    pub model: Option<String>,
    pub system_prompt: Option<String>,
    /// On top of the global one.
    pub tools: ToolPolicy,
    /// The plugins that may hand it messages.
    pub channels: Vec<String>,
    /// Requests to the model in one run.
    pub max_turns: u32,
    pub timeout: Duration,
    /// Bytes of earlier messages that the model is sent.
    pub history_size: u64,
}

impl Default for Agent {
    fn default() -> Self {
        Self {
            model: None,
            system_prompt: None,
            tools: ToolPolicy::default(),
            channels: Vec::new(),
            max_turns: 25,
            timeout: Duration::from_secs(1800),
            history_size: 200 << 10,
        }
    }
}

impl Agent {
    pub(crate) fn read_all(node: &Node<'_>) -> Result<BTreeMap<String, Self>, Problem> {
        let mut agents: BTreeMap<String, Self> = BTreeMap::new();
        for (name, node) in node.entries()? {
            let agent = Self::read(&node)?;
            if let Some((other, _)) =
                agents.iter().find(|(_, other)| other.channels.iter().any(|it| agent.channels.contains(it)))
            {
                let problem = node.get("channels").problem(format!("shares a channel with agent `{other}`"));
                return Err(problem.with_hint("list each channel under one agent"));
            }
            agents.insert(name.to_owned(), agent);
        }
        Ok(agents)
    }

    fn read(node: &Node<'_>) -> Result<Self, Problem> {
        node.only(&["model", "systemPrompt", "tools", "channels", "maxTurns", "timeout", "historySize"])?;
        node.get("model").straight_quotes()?;
        let usual = Self::default();
        Ok(Self {
            model: node.get("model").text()?,
            system_prompt: node.get("systemPrompt").text()?,
            tools: tool_policy(&node.get("tools"))?,
            channels: node
                .get("channels")
                .items()?
                .iter()
                .map(Node::required_text)
                .collect::<Result<_, _>>()?,
            max_turns: count(&node.get("maxTurns"), usual.max_turns)?,
            timeout: duration(&node.get("timeout"))?.unwrap_or(usual.timeout),
            history_size: size(&node.get("historySize"))?.unwrap_or(usual.history_size),
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Api {
    OpenAi,
    Anthropic,
}

#[derive(Clone, PartialEq)]
pub struct Provider {
    pub api: Api,
    pub base_url: String,
    pub api_key: String,
    /// The key, and what variables put into the URL.
    pub secrets: Vec<String>,
    /// For one request, with its retries.
    pub timeout: Duration,
    pub max_attempts: u32,
}

impl Provider {
    /// What is wrong with one provider, such as a variable that is not set, stops that one alone.
    pub(crate) fn read_all(
        models: &Node<'_>,
        environment: &Environment,
    ) -> Result<BTreeMap<String, Result<Self, Problem>>, Problem> {
        models.only(&["providers"])?;
        let providers = models.get("providers").entries()?.into_iter();
        Ok(providers.map(|(name, node)| (name.to_owned(), Self::read(name, &node, environment))).collect())
    }

    fn read(name: &str, node: &Node<'_>, environment: &Environment) -> Result<Self, Problem> {
        node.only(&["api", "baseUrl", "apiKey", "timeout", "maxAttempts"])?;
        let api = match (node.get("api").text()?.as_deref(), name) {
            (Some("anthropic" | "anthropic-messages"), _) | (None, "anthropic") => Api::Anthropic,
            (Some("openai" | "openai-completions") | None, _) => Api::OpenAi,
            _ => return Err(node.get("api").problem("must be `openai` or `anthropic`")),
        };
        let mut secrets = Vec::new();
        let mut expanded = |key| -> Result<Option<String>, Problem> {
            let node = node.get(key);
            node.straight_quotes()?;
            let text = node.text()?.map(|text| environment.expand(&text, &mut secrets)).transpose();
            // A key that was read from a file often ends in a newline.
            Ok(text.map_err(|problem| node.blame(problem))?.map(|text| text.trim().to_owned()))
        };
        let base_url = match (expanded("baseUrl")?, name) {
            (Some(url), _) if url.starts_with("http://") || url.starts_with("https://") => url,
            (None, "openai") => "https://api.openai.com/v1".to_owned(),
            (None, "anthropic") => "https://api.anthropic.com/v1".to_owned(),
            _ => return Err(node.get("baseUrl").problem("must be a URL, like http://127.0.0.1:8080/v1")),
        };
        let api_key = expanded("apiKey")?.unwrap_or_default();
        if !api_key.bytes().all(|byte| byte.is_ascii_graphic()) {
            let problem = node.get("apiKey").problem("has a space or a character that no key has");
            return Err(problem.with_hint("copy the key again, with nothing around it"));
        }
        secrets.insert(0, api_key.clone());
        secrets.retain(|secret| !secret.trim().is_empty());
        Ok(Self {
            api,
            base_url,
            api_key,
            secrets,
            timeout: duration(&node.get("timeout"))?.unwrap_or(Duration::from_secs(300)),
            max_attempts: count(&node.get("maxAttempts"), 4)?,
        })
    }
}
