//! The host's front doors: MCP, the control API and HTTP.

pub mod console;
pub mod control;
pub mod http;
mod manage;
pub mod mcp;
pub mod webhooks;
