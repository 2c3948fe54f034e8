//! Temp folders that do not outlast their process, even when the host is killed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// It is in use for as long as its lock is held, and the kernel lets go of a dead host's locks.
pub struct Scratch {
    outer: PathBuf,
    _lock: File,
}

impl Scratch {
    pub fn create(parent: &Path) -> io::Result<Self> {
        // Keeps a sweep away until the new folder is locked.
        let turn = File::open(parent)?;
        turn.lock_shared()?;
        let outer = tempfile::Builder::new().prefix("").tempdir_in(parent)?.keep();
        let lock = File::open(&outer)?;
        lock.lock()?;
        let scratch = Self { outer, _lock: lock };
        fs::create_dir(scratch.path())?;
        Ok(scratch)
    }

    /// One level below the locked folder, which the plugin therefore cannot touch.
    pub fn path(&self) -> PathBuf {
        self.outer.join("tmp")
    }

    /// Removes the folders in `parent` that no host holds.
    pub fn sweep(parent: &Path) -> io::Result<()> {
        let turn = File::open(parent)?;
        turn.lock()?;
        let folders = fs::read_dir(parent)?.flatten().map(|entry| entry.path());
        let stale: Vec<_> =
            folders.filter(|path| File::open(path).is_ok_and(|folder| folder.try_lock().is_ok())).collect();
        drop(turn);
        stale.iter().for_each(|folder| remove(folder));
        Ok(())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let outer = std::mem::take(&mut self.outer);
        // It may hold a great many files. Should the task never run, the next sweep has them.
        match tokio::runtime::Handle::try_current() {
            Ok(runtime) => drop(runtime.spawn_blocking(move || remove(&outer))),
            Err(_) => remove(&outer),
        }
    }
}

fn remove(folder: &Path) {
    if let Err(error) = fs::remove_dir_all(folder) {
        tracing::debug!("cannot remove {}: {error}", folder.display());
    }
}
