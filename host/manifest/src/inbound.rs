//! The `http` and `webhooks` keys of `openclaw.yaml`.

use std::collections::BTreeMap;

use crate::document::Node;
use crate::{Agent, DEFAULT_AGENT, Environment, Problem, check_id};

/// The names that `serve` answers to besides its own, in lower case.
#[derive(Clone, Default, PartialEq)]
pub struct HttpSettings {
    pub allowed_hosts: Vec<String>,
    pub allowed_origins: Vec<String>,
}

#[derive(Clone, PartialEq)]
pub struct Webhook {
    /// A variable that is not set stops this webhook alone.
    pub secret: Result<String, Problem>,
    pub max_attempts: u32,
    pub max_queued: u32,
    pub run: Option<WebhookRun>,
}

/// The run of an agent that each delivery starts.
#[derive(Clone, PartialEq)]
pub struct WebhookRun {
    pub agent: String,
    pub prompt: String,
}

impl WebhookRun {
    fn read(webhook: &Node<'_>, agents: &BTreeMap<String, Agent>) -> Result<Option<Self>, Problem> {
        let (agent, prompt) = (webhook.get("agent"), webhook.get("prompt"));
        if !agent.is_set() && !prompt.is_set() {
            return Ok(None);
        }
        let name = agent.text()?.unwrap_or_else(|| DEFAULT_AGENT.to_owned());
        if name != DEFAULT_AGENT && !agents.contains_key(&name) {
            return Err(agent.problem(format!("there is no agent `{name}` under `agents`")));
        }
        Ok(Some(Self { agent: name, prompt: prompt.required_text()? }))
    }
}

impl HttpSettings {
    pub(crate) fn read(node: &Node<'_>) -> Result<Self, Problem> {
        node.only(&["allowedHosts", "allowedOrigins"])?;
        let list = |key, is_valid: fn(&str) -> bool, form: &str| -> Result<Vec<String>, Problem> {
            let name = |item: &Node<'_>| {
                let text = item.required_text()?.trim().trim_end_matches('/').to_lowercase();
                if is_valid(&text) { Ok(text) } else { Err(item.problem(format!("must be {form}"))) }
            };
            node.get(key).items()?.iter().map(name).collect()
        };
        let is_host = |text: &str| text == "*" || is_authority(text) && !text.contains(':');
        let is_origin = |text: &str| text.split_once("://").is_some_and(|(_, rest)| is_authority(rest));
        Ok(Self {
            allowed_hosts: list("allowedHosts", is_host, "a name with no port, like tools.example.com")?,
            allowed_origins: list("allowedOrigins", is_origin, "an origin, like https://tools.example.com")?,
        })
    }
}

fn is_authority(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._:[]".contains(c))
}

impl Webhook {
    pub const DEFAULT_ATTEMPTS: u32 = 15;
    const DEFAULT_QUEUED: u32 = 10_000;

    pub(crate) fn read_all(
        node: &Node<'_>,
        environment: &Environment,
        agents: &BTreeMap<String, Agent>,
    ) -> Result<BTreeMap<String, Self>, Problem> {
        let mut webhooks = BTreeMap::new();
        for (name, node) in node.entries()? {
            check_id(name).map_err(|problem| node.blame(problem))?;
            node.only(&["secret", "maxAttempts", "maxQueued", "agent", "prompt"])?;
            let secret = node.get("secret");
            secret.straight_quotes()?;
            let expanded = environment.expand(&secret.required_text()?, &mut Vec::new()).and_then(|text| {
                // A secret that was read from a file often ends in a newline.
                let text = Some(text.trim().to_owned()).filter(|text| !text.is_empty());
                text.ok_or_else(|| Problem::new("is empty"))
            });
            let webhook = Self {
                secret: expanded.map_err(|problem| secret.blame(problem)),
                max_attempts: count(&node.get("maxAttempts"), Self::DEFAULT_ATTEMPTS)?,
                max_queued: count(&node.get("maxQueued"), Self::DEFAULT_QUEUED)?,
                run: WebhookRun::read(&node, agents)?,
            };
            webhooks.insert(name.to_owned(), webhook);
        }
        Ok(webhooks)
    }
}

pub(crate) fn count(node: &Node<'_>, default: u32) -> Result<u32, Problem> {
    if !node.is_set() {
        return Ok(default);
    }
    let count = node.value.as_u64().and_then(|count| u32::try_from(count).ok()).filter(|count| *count > 0);
    count.ok_or_else(|| node.problem("must be a whole number above 0"))
}
