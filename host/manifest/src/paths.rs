//! Where things are kept.

use std::path::{Component, Path, PathBuf};

use crate::{Context, Problem};

/// Both folders are absolute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Paths {
    pub state: PathBuf,
    /// Holds only what can be rebuilt. It is shared by every state directory of the user.
    pub cache: PathBuf,
}

impl Paths {
    /// `$OPENCLAW_STATE_DIR` or `~/.openclaw`, and the user's cache directory.
    pub fn from_env() -> Result<Self, Problem> {
        let state = match std::env::var_os("OPENCLAW_STATE_DIR").filter(|dir| !dir.is_empty()) {
            Some(dir) => std::path::absolute(dir).context("OPENCLAW_STATE_DIR")?,
            None => Self::default_state()?,
        };
        Ok(Self { state, cache: dirs::cache_dir().ok_or_else(homeless)?.join("openclaw-host") })
    }

    pub fn default_state() -> Result<PathBuf, Problem> {
        Ok(dirs::home_dir().ok_or_else(homeless)?.join(".openclaw"))
    }

    pub fn config_file(&self) -> PathBuf {
        self.state.join("openclaw.yaml")
    }

    pub fn plugins(&self) -> PathBuf {
        self.state.join("plugins")
    }

    /// The folders of workspace hooks and of managed ones.
    pub fn hooks(&self) -> [PathBuf; 2] {
        [self.state.join("workspace/hooks"), self.state.join("hooks")]
    }

    /// Everything of the host's own; see [`Paths::create_host`].
    pub fn host(&self) -> PathBuf {
        self.state.join("host")
    }

    /// Makes [`Paths::host`], for the user's eyes only.
    pub fn create_host(&self) -> Result<PathBuf, Problem> {
        use std::os::unix::fs::DirBuilderExt;
        let host = self.host();
        let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&host);
        made.context(format_args!("cannot create {}", host.display()))?;
        Ok(host)
    }

    /// The agent's folder, unless a client names another.
    pub fn workspace(&self) -> PathBuf {
        self.state.join("workspace")
    }

    /// What no grant reaches, however wide. Those inside the state folder are named too, since each
    /// may be a link to somewhere else.
    pub fn hidden(&self) -> Vec<PathBuf> {
        let inside = [self.config_file(), self.plugins(), self.host(), self.state.join("hooks")];
        [self.state.clone(), self.cache.clone(), self.workspace().join("hooks")]
            .into_iter()
            .chain(inside)
            .collect()
    }

    /// Of the state folder, only the workspace can be granted.
    pub fn is_grantable(&self, path: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let path = real(path);
        let in_workspace = path.starts_with(real(&self.workspace()));
        !self
            .hidden()
            .iter()
            .any(|hidden| path.starts_with(real(hidden)) && !(in_workspace && *hidden == self.state))
    }

    /// What a plugin keeps; see [`crate::Plan::home`].
    pub fn plugin_home(&self, id: &str) -> PathBuf {
        self.host().join("data").join(id)
    }

    pub fn plugin_log(&self, id: &str) -> PathBuf {
        self.host().join("logs").join(format!("{id}.log"))
    }
}

/// `path` with a leading `~` replaced by the home folder.
pub(crate) fn expand_home(path: &str) -> Result<PathBuf, Problem> {
    match Path::new(path).strip_prefix("~") {
        Ok(rest) => Ok(dirs::home_dir().ok_or_else(homeless)?.join(rest)),
        Err(_) => Ok(path.into()),
    }
}

/// An absolute `path` without `.` and `..`, worked out without looking at the disk.
pub fn normalized(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(component);
        }
    }
    plain
}

fn homeless() -> Problem {
    Problem::new("there is no home folder").with_hint("set HOME")
}
