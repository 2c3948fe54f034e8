//! The SDKs that the binary carries.

use std::path::{Path, PathBuf};
use std::{fs, io};

use openclaw_manifest::{Context, Problem};

use crate::files;

pub struct Sdk {
    /// Ends in the hash of the files, so hosts of different versions can share a cache.
    pub folder: &'static str,
    files: &'static [(&'static str, &'static [u8])],
}

include!(concat!(env!("OUT_DIR"), "/sdks.rs"));

impl Sdk {
    /// The folder that holds the SDK, written at its first use.
    pub fn unpack(&self, cache: &Path) -> Result<PathBuf, Problem> {
        let parent = files::private_dir(&cache.join("sdk"))?;
        let folder = parent.join(self.folder);
        if !folder.is_dir() {
            let written = self.write(&parent, &folder);
            // Another host may have been quicker, which is as good.
            if !folder.is_dir() {
                written.context(format_args!("cannot unpack the SDK into {}", folder.display()))?;
            }
        }
        Ok(folder)
    }

    pub fn write_into(&self, folder: &Path) -> io::Result<()> {
        self.files
            .iter()
            .try_for_each(|(name, content)| files::write_with_parents(&folder.join(name), content))
    }

    fn write(&self, parent: &Path, folder: &Path) -> io::Result<()> {
        let draft = tempfile::tempdir_in(parent)?;
        self.write_into(draft.path())?;
        fs::rename(draft.path(), folder)
    }
}
