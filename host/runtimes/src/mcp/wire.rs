//! JSON-RPC messages with their payloads left unparsed.

use std::borrow::Cow;

use openclaw_protocol::{RawValue, RpcError};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The revision without a handshake.
pub const MODERN: &str = "2026-07-28";
pub const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub const INITIALIZE: &str = "initialize";
pub const INITIALIZED: &str = "notifications/initialized";
pub const CANCELLED: &str = "notifications/cancelled";
pub const LISTEN: &str = "subscriptions/listen";
pub const TOOLS_CHANGED: &str = "notifications/tools/list_changed";

#[derive(Default, Serialize, Deserialize)]
pub struct Message<'a> {
    #[serde(borrow)]
    pub jsonrpc: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub params: Option<&'a RawValue>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub result: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<RpcError>,
}

impl<'a> Message<'a> {
    pub fn read(line: &'a [u8]) -> Option<Self> {
        serde_json::from_slice(line).ok()
    }

    pub fn answer(id: impl Into<Value>, outcome: Result<&'a RawValue, RpcError>) -> Self {
        let result = outcome.as_ref().ok().copied();
        Self { jsonrpc: "2.0".into(), id: Some(id.into()), result, error: outcome.err(), ..Self::default() }
    }

    pub fn number(&self) -> Option<u64> {
        self.id.as_ref()?.as_u64()
    }

    /// For the few messages that are looked into.
    pub fn parsed_params(&self) -> Value {
        self.params.and_then(|params| serde_json::from_str(params.get()).ok()).unwrap_or_default()
    }
}

pub fn notification(method: &str, params: impl Serialize) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

/// The id of a message too long to read, from its two ends. SDKs write it first or last.
pub fn id_from_ends(head: &[u8], tail: &[u8]) -> Option<u64> {
    const NEAR: usize = 48;
    [&head[..head.len().min(NEAR)], &tail[tail.len().saturating_sub(NEAR)..]].into_iter().find_map(|end| {
        let text = String::from_utf8_lossy(end);
        text.split_once("\"id\":")?.1.trim_start().split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    })
}
