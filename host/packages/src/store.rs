//! The files of installed plugins.
//!
//! Each copy lies in `plugins/.store/<id>@<random>/<id>` and is never changed, so no install disturbs
//! a running process. `plugins/<id>/<version>` is a link to it. All that an id has in the store is
//! guarded by that id's [`Claim`].

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use openclaw_manifest::{Context, Install, Installed, Paths, Problem, check_id, check_version, has_manifest};
use openclaw_runtimes::Runtimes;
use walkdir::WalkDir;

use crate::{Packages, dev, handover, off_thread};

const RETRY: Duration = Duration::from_millis(50);
/// A sweep holds a claim only for a moment, which is not worth a message.
const QUIET_ATTEMPTS: u128 = 20;
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// The sole right to install or remove one id. The kernel takes it back from a process that dies.
pub struct Claim {
    pub id: String,
    _lock: File,
}

impl Claim {
    pub fn try_take(paths: &Paths, id: &str) -> Result<Option<Self>, Problem> {
        check_id(id)?;
        let path = paths.create_host()?.join(format!("package-{id}.lock"));
        let lock = File::create(&path).context(path.display())?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            other => other.context(path.display())?,
        }
        let claim = Self { id: id.to_owned(), _lock: lock };
        dev::restore(paths, &claim)?;
        handover::resume(paths, &claim)?;
        Ok(Some(claim))
    }

    /// A new, empty folder, which is swept unless the index comes to name something in it.
    pub fn new_slot(&self, paths: &Paths) -> Result<PathBuf, Problem> {
        let store = store(paths);
        let make = || {
            fs::create_dir_all(&store)?;
            tempfile::Builder::new()
                .prefix(&format!("{}@", self.id))
                .tempdir_in(&store)?
                .keep()
                .canonicalize()
        };
        make().context(format_args!("cannot make a folder in {}", store.display()))
    }
}

impl Packages<'_> {
    pub(crate) async fn claim(&self, id: &str) -> Result<Claim, Problem> {
        for attempt in 0..LONGEST_WAIT.as_millis() / RETRY.as_millis() {
            let is_lent = dev::journal(self.paths, id).exists();
            if let Some(claim) = Claim::try_take(self.paths, id)? {
                // The host is still running the folder of a `plugin dev` that was killed.
                if is_lent && let Err(problem) = self.frontend.apply(id).await {
                    self.frontend.warn(&problem);
                }
                return Ok(claim);
            }
            if attempt >= QUIET_ATTEMPTS && is_lent {
                return Err(Problem::new(format!("`openclaw plugin dev` is running `{id}`"))
                    .with_hint("end it first"));
            } else if attempt == QUIET_ATTEMPTS {
                self.frontend.progress(&format!("Waiting for another change to {id}"));
            }
            tokio::time::sleep(RETRY).await;
        }
        Err(Problem::new(format!("another change to `{id}` has not ended within an hour")))
    }

    /// Brings the files into line with the index: for `claim`, and for each id that nobody is changing.
    pub(crate) async fn sweep(&self, claim: Claim) {
        let (paths, runtimes) = (self.paths.clone(), self.runtimes.clone());
        let swept = off_thread(move || {
            tidy(&paths, &runtimes, claim)?;
            let slots = names(&store(&paths)).filter_map(|name| Some(name.split_once('@')?.0.to_owned()));
            let ids: BTreeSet<_> = slots.filter(|id| check_id(id).is_ok()).collect();
            for id in ids {
                Claim::try_take(&paths, &id)?.map_or(Ok(()), |claim| tidy(&paths, &runtimes, claim))?;
            }
            // Under the index's lock, a draft of it can only be a dead writer's.
            Installed::update(&paths, |_| {
                let mut drafts = names(&paths.plugins()).filter(|name| name.starts_with(".tmp"));
                drafts.try_for_each(|name| remove(&paths.plugins().join(name)))
            })
        });
        if let Err(problem) = swept.await {
            self.frontend.warn(&problem.about("some files are left for the next install to remove"));
        }
    }
}

