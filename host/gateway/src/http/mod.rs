//! The HTTP front of `serve`, as `docs/http.md` describes it.

mod access;
mod front;
mod invoke;
mod listener;
mod mcp;
mod mcp_sessions;
mod metrics;
mod plugin_route;
mod reply;
mod rpc;
mod token;
mod upload;

pub(crate) use access::{Secret, bearer, is_credential};
pub use listener::Listener;
pub(crate) use reply::{Refusal, Reply, json, only_post, text_of};
pub use token::Token;
pub(crate) use upload::Upload;
