//! Everything needed to run one plugin. Two equal plans need no reload between them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::{Limits, Permissions, PluginSpec};

#[derive(Clone, PartialEq)]
pub struct Plan {
    pub spec: Arc<PluginSpec>,
    /// Checked, with defaults, variables and secrets filled in.
    pub config: Value,
    /// The variables that the plugin was given, by the operator's config or by a grant.
    pub env: BTreeMap<String, String>,
    /// The values in `config` and `env` that must not be shown or logged.
    pub secrets: Vec<String>,
    /// What was granted, with absolute paths.
    pub permissions: Permissions,
    pub sandboxed: bool,
    pub limits: Limits,
    /// Holds the plugin's data folder and its store. The plugin can reach only the former.
    pub home: PathBuf,
    /// A throwaway process, which proves that the code loads.
    pub trial: bool,
    /// A debugger may attach on this loopback port, and deadlines are suspended.
    pub debug_port: Option<u16>,
}

impl Plan {
    /// No config and no grants, with the default limits.
    pub fn bare(spec: Arc<PluginSpec>, home: PathBuf) -> Self {
        Self {
            spec,
            config: Value::Object(Default::default()),
            env: BTreeMap::new(),
            secrets: Vec::new(),
            permissions: Permissions::default(),
            sandboxed: true,
            limits: Limits::default(),
            home,
            trial: false,
            debug_port: None,
        }
    }

    pub fn id(&self) -> &str {
        &self.spec.id
    }

    pub fn data_dir(&self) -> PathBuf {
        self.home.join("files")
    }

    pub fn store_file(&self) -> PathBuf {
        self.home.join("store.db")
    }

    /// The same plugin as a throwaway process on the data in `scratch`.
    pub fn on_trial(&self, scratch: &Path) -> Self {
        Self { home: scratch.to_owned(), trial: true, debug_port: None, ..self.clone() }
    }

    /// `usual`, unless a debugger may be holding the plugin still.
    pub fn deadline(&self, usual: Duration) -> Duration {
        const SUSPENDED: Duration = Duration::from_secs(365 * 24 * 3600);
        if self.debug_port.is_some() { SUSPENDED } else { usual.min(SUSPENDED) }
    }

    /// Whether the operator has taken away something that `old` has, so that `old` must not go on.
    pub fn revokes(&self, old: &Self) -> bool {
        self.spec.permissions == old.spec.permissions && self.permissions != old.permissions
    }

    /// If `text`, an error from the plugin, looks like the sandbox's doing: the permission that is
    /// missing and the command that gives it.
    pub fn explain_denial(&self, _text: &str) -> Option<String> {
        None
    }
}
