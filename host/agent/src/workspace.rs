//! The agent's own files. A plugin may be able to write there, so no link is followed out of the folder.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Those that are in the system prompt whenever they exist.
const BOOTSTRAP_FILES: [&str; 6] =
    ["AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "TOOLS.md", "MEMORY.md"];
const MOST_BYTES: u64 = 64 << 10;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct BootstrapFile {
    pub name: String,
    pub path: String,
    pub content: String,
    pub missing: bool,
}

pub(crate) fn bootstrap_files(workspace: &Path) -> Vec<BootstrapFile> {
    BOOTSTRAP_FILES.iter().filter_map(|name| read(workspace, Path::new(name))).collect()
}

/// The start of a file. `None` if it is not there, or, with a warning, if it cannot be used.
pub(crate) fn read(workspace: &Path, name: &Path) -> Option<BootstrapFile> {
    let read = inside(workspace, name).and_then(|path| {
        if !path.is_file() {
            return Err(io::Error::other("it is not a plain file"));
        }
        let mut bytes = Vec::new();
        File::open(&path)?.take(MOST_BYTES).read_to_end(&mut bytes)?;
        let content = String::from_utf8_lossy(&bytes).into_owned();
        let (name, path) = (name.display().to_string(), path.display().to_string());
        Ok(BootstrapFile { name, path, content, missing: false })
    });
    if let Some(error) = read.as_ref().err().filter(|error| error.kind() != io::ErrorKind::NotFound) {
        tracing::warn!("{} is left out: {error}", workspace.join(name).display());
    }
    read.ok()
}

pub(crate) fn inside(workspace: &Path, name: &Path) -> io::Result<PathBuf> {
    let path = workspace.join(name).canonicalize()?;
    if path.starts_with(workspace.canonicalize()?) {
        Ok(path)
    } else {
        Err(io::Error::other("it leads out of the workspace"))
    }
}
