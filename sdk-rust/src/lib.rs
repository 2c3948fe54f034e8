//! Write openclaw plugins in Rust. `docs/rust.md` is the manual.
//!
//! ```no_run
//! use openclaw_sdk::{Context, Plugin, Result, Tool};
//!
//! /// Count the words in a text.
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct CountWords {
//!     /// Any text.
//!     text: String,
//! }
//!
//! async fn count_words(args: CountWords, _: Context) -> Result<usize> {
//!     Ok(args.text.split_whitespace().count())
//! }
//!
//! Plugin::new().tool(Tool::new("count_words", count_words)).run()
//! ```

mod background;
mod command;
mod context;
mod error;
pub mod events;
mod finite;
mod handler;
mod hook;
mod host;
mod json;
mod model;
mod others;
mod panics;
mod plugin;
mod process;
mod registry;
mod route;
mod service;
mod session;
mod store;
pub mod testing;
mod tool;

use std::pin::Pin;

pub use command::Command;
pub use context::Context;
pub use error::{Error, Result};
pub use hook::Hook;
pub use host::Host;
pub use openclaw_protocol::ErrorKind;
pub use openclaw_protocol::agent::{Generate, Generated, Incoming, Said, Speaker, Usage};
pub use openclaw_protocol::messages::{CommandReply, Level, PluginInfo, RegistryEntry};
pub use openclaw_protocol::services::{Provided, Requirement};
pub use others::{Remote, ToolOutput};
pub use plugin::{Plugin, Step};
pub use route::{Request, Response, Route};
pub use serde_json::{Value, json};
pub use service::Service;
pub use store::Store;
pub use tool::{NoArgs, Tool};

#[cfg(feature = "allocator")]
#[global_allocator]
static ALLOCATOR: openclaw_protocol::Allocator = openclaw_protocol::Allocator;

/// The author's code, running.
type Work<T> = Pin<Box<dyn Future<Output = Result<T>> + Send>>;
