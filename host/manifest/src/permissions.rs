//! What a plugin may do beyond running its own code on its own data.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Permissions {
    /// Outbound connections.
    pub network: bool,
    pub listen: bool,
    pub read: BTreeSet<PathBuf>,
    pub write: BTreeSet<PathBuf>,
    /// Variables of the host's environment.
    pub env: BTreeSet<String>,
    pub shared_memory: bool,
    pub models: bool,
}
