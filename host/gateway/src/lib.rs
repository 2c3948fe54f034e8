//! The host's front doors: MCP, the control API and HTTP.

pub mod control;
pub mod http;
pub mod mcp;
pub mod webhooks;