fn store(paths: &Paths) -> PathBuf {
    paths.plugins().join(".store")
}

pub fn names(folder: &Path) -> impl Iterator<Item = String> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|it| it.file_name().into_string().ok())
}

fn tidy(paths: &Paths, runtimes: &Runtimes, claim: Claim) -> Result<(), Problem> {
    let (id, index) = (&claim.id, Installed::read(paths)?);
    let current = index.plugins.get(id);
    let kept: Vec<_> = std::iter::successors(current, |install| install.previous.as_deref()).collect();
    if let Some(folder) = links_folder(paths, id) {
        let is_link = |name: &String| check_version(name).is_ok() && folder.join(name).is_symlink();
        for stale in names(&folder).filter(is_link).filter(|name| kept.iter().all(|it| it.version != *name)) {
            remove(&folder.join(stale))?;
        }
        // This fails, rightly, while anything is in it.
        let _ = fs::remove_dir(&folder);
    }
    let previous = kept.get(1).filter(|previous| previous.version != kept[0].version);
    current.iter().chain(previous).try_for_each(|install| link(paths, install))?;

    for name in names(&store(paths)).filter(|name| name.starts_with(&format!("{id}@"))) {
        // By name, so that a state folder that was moved keeps its plugins' files.
        if !kept.iter().any(|install| install.folder.iter().any(|part| *part == *name)) {
            let slot = store(paths).canonicalize().context("cannot open the store")?.join(name);
            remove(&runtimes.cache_of(id, &slot.join(id)))?;
            remove(&slot)?;
        }
    }
    Ok(())
}

/// `plugins/<id>`, unless the user has put a plugin there.
fn links_folder(paths: &Paths, id: &str) -> Option<PathBuf> {
    Some(paths.plugins().join(id)).filter(|folder| !folder.is_symlink() && !has_manifest(folder))
}

/// Points `plugins/<id>/<version>` at the install's folder, in one step.
pub fn link(paths: &Paths, install: &Install) -> Result<(), Problem> {
    let Some(folder) = links_folder(paths, &install.id) else { return Ok(()) };
    let (link, draft) = (folder.join(&install.version), folder.join(".link"));
    if link.read_link().is_ok_and(|target| target == install.folder) {
        return Ok(());
    }
    remove(&draft)?;
    fs::create_dir_all(&folder)
        .and_then(|()| symlink(&install.folder, &draft))
        .and_then(|()| fs::rename(&draft, &link))
        .context(format_args!("cannot write {}", link.display()))
}

/// Waits until all in `slot` is on the disk, so that after a power cut the index names no empty files.
pub fn make_durable(slot: &Path) -> Result<(), Problem> {
    // The file system serves waits that overlap with one flush.
    const THREADS: usize = 32;
    let entries = WalkDir::new(slot).into_iter().flatten();
    let entries = entries.filter(|it| it.file_type().is_file() || it.file_type().is_dir());
    let paths: Vec<_> = entries.map(|it| it.into_path()).chain(slot.parent().map(Into::into)).collect();
    let sync = |path: &PathBuf| File::open(path).and_then(|it| it.sync_all()).context(path.display());
    std::thread::scope(|scope| {
        let shares = paths.chunks(paths.len().div_ceil(THREADS).max(1));
        let threads: Vec<_> =
            shares.map(|share| scope.spawn(move || share.iter().try_for_each(sync))).collect();
        threads
            .into_iter()
            .try_for_each(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Removes a file, link or folder if it is there. It follows no link.
pub fn remove(path: &Path) -> Result<(), Problem> {
    let removed = path.symlink_metadata().and_then(|found| {
        if !found.is_dir() {
            return fs::remove_file(path);
        }
        fs::remove_dir_all(path).or_else(|_| {
            // Some tools make their folders read-only.
            for folder in WalkDir::new(path).into_iter().flatten().filter(|it| it.file_type().is_dir()) {
                fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o700))?;
            }
            fs::remove_dir_all(path)
        })
    });
    match removed {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other.context(format_args!("cannot remove {}", path.display())),
    }
}
