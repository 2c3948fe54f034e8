//! Everything that is read from disk before a plugin runs: its manifest, the operator's config and
//! what the CLI stored. The outcome for each plugin is a [`Plan`], or the [`Problem`] that stops it.

mod agents;
mod audit;
mod bundled;
mod config;
mod denial;
mod dialects;
mod discover;
mod document;
mod file_hooks;
mod fingerprint;
mod inbound;
mod installed;
mod limits;
mod mcp;
mod names;
mod paths;
mod permissions;
mod plan;
mod planner;
mod preview;
mod problem;
mod schema;
mod secrets;
mod seen;
mod services;
mod spec;
mod stored;
mod variables;
mod versioned;
mod workspace;
mod workspace_hooks;

pub use agents::{Agent, Api, DEFAULT_AGENT, Provider};
pub use audit::Audit;
pub use bundled::BundledHook;
pub use config::configured_registry;
pub use dialects::{find_plugins, has_manifest};
pub use discover::{
    Discovered, Discovery, HookSource, Origin, Settings, ToolPolicy, discover, discover_with,
};
pub use file_hooks::{entry_key, hook_name, shipped_events};
pub use fingerprint::fingerprint;
pub use inbound::{HttpSettings, Webhook, WebhookRun};
pub use installed::{Install, Installed, Provenance};
pub use limits::Limits;
pub use mcp::{McpServer, Registry, Runner, Transport, WORKSPACE, read_client_config, variables_in};
pub use names::{check_id, check_version, find_named, nearest, variable_name};
pub use paths::{Paths, normalized};
pub use permissions::{Permissions, Pinned};
pub use plan::{Operator, Plan};
pub use preview::{config_entry, draft_plan, plan_with};
pub use problem::{Context, Problem};
pub use secrets::plaintext_secrets;
pub use services::{check_service_name, service_range, service_version};
pub use spec::{Activation, Code, PluginSpec, Translation};
pub use stored::{Choices, Stored};
pub use variables::{Environment, escaped};
pub use versioned::{lock, read_versioned, write_versioned};
pub use workspace::Access;
pub use workspace_hooks::{switch_workspace_hook, workspace_hooks};
