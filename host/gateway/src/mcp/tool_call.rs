//! What a tool call looks like in MCP, whether rmcp or the short cut carries it.

use std::sync::LazyLock;

use openclaw_core::{Host, ToolCall};
use openclaw_protocol::messages::Progress;
use openclaw_protocol::{ErrorKind, ToolResult};
use rmcp::ErrorData;
use rmcp::model::{Implementation, MetaObject, ProgressNotificationParam, ProgressToken};
use serde_json::json;

const MAX_PROGRESS_MESSAGE_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Era {
    /// A session that began with `initialize`.
    Legacy,
    /// Revision 2026-07-28, in which each request stands alone.
    Modern,
}

impl Era {
    /// Without a handshake, each result says who made it.
    pub fn result_meta(self) -> Option<&'static MetaObject> {
        static META: LazyLock<MetaObject> = LazyLock::new(|| {
            let mut meta = MetaObject::new();
            meta.insert("io.modelcontextprotocol/serverInfo".to_owned(), json!(identity()));
            meta
        });
        (self == Self::Modern).then(|| &*META)
    }
}

pub fn identity() -> Implementation {
    Implementation::new("openclaw", env!("CARGO_PKG_VERSION"))
}

/// Only an unknown tool is a protocol error. Every other failure is a result, so that the model reads it.
pub async fn call_tool(host: &Host, call: ToolCall<'_>) -> Result<ToolResult, ErrorData> {
    host.call_tool(call).await.or_else(|error| match error.kind() {
        ErrorKind::NotFound => Err(ErrorData::invalid_params(error.to_string(), None)),
        _ => Ok(ToolResult::error(&error)),
    })
}

pub fn progress_report(token: &ProgressToken, progress: Progress) -> ProgressNotificationParam {
    let mut report = ProgressNotificationParam::new(token.clone(), progress.progress);
    report.total = progress.total;
    report.message =
        progress.message.map(|text| text[..text.floor_char_boundary(MAX_PROGRESS_MESSAGE_BYTES)].to_owned());
    report
}
