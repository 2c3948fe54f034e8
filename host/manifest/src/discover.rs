//! Finds the plugins of a state directory and settles how each is to run.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Paths, Plan, PluginSpec, Problem};

pub struct Discovery {
    pub settings: Settings,
    /// First installed first, which settles clashes of tool names. Ids are unique.
    pub plugins: Vec<Discovered>,
    /// What is amiss without stopping anything, such as config for a plugin that is not there.
    pub warnings: Vec<Problem>,
}

/// The parts of the operator's config that concern no single plugin.
#[derive(Clone, Default, PartialEq)]
pub struct Settings {
    pub tools: ToolPolicy,
    /// Each agent's own policy, on top of `tools`.
    pub agents: BTreeMap<String, ToolPolicy>,
}

/// Globs, known to be valid. Deny wins; without `allow`, everything is allowed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolPolicy {
    pub allow: Option<Vec<String>>,
    pub deny: Vec<String>,
}

#[derive(Clone, PartialEq)]
pub struct Discovered {
    /// From the index or the folder's name when the manifest cannot be read.
    pub id: String,
    pub origin: Origin,
    pub folder: PathBuf,
    pub enabled: bool,
    pub spec: Option<Arc<PluginSpec>>,
    pub plan: Result<Arc<Plan>, Problem>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Installed,
    /// Installed with `--link`.
    Linked,
    /// Put into the plugins folder by hand.
    Copied,
    /// Named in `plugins.load.paths`.
    LoadPath,
}

/// Fails only when the config as a whole cannot be read. Runs no plugin code.
pub fn discover(_paths: &Paths) -> Result<Discovery, Problem> {
    Ok(Discovery { settings: Settings::default(), plugins: Vec::new(), warnings: Vec::new() })
}
