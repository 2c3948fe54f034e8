//! The MCP front door, as `docs/mcp.md` describes it.
//!
//! rmcp owns the protocol, through `handler`. A plain `tools/call` takes `short_cut` past it. Neither
//! knows how frames travel; `stdio` and `client` do.

mod changes;
mod client;
mod handler;
mod handover;
mod library;
mod refusal;
mod short_cut;
mod stdio;
mod tool_call;

pub(crate) use changes::{List, Lists};
pub(crate) use handler::Handler;
pub use handover::Handover;
pub(crate) use refusal::{decode, id_from_start};
pub(crate) use short_cut::PlainCall;
pub use stdio::serve_stdio;
pub(crate) use tool_call::Era;
