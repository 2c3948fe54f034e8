//! Small JSON files that carry their format's version and survive a crash at any moment.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Context, Paths, Problem};

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
}

/// Reads what [`write_versioned`] wrote. A file that is not there gives the default.
pub fn read_versioned<T: DeserializeOwned + Default>(file: &Path, version: u32) -> Result<T, Problem> {
    let bytes = match std::fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(T::default()),
        other => other.context(format_args!("cannot read {}", file.display()))?,
    };
    // The parser's own message may quote a value, and that may be a secret.
    let damaged = |error: serde_json::Error| {
        Problem::new(format!(
            "{} is damaged at line {}, column {}",
            file.display(),
            error.line(),
            error.column()
        ))
        .with_hint("repair it, restore it from a backup, or move it away to start afresh")
    };
    let found = serde_json::from_slice::<Header>(&bytes).map_err(damaged)?.version;
    if found > version {
        let message =
            format!("{} has format {found}, and this openclaw reads up to {version}", file.display());
        return Err(Problem::new(message).with_hint("a newer openclaw wrote it; upgrade this one"));
    }
    serde_json::from_slice(&bytes).map_err(damaged)
}

/// Replaces `file`, atomically and durably, with `version` and the fields of the struct `content`.
/// Only the user can read it. To change a file, hold a [`lock`] from before reading it.
pub fn write_versioned<T: Serialize>(file: &Path, version: u32, content: &T) -> Result<(), Problem> {
    #[derive(Serialize)]
    struct Whole<'a, T> {
        version: u32,
        #[serde(flatten)]
        content: &'a T,
    }
    let write = || -> io::Result<()> {
        let folder = file.parent().unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all((serde_json::to_string_pretty(&Whole { version, content })? + "\n").as_bytes())?;
        draft.as_file().sync_all()?;
        draft.persist(file)?;
        File::open(folder)?.sync_all()
    };
    write().context(format_args!("cannot write {}", file.display()))
}

/// Blocks until it holds `host/<name>.lock`, which lasts until the file is dropped.
pub fn lock(paths: &Paths, name: &str) -> Result<File, Problem> {
    let path = paths.create_host()?.join(format!("{name}.lock"));
    let file = File::options().create(true).append(true).open(&path);
    file.and_then(|file| file.lock().map(|()| file)).context(format_args!("cannot lock {}", path.display()))
}

/// One read, change and write under a lock. Nothing is written if a step fails or nothing changes.
pub(crate) fn update<T: Clone + PartialEq, R>(
    _lock: File,
    read: impl FnOnce() -> Result<T, Problem>,
    change: impl FnOnce(&mut T) -> Result<R, Problem>,
    write: impl FnOnce(&T) -> Result<(), Problem>,
) -> Result<R, Problem> {
    let before = read()?;
    let mut after = before.clone();
    let outcome = change(&mut after)?;
    if after != before {
        write(&after)?;
    }
    Ok(outcome)
}
