//! `host/seen.json`: the plugins last discovered, in order of arrival. Nothing else records when a
//! copied or load-path plugin came, and a newcomer must not take the tool names of those before it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    Discovered, Paths, Problem, check_id, hook_name, lock, read_versioned, versioned, write_versioned,
};

const FORMAT: u32 = 1;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Seen {
    plugins: Vec<Sighting>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Sighting {
    id: String,
    folder: String,
}

fn file(paths: &Paths) -> PathBuf {
    paths.host().join("seen.json")
}

impl Seen {
    pub fn read(paths: &Paths) -> Result<Self, Problem> {
        read_versioned(&file(paths), FORMAT)
    }

    pub fn place(&self, id: &str) -> usize {
        self.plugins.iter().position(|seen| seen.id == id).unwrap_or(usize::MAX)
    }

    /// The id of the plugin, or the name of the hook, that was last in `folder`.
    pub fn name_at(&self, folder: &Path) -> Option<String> {
        let seen = self.plugins.iter().find(|seen| seen.folder == folder.to_string_lossy());
        seen.map(|seen| hook_name(&seen.id).unwrap_or(&seen.id).to_owned()).filter(|id| check_id(id).is_ok())
    }

    /// Touches the disk only if `plugins` differ from these.
    pub fn record(&self, paths: &Paths, plugins: &[Discovered]) -> Result<(), Problem> {
        let sighting =
            |it: &Discovered| Sighting { id: it.id.clone(), folder: it.folder.to_string_lossy().into() };
        let now = Self { plugins: plugins.iter().map(sighting).collect() };
        if now == *self {
            return Ok(());
        }
        let replace = |seen: &mut Self| {
            *seen = now;
            Ok(())
        };
        let write = |seen: &Self| write_versioned(&file(paths), FORMAT, seen);
        versioned::update(lock(paths, "seen")?, || Self::read(paths), replace, write)
    }
}
