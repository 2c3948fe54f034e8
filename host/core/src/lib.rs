//! The embeddable plugin host: catalogue, tool calls and hooks.
//!
//! [`Host`] is the whole API. Every front door, and every plugin, calls a tool through
//! [`Host::call_tool`].

mod approval;
mod ask;
mod call_counts;
mod caller;
mod catalogue;
mod commands;
mod database;
mod guardian;
mod hooks;
mod host;
mod library;
mod methods;
mod metrics;
mod offer;
mod plugin;
mod plugins;
mod policy;
mod readiness;
mod report;
mod requests;
mod routes;
mod schema;
mod services;
mod store;
mod tool_hooks;
mod tools;
mod waits;
mod watch;
mod workspaces;

pub use approval::{Approver, Question};
pub use call_counts::CallCounts;
pub use caller::{Caller, Trace};
pub use catalogue::OfferedTool;
pub use database::Database;
pub use hooks::{Fields, HookSummary, Outcome, Step, unknown_event};
pub use host::{Host, OpenError};
pub use metrics::Series;
pub use offer::Remembered;
pub use openclaw_manifest::DEFAULT_AGENT;
pub use report::{Figures, PluginDetails, PluginSummary};
pub use requests::{Asker, Extension, probe};
pub use routes::Route;
pub use services::{ServiceConsumer, ServiceSummary};
pub use store::Store;
pub use tools::ToolCall;
pub use workspaces::Workspace;
