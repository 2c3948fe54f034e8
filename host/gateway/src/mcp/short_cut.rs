//! Reads and answers a plain `tools/call` without building its arguments or its result as values.
//!
//! It never refuses a frame: whatever it is unsure of is left to rmcp.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use openclaw_core::{Caller, Host, ToolCall};
use openclaw_protocol::{Json, ProgressSink, RawValue, Split, ToolResult, as_text};
use rmcp::ErrorData;
use rmcp::model::{ClientCapabilities, MetaObject, ProgressToken, ProtocolVersion, RequestId};
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::tool_call::{Era, call_tool};

pub struct PlainCall {
    pub id: RequestId,
    /// A legacy call is valid only after `initialize`, which is for the transport to know.
    pub era: Era,
    pub name: String,
    pub progress_token: Option<ProgressToken>,
    arguments: Json,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope<'a> {
    jsonrpc: &'a str,
    id: RequestId,
    method: &'a str,
    #[serde(borrow)]
    params: Object<Params<'a>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Params<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow, default = "no_arguments")]
    arguments: &'a RawValue,
    #[serde(borrow, default, rename = "_meta")]
    meta: Object<Meta<'a>>,
}

#[derive(Default, Deserialize)]
struct Meta<'a> {
    #[serde(rename = "progressToken")]
    progress_token: Option<ProgressToken>,
    #[serde(borrow, rename = "io.modelcontextprotocol/protocolVersion")]
    version: Option<&'a str>,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    capabilities: Option<Object<ClientCapabilities>>,
}

fn no_arguments<'a>() -> &'a RawValue {
    serde_json::from_str("{}").expect("that is JSON")
}

impl PlainCall {
    pub fn parse(frame: &[u8]) -> Option<Self> {
        let split = Split::new(as_text(frame)?, &[&["params"], &["arguments"]]);
        let Object(envelope): Object<Envelope> = serde_json::from_str(split.rest()).ok()?;
        let Envelope { jsonrpc: "2.0", method: "tools/call", id, params: Object(params) } = envelope else {
            return None;
        };
        let Params { name, arguments, meta: Object(meta) } = params;
        let era = match (meta.version, meta.capabilities) {
            (None, _) => Era::Legacy,
            (Some(version), Some(_)) if version == ProtocolVersion::V_2026_07_28.as_str() => Era::Modern,
            _ => return None,
        };
        let arguments = split.restore(arguments);
        arguments.get().starts_with('{').then(|| Self {
            id,
            era,
            name: name.into_owned(),
            progress_token: meta.progress_token,
            arguments: arguments.to_owned(),
        })
    }

    /// Dropping the future cancels the call.
    pub async fn run(self, host: &Host, caller: &Caller, on_progress: Option<ProgressSink>) -> Answer {
        let call = ToolCall { name: &self.name, arguments: &self.arguments, caller, on_progress };
        // As in rmcp, a panic must not leave the client waiting.
        let outcome = AssertUnwindSafe(call_tool(host, call)).catch_unwind().await;
        let panicked = |_| Err(ErrorData::internal_error("request handler panicked", None));
        Answer::new(self.id, self.era, outcome.unwrap_or_else(panicked))
    }
}

/// Serialises as the JSON-RPC response to a tool call.
#[derive(Serialize)]
pub struct Answer {
    jsonrpc: &'static str,
    pub id: RequestId,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<EraResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<ErrorData>,
}

#[derive(Serialize)]
struct EraResult {
    #[serde(rename = "resultType", skip_serializing_if = "Option::is_none")]
    result_type: Option<&'static str>,
    #[serde(flatten)]
    result: ToolResult,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    meta: Option<&'static MetaObject>,
}

impl Answer {
    pub fn new(id: RequestId, era: Era, outcome: Result<ToolResult, ErrorData>) -> Self {
        let result_type = (era == Era::Modern).then_some("complete");
        let (result, error) = match outcome {
            Ok(result) => (Some(EraResult { result_type, result, meta: era.result_meta() }), None),
            Err(error) => (None, Some(error)),
        };
        Self { jsonrpc: "2.0", id, result, error }
    }
}

/// A struct that was written as an object. On its own, serde would also read it from an array.
#[derive(Default)]
struct Object<T>(T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Fields<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Fields<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(fields))
            }
        }

        deserializer.deserialize_map(Fields(PhantomData)).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn era_of(params: &str) -> Option<Era> {
        let frame = format!(r#"{{"method":"tools/call","params":{params},"jsonrpc":"2.0","id":1}}"#);
        PlainCall::parse(frame.as_bytes()).map(|call| call.era)
    }

    #[test]
    fn what_real_clients_send_takes_the_short_cut() {
        assert_eq!(era_of(r#"{"name":"a"}"#), Some(Era::Legacy));
        let tagged = r#"{"name":"a","arguments":{"b":1},"_meta":{"progressToken":2,"app/useId":"c"}}"#;
        assert_eq!(era_of(tagged), Some(Era::Legacy));
        let modern = r#"{"name":"a","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",
            "io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}}"#;
        assert_eq!(era_of(modern), Some(Era::Modern));
    }

    /// The end-to-end comparison of the two paths relies on the first of these.
    #[test]
    fn anything_unusual_is_left_to_rmcp() {
        for params in [
            r#"{"name":"a","unknown":true}"#,
            r#"{"name":"a","arguments":null}"#,
            r#"{"name":"a","arguments":[]}"#,
            r#"{"name":"a","name":"b"}"#,
            r#"["a",{}]"#,
            r#"{"name":"a","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}"#,
        ] {
            assert_eq!(era_of(params), None, "{params}");
        }
    }
}
