//! A plugin as its author describes it, whichever dialect the manifest is in.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use openclaw_protocol::messages::Registrations;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::document::Node;
use crate::{McpServer, Permissions, Problem};

#[derive(Clone, Debug, PartialEq)]
pub struct PluginSpec {
    /// Safe as a file name and on a command line.
    pub id: String,
    pub version: String,
    pub description: String,
    /// By language, such as `zh`.
    pub translations: BTreeMap<String, Translation>,
    /// The plugin's folder, with no symbolic link in the path.
    pub root: PathBuf,
    pub manifest: PathBuf,
    pub code: Code,
    pub config_schema: Option<Value>,
    /// What the manifest promises, which stands in until the code has been loaded.
    pub declared: Registrations,
    /// What the plugin asks for: the manifest's `permissions`, or the defaults.
    pub permissions: Permissions,
    pub activation: Activation,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Translation {
    pub name: String,
    pub description: String,
}

/// What to run. `entry` is handed to the SDK in `initialize`.
#[derive(Clone, Debug, PartialEq)]
pub enum Code {
    Python {
        entry: Value,
    },
    Node {
        main: PathBuf,
        entry: Value,
    },
    /// The Cargo package at the root.
    Rust {
        binary: Option<String>,
    },
    /// A hook that is part of the host.
    Bundled(crate::BundledHook),
    /// Any program that speaks the protocol.
    Command(Vec<String>),
    Mcp(McpServer),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activation {
    #[default]
    Startup,
    OnDemand {
        idle_stop: Option<Duration>,
    },
}

impl Activation {
    /// `startup`, `on-demand`, or `{mode: on-demand, idleStop: 5m}`.
    pub(crate) fn read(node: &Node<'_>) -> Result<Option<Self>, Problem> {
        let (mode, idle_stop) = if node.value.is_object() {
            node.only(&["mode", "idleStop"])?;
            (node.get("mode"), crate::limits::duration(&node.get("idleStop"))?)
        } else {
            (node.clone(), None)
        };
        match (mode.text()?.as_deref(), idle_stop) {
            (None, None) => Ok(None),
            (Some("startup"), None) => Ok(Some(Self::Startup)),
            (Some("on-demand") | None, _) => Ok(Some(Self::OnDemand { idle_stop })),
            _ => Err(mode
                .problem("must be `startup` or `on-demand`, and only `on-demand` takes an `idleStop`")
                .with_hint("for example, `activation: { mode: on-demand, idleStop: 5m }`")),
        }
    }
}
