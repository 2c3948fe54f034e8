//! File handling for the cache, and for folders whose contents a stranger chose.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use openclaw_manifest::{Context, Problem};
use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

/// The most files and folders that are looked at in one plugin.
const MAX_ENTRIES: usize = 50_000;

/// Makes `path` for the user's eyes only, and gives it back with symbolic links resolved.
pub fn private_dir(path: &Path) -> Result<PathBuf, Problem> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.and_then(|()| path.canonicalize()).context(format_args!("cannot create {}", path.display()))
}

pub fn write_with_parents(path: &Path, content: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, content)
}

/// A reader sees all of `content` or no file.
pub fn write_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(content)?;
    draft.persist(path)?;
    Ok(())
}

/// Reads a file of at most `limit` bytes. A link could lead to the user's secrets and a FIFO could
/// stall the host, so neither is read.
pub fn read_untrusted(path: &Path, limit: u64) -> Result<Vec<u8>, Problem> {
    let read = || {
        let file = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        if metadata.len() > limit {
            return Err(io::Error::other(format!("it passes the limit of {} KiB", limit >> 10)));
        }
        let mut content = Vec::new();
        file.take(limit).read_to_end(&mut content).map(|_| content)
    };
    read().context(format_args!("cannot read {}", path.display()))
}

/// The files and links under `root` in a fixed order, leaving out the folders that `enter` refuses.
pub fn list(root: &Path, enter: impl Fn(&DirEntry) -> bool) -> Result<Vec<DirEntry>, Problem> {
    let walk = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    let wanted = walk.filter_entry(|entry| !entry.file_type().is_dir() || enter(entry));
    let entries: Result<Vec<_>, _> = wanted.take(MAX_ENTRIES + 1).collect();
    let mut entries = entries.context(format_args!("cannot list {}", root.display()))?;
    if entries.len() > MAX_ENTRIES {
        return Err(Problem::new(format!("{} holds more than {MAX_ENTRIES} files", root.display()))
            .with_hint("give the plugin a folder of its own"));
    }
    entries.retain(|entry| entry.file_type().is_file() || entry.file_type().is_symlink());
    Ok(entries)
}

/// Removes the files of `folder` that are `unused`, but for the `spared` newest: an older process of
/// the plugin may still want those.
pub fn prune(folder: &Path, spared: usize, unused: impl Fn(&Path) -> bool) {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<_> = paths.filter(|path| unused(path)).collect();
    paths.sort_by_cached_key(|path| path.metadata().and_then(|metadata| metadata.modified()).ok());
    for path in paths.iter().rev().skip(spared) {
        // What stays behind is tried again next time.
        let _ = fs::remove_file(path);
    }
}

/// A file name that stands for `parts`.
pub fn digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update(part.as_ref().len().to_le_bytes());
        hash.update(part);
    }
    hex::encode(&hash.finalize()[..12])
}
