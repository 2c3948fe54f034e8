//! A program to run in the sandbox, and what it needs there.

use std::ffi::OsString;
use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub path: PathBuf,
    pub args: Vec<OsString>,
    /// On top of the cleaned environment.
    pub env: Vec<(OsString, OsString)>,
    /// Folders to put at the front of `PATH`.
    pub path_first: Vec<PathBuf>,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    /// Outbound connections, and with them the host's proxy and CA settings.
    pub network: bool,
}

impl Program {
    /// The program at `path`, which may read itself and find its neighbours first.
    pub fn installed(path: PathBuf, mut read: Vec<PathBuf>) -> Self {
        read.push(path.clone());
        Self {
            path_first: path.parent().map(Into::into).into_iter().collect(),
            path,
            read,
            ..Self::default()
        }
    }

    pub fn arg(&mut self, arg: impl Into<OsString>) -> &mut Self {
        self.args.push(arg.into());
        self
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) -> &mut Self {
        self.env.push((name.into(), value.into()));
        self
    }
}
