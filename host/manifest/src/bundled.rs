//! The hooks that come with the host. They are planned like file hooks; `openclaw-agent` has their code.

use std::path::PathBuf;
use std::sync::Arc;

use openclaw_protocol::messages::{HookDefinition, Registrations};
use serde_json::{Value, json};

use crate::file_hooks::{PREFIX, start_enabled};
use crate::planner::Planner;
use crate::{Activation, Code, Discovered, Origin, Paths, Permissions, PluginSpec};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BundledHook {
    SessionMemory,
    BootstrapExtraFiles,
    CommandLogger,
    BootMd,
}

impl BundledHook {
    const ALL: [Self; 4] =
        [Self::SessionMemory, Self::BootstrapExtraFiles, Self::CommandLogger, Self::BootMd];

    fn spec(self) -> PluginSpec {
        let (name, listed_event, description) = match self {
            Self::SessionMemory => {
                ("session-memory", "session.end", "Saves a session's last messages to the workspace's memory")
            }
            Self::BootstrapExtraFiles => (
                "bootstrap-extra-files",
                "agent.boot",
                "Adds files of the workspace to the system prompt, at each run's agent:bootstrap",
            ),
            Self::CommandLogger => ("command-logger", "command.after", "Logs each slash command"),
            Self::BootMd => ("boot-md", "agent.boot", "Gives the workspace's BOOT.md to the agent"),
        };
        let handler = HookDefinition {
            id: listed_event.to_owned(),
            event: if self == Self::BootstrapExtraFiles { "agent:bootstrap" } else { listed_event }
                .to_owned(),
            timeout_ms: (self == Self::BootMd).then_some(600_000),
            ..HookDefinition::default()
        };
        PluginSpec {
            id: format!("{PREFIX}{name}"),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            description: description.to_owned(),
            root: PathBuf::new(),
            manifest: PathBuf::new(),
            translations: Default::default(),
            code: Code::Bundled(self),
            config_schema: Some(
                json!({"type": "object", "additionalProperties": false, "properties": self.config_keys()}),
            ),
            declared: Registrations { hooks: vec![handler], ..Registrations::default() },
            permissions: Permissions::default(),
            activation: Activation::OnDemand { idle_stop: None },
        }
    }

    fn config_keys(self) -> Value {
        match self {
            Self::SessionMemory => json!({"messages": {"type": "integer", "minimum": 1}}),
            Self::BootstrapExtraFiles => json!({"paths": {"type": "array", "items": {"type": "string"}}}),
            Self::CommandLogger | Self::BootMd => json!({}),
        }
    }
}

/// A file hook of the same name takes a bundled one's place.
pub(crate) fn discover(paths: &Paths, planner: &Planner<'_>, others: &[Discovered]) -> Vec<Discovered> {
    let by_default = start_enabled(paths);
    let examine = |hook: BundledHook| {
        let mut spec = hook.spec();
        let id = spec.id.clone();
        if others.iter().any(|other| crate::hook_name(&other.id) == crate::hook_name(&id)) {
            return None;
        }
        // Compiling a schema would slow every command, and there is seldom anything to check.
        if !planner.config.has_entry(&id) {
            spec.config_schema = None;
        }
        let spec = Arc::new(spec);
        let enabled = planner.chosen_enabled(&id).unwrap_or(by_default && hook != BundledHook::CommandLogger);
        let plan = planner.plan(spec.clone(), &Permissions::default(), enabled).map(Arc::new);
        let (origin, folder) = (Origin::BundledHook, PathBuf::new());
        Some(Discovered { id, origin, folder, enabled, fails_open: false, spec: Some(spec), plan })
    };
    BundledHook::ALL.into_iter().filter_map(examine).collect()
}
