//! What differs from one workspace to the next.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::document::Node;
use crate::{Context, Paths, Plan, Problem};

/// What a plugin may do in the workspace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    #[default]
    None,
    Read,
    Write,
}

impl Access {
    pub(crate) fn read(node: &Node<'_>) -> Result<Self, Problem> {
        match (node.value.as_str(), node.flag()) {
            (Some("read"), _) => Ok(Self::Read),
            (Some("write"), _) | (_, Ok(Some(true))) => Ok(Self::Write),
            (Some("none"), _) | (_, Ok(_)) => Ok(Self::None),
            _ => Err(node.problem("must be `read`, `write` or `none`")),
        }
    }
}

/// Stands for a workspace in file names and ids.
pub(crate) fn key(workspace: &Path) -> String {
    hex::encode(&Sha256::digest(workspace.as_os_str().as_encoded_bytes())[..12])
}

impl Paths {
    /// The real path of the folder that a client names as its workspace, or `None` for the default one.
    pub fn named_workspace(&self, folder: &Path) -> Result<Option<PathBuf>, Problem> {
        let subject = format!("the workspace {}", folder.display());
        let real = folder.canonicalize().context(&subject)?;
        if self.workspace().canonicalize().is_ok_and(|default| default == real) {
            return Ok(None);
        }
        let fault = if !real.is_dir() {
            "is not a folder"
        } else if real.to_str().is_none() {
            "has a path that is not UTF-8"
        } else if !self.is_grantable(&real) {
            "is among the host's own files"
        } else {
            return Ok(Some(real));
        };
        Err(Problem::new(format!("{subject} {fault}")).with_hint("name the folder of a project"))
    }
}

impl Plan {
    /// The same plugin for another workspace than the default one, with data of its own.
    pub fn in_workspace(&self, workspace: &Path) -> Self {
        let home = self.home.join("workspaces").join(key(workspace));
        Self { home, workspace: Some(workspace.to_owned()), ..self.clone() }
    }
}
