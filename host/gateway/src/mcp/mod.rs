//! The MCP front door, as `docs/mcp.md` describes it.
//!
//! rmcp owns the protocol, through `handler`. A plain `tools/call` takes `short_cut` past it. Neither
//! knows how frames travel; `stdio` and `client` do.

mod changes;
mod client;
mod handler;
mod handover;
mod refusal;
mod short_cut;
mod stdio;
mod tool_call;

pub use handover::Handover;
pub use stdio::serve_stdio;
