//! `plugins/installed.json`: what was installed, from where, and what the user agreed to.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use openclaw_protocol::messages::HookDefinition;
use serde::{Deserialize, Serialize};

use crate::{
    Paths, Permissions, PluginSpec, Problem, check_id, lock, read_versioned, versioned, write_versioned,
};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Installed {
    pub plugins: BTreeMap<String, Install>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Install {
    pub id: String,
    pub version: String,
    /// Absolute, with no symbolic link in the path.
    pub folder: PathBuf,
    pub source: String,
    /// A folder has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Provenance>,
    pub linked: bool,
    /// Of the content; a linked plugin has none.
    pub hash: Option<String>,
    /// Counts up with each new plugin. An update keeps it.
    pub order: u64,
    pub installed_at: Timestamp,
    pub consent: Permissions,
    /// The hooks that the user was shown.
    #[serde(default)]
    pub hooks: Vec<HookDefinition>,
    /// What a rollback returns to.
    pub previous: Option<Box<Install>>,
}

/// Which version of a source was installed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// What the user asked for, which an update asks for again.
    pub requested: String,
    /// Fetches this very content.
    pub exact: String,
}

impl Install {
    /// `spec`, where it now lies, with consent to all that it asks for.
    pub fn new(spec: &PluginSpec, source: impl Into<String>) -> Self {
        Self {
            id: spec.id.clone(),
            version: spec.version.clone(),
            folder: spec.root.clone(),
            source: source.into(),
            provenance: None,
            linked: false,
            hash: None,
            order: 0,
            installed_at: Timestamp::now(),
            consent: spec.permissions.clone(),
            hooks: spec.declared.hooks.clone(),
            previous: None,
        }
    }
}

impl Installed {
    pub fn file(paths: &Paths) -> PathBuf {
        paths.plugins().join("installed.json")
    }

    pub fn read(paths: &Paths) -> Result<Self, Problem> {
        let file = Self::file(paths);
        let index: Self = read_versioned(&file, FORMAT)?;
        for install in index.plugins.values() {
            check_id(&install.id).map_err(|problem| problem.about(file.display()))?;
        }
        Ok(index)
    }

    /// Blocks while another update is under way. Nothing is written if `change` fails.
    pub fn update<R>(
        paths: &Paths,
        change: impl FnOnce(&mut Self) -> Result<R, Problem>,
    ) -> Result<R, Problem> {
        let write = |index: &Self| write_versioned(&Self::file(paths), FORMAT, index);
        versioned::update(lock(paths, "installed")?, || Self::read(paths), change, write)
    }

    /// Adds `install`, setting its `order` and `previous`. Returns the install that thereby drops out
    /// of the index, whose files may go unless they are linked or still in use.
    pub fn record(&mut self, mut install: Install) -> Option<Install> {
        let next = self.plugins.values().map(|other| other.order + 1).max().unwrap_or(1);
        let mut replaced = self.plugins.remove(&install.id);
        let dropped = replaced.as_mut().and_then(|replaced| replaced.previous.take());
        install.order = replaced.as_ref().map_or(next, |replaced| replaced.order);
        install.previous = replaced.map(Box::new);
        self.plugins.insert(install.id.clone(), install);
        dropped.map(|dropped| *dropped)
    }

    /// First installed first.
    pub fn in_order(&self) -> Vec<&Install> {
        let mut installs: Vec<_> = self.plugins.values().collect();
        installs.sort_by_key(|install| install.order);
        installs
    }
}
