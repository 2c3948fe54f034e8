//! A plugin as its author describes it, whichever dialect the manifest is in.

use std::path::PathBuf;
use std::time::Duration;

use openclaw_protocol::messages::Registrations;
use serde_json::Value;

use crate::Permissions;

#[derive(Clone, Debug, PartialEq)]
pub struct PluginSpec {
    /// Safe as a file name and on a command line.
    pub id: String,
    pub version: String,
    pub description: String,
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
    /// Any program that speaks the protocol.
    Command(Vec<String>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activation {
    #[default]
    Startup,
    OnDemand {
        idle_stop: Option<Duration>,
    },
}
