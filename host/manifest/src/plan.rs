//! Everything needed to run one plugin. Two equal plans need no reload between them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::schema::Schema;
use crate::{Limits, Permissions, Pinned, PluginSpec};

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
    /// The folder that this process works on, if the plugin is granted the workspace.
    pub workspace: Option<PathBuf>,
    /// A throwaway process, which proves that the code loads.
    pub trial: bool,
    /// A debugger may attach on this loopback port, and deadlines are suspended.
    pub debug_port: Option<u16>,
    pub operator: Operator,
}

/// The operator's part in a plan's permissions, which tells why one is missing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Operator {
    /// The state folder.
    pub state: Option<PathBuf>,
    pub pinned: Pinned,
    pub revoked: Permissions,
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
            workspace: None,
            trial: false,
            debug_port: None,
            operator: Operator::default(),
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
    /// An update that merely asks for less takes nothing away.
    pub fn revokes(&self, old: &Self) -> bool {
        let mut lost = old.permissions.difference(&self.permissions);
        lost.env.extend(old.env.keys().filter(|name| !self.env.contains_key(*name)).cloned());
        let no_longer_asked = old.spec.permissions.difference(&self.spec.permissions);
        let excused = self.operator.pinned.apply(no_longer_asked.without(&self.operator.revoked));
        (self.sandboxed && !old.sandboxed) || !lost.difference(&excused).is_empty()
    }

    /// If `text`, an error from the plugin, looks like the sandbox's doing: the permission that is
    /// missing and the command that gives it.
    pub fn explain_denial(&self, text: &str) -> Option<String> {
        crate::denial::explain(self, text)
    }

    /// Fails, with the way to grant it, unless the plugin has `needed`, which `openclaw.yaml` calls `key`.
    pub fn demand(&self, key: &str, needed: &Permissions) -> Result<(), crate::Problem> {
        crate::denial::remedy(self, key, needed).map_or(Ok(()), |remedy| Err(crate::Problem::new(remedy)))
    }

    /// The config, fit to be shown.
    pub fn masked_config(&self) -> Value {
        crate::secrets::masked(&self.config, Schema::of(&self.spec), &self.secrets)
    }
}
