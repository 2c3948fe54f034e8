//! Greets a server in its own era, and turns its lists into registrations.

use std::sync::atomic::Ordering::Relaxed;

use openclaw_protocol::messages::{Registrations, ToolDefinition, method};
use openclaw_protocol::{
    ErrorKind, Json, MAX_FRAME_BYTES, PROTOCOL_VERSIONS, RpcError, parse_params, to_json,
};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::bridge::Bridge;
use super::wire;

const NEWEST_WITH_HANDSHAKE: &str = "2025-11-25";
const MAX_PAGES: usize = 1000;
/// A server that reports changes without end is listed no more often than this.
const PAUSE_BETWEEN_LISTS: std::time::Duration = std::time::Duration::from_millis(50);

fn identity() -> Value {
    json!({"name": "openclaw", "version": env!("CARGO_PKG_VERSION")})
}

/// What each request carries in place of a handshake.
pub fn modern_meta() -> Map<String, Value> {
    let fields = [
        (wire::VERSION_KEY, json!(wire::MODERN)),
        ("io.modelcontextprotocol/clientCapabilities", json!({})),
        ("io.modelcontextprotocol/clientInfo", identity()),
    ];
    fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

impl Bridge {
    pub(super) async fn stage(&self, method: &str) -> Result<Json, RpcError> {
        match method {
            method::INITIALIZE => {
                let mut greeting = self.greet().await?;
                self.capabilities.get_or_init(|| greeting["capabilities"].take());
                to_json(&json!({"protocolVersion": PROTOCOL_VERSIONS[0]}))
            }
            method::CONFIGURE => to_json(&self.registrations().await?),
            method::ACTIVATE => {
                self.activated.notify_one();
                to_json(&())
            }
            method::DEACTIVATE => to_json(&()),
            _ => Err(RpcError::unknown_method(method)),
        }
    }

    /// The handshake goes first: older servers exit, or stay silent, at any other opening.
    async fn greet(&self) -> Result<Value, RpcError> {
        let capabilities = if self.roots.is_empty() { json!({}) } else { json!({"roots": {}}) };
        let opening = json!({
            "protocolVersion": NEWEST_WITH_HANDSHAKE, "capabilities": capabilities, "clientInfo": identity(),
        });
        let greeting = match self.ask(wire::INITIALIZE, opening).await {
            Ok(greeting) => {
                self.tell(&self.to_server, &wire::notification(wire::INITIALIZED, json!({})));
                greeting
            }
            Err(refusal) => {
                self.is_modern.store(true, Relaxed);
                self.ask("server/discover", json!({})).await.map_err(|_| refusal)?
            }
        };
        parse_params::<Map<String, Value>>(&greeting).map(Value::Object)
    }

    fn has(&self, capability: &str) -> bool {
        self.capabilities.get().is_some_and(|all| all[capability].is_object())
    }

    async fn registrations(&self) -> Result<Registrations, RpcError> {
        let (tools, resources, resource_templates, prompts) = tokio::join!(
            self.list::<ToolDefinition>("tools", "tools/list", "tools"),
            self.list("resources", "resources/list", "resources"),
            self.list("resources", "resources/templates/list", "resourceTemplates"),
            self.list("prompts", "prompts/list", "prompts"),
        );
        let timeout_ms = self.tool_timeout.map(|timeout| timeout.as_millis() as u64);
        Ok(Registrations {
            tools: tools?.into_iter().map(|tool| ToolDefinition { timeout_ms, ..tool }).collect(),
            resources: self.or_none(resources),
            resource_templates: self.or_none(resource_templates),
            prompts: self.or_none(prompts),
            ..Registrations::default()
        })
    }

    /// A server's tools are worth having without its other lists.
    fn or_none<T>(&self, list: Result<Vec<T>, RpcError>) -> Vec<T> {
        list.inspect_err(|error| self.log.note(format!("a list is left out: {error}"))).unwrap_or_default()
    }

    async fn list<T: DeserializeOwned>(
        &self,
        capability: &str,
        method: &str,
        key: &str,
    ) -> Result<Vec<T>, RpcError> {
        let (mut all, mut params, mut bytes) = (Vec::new(), json!({}), 0);
        if !self.has(capability) {
            return Ok(all);
        }
        for _ in 0..MAX_PAGES {
            let page = match self.ask(method, params).await {
                Err(error) if error.kind() == ErrorKind::UnknownMethod => return Ok(all),
                page => page?,
            };
            bytes += page.get().len();
            if bytes > MAX_FRAME_BYTES {
                return Err(RpcError::too_large(&format!("the answer to `{method}`")));
            }
            let page: Value = parse_params(&page)?;
            for item in page[key].as_array().into_iter().flatten() {
                match T::deserialize(item) {
                    Ok(item) => all.push(item),
                    Err(error) => self.log.note(format!("an item of `{method}` is left out: {error}")),
                }
            }
            match page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()) {
                Some(cursor) => params = json!({"cursor": cursor}),
                None => return Ok(all),
            }
        }
        Err(RpcError::new(ErrorKind::TooLarge, format!("`{method}` has more than {MAX_PAGES} pages")))
    }

    /// Never ends.
    pub(super) async fn follow_lists(&self) {
        self.activated.notified().await;
        let subscribe = async {
            if self.is_modern.load(Relaxed) {
                let wanted = json!({"toolsListChanged": true, "resourcesListChanged": true, "promptsListChanged": true});
                // A server whose lists never change may refuse.
                let _ = self.ask(wire::LISTEN, json!({"notifications": wanted})).await;
            }
        };
        let follow = async {
            loop {
                self.lists_changed.notified().await;
                match self.registrations().await {
                    Ok(all) => {
                        self.tell(&self.to_host, &wire::notification(method::REGISTRATIONS_CHANGED, all))
                    }
                    Err(error) => self.log.note(format!("the changed lists could not be read: {error}")),
                }
                tokio::time::sleep(PAUSE_BETWEEN_LISTS).await;
            }
        };
        tokio::join!(subscribe, follow);
    }
}
