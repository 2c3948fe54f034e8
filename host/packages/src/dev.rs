//! Lends an id to a folder that is being edited, and gives it back.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use openclaw_manifest::{
    Context, Install, Installed, Paths, Problem, Stored, read_versioned, write_versioned,
};
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use crate::copy::{is_clutter, own_files};
use crate::install::{Tenancy, put};
use crate::proof::Candidate;
use crate::store::{Claim, remove};
use crate::{Fetched, Packages, Report, belongings};

const FORMAT: u32 = 1;
/// Editors and compilers write in several steps.
const QUIET: Duration = Duration::from_millis(100);

/// Written before the index changes, so that whoever next claims the id can undo a killed session.
#[derive(Default, Serialize, Deserialize)]
struct Journal {
    before: Option<Install>,
}

pub fn journal(paths: &Paths, id: &str) -> PathBuf {
    paths.host().join("dev").join(format!("{id}.json"))
}

pub fn restore(paths: &Paths, claim: &Claim) -> Result<(), Problem> {
    let file = journal(paths, &claim.id);
    if file.exists() {
        put(paths, &claim.id, read_versioned::<Journal>(&file, FORMAT)?.before)?;
    }
    remove(&file)
}

pub struct DevSession {
    claim: Claim,
    pub report: Report,
}

impl Packages<'_> {
    /// Links `plugin` until [`Packages::end_dev`]. The caller has the host load it.
    pub async fn begin_dev(&self, plugin: &Fetched) -> Result<DevSession, Problem> {
        let claim = self.claim(&plugin.spec.id).await?;
        match self.lend(&claim, plugin).await {
            Ok(report) => Ok(DevSession { claim, report }),
            Err(problem) => {
                self.sweep(claim).await;
                Err(problem)
            }
        }
    }

    pub async fn end_dev(&self, session: DevSession) -> Result<(), Problem> {
        restore(self.paths, &session.claim)?;
        let applied = self.frontend.apply(&session.claim.id).await;
        self.sweep(session.claim).await;
        applied
    }

    async fn lend(&self, claim: &Claim, plugin: &Fetched) -> Result<Report, Problem> {
        let (paths, id, Fetched { spec, source, .. }) = (self.paths, &claim.id, plugin);
        let tenancy = Tenancy::of(paths, spec)?;
        let is_owner = tenancy.owner.as_ref() == Some(source);
        let borrows = !is_owner && (tenancy.holder.is_some() || belongings::exist(paths, id)?);
        let caution =
            format!("It uses the data, secrets and grants of the {id} from {}.", tenancy.owner_name());
        let candidate = Candidate {
            spec: Arc::new(spec.clone()),
            source,
            stored: if borrows { Stored::default() } else { Stored::read(paths)? },
            agreed: tenancy.install.as_ref().filter(|_| is_owner),
            must_run: false,
            always_ask: false,
            cautions: borrows.then_some(caution).into_iter().collect(),
            scratch: &claim.new_slot(paths)?,
        };
        let proof = self.prove(candidate).await?;
        if !borrows {
            belongings::set_owner(paths, id, source)?;
        }
        let last = Installed::read(paths)?.in_order().last().map_or(0, |install| install.order);
        let order = tenancy.install.as_ref().map_or(last + 1, |install| install.order);
        write_versioned(&journal(paths, id), FORMAT, &Journal { before: tenancy.install })?;
        let hooks = proof.registrations.hooks;
        put(paths, id, Some(Install { linked: true, order, hooks, ..Install::new(spec, source) }))?;
        let (needs, unset) = if borrows { Default::default() } else { (proof.needs, proof.unset) };
        Ok(Report {
            id: id.clone(),
            version: spec.version.clone(),
            updated: None,
            changed: true,
            needs,
            unset,
        })
    }
}

/// Tells when a plugin's own files have been saved.
pub struct Edits {
    root: PathBuf,
    watcher: RecommendedWatcher,
    touched: Arc<Notify>,
}

impl Edits {
    pub fn watch(root: &Path, paths: &Paths) -> Result<Self, Problem> {
        let touched = Arc::new(Notify::new());
        // The state folder may be in the plugin's, and the log in it is written by every reload.
        let state = paths.state.canonicalize().ok().filter(|state| state.starts_with(root));
        let touch = touched.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            let counts = |path: &PathBuf| is_source(path) && !state.iter().any(|it| path.starts_with(it));
            if event.is_ok_and(|event| !event.kind.is_access() && event.paths.iter().any(counts)) {
                touch.notify_one();
            }
        });
        let mut edits =
            Self { root: root.to_owned(), watcher: watcher.context("cannot watch files")?, touched };
        edits.watch_folders()?;
        Ok(edits)
    }

    pub async fn next(&mut self) -> Result<(), Problem> {
        self.touched.notified().await;
        while tokio::time::timeout(QUIET, self.touched.notified()).await.is_ok() {}
        self.watch_folders()
    }

    /// One at a time, since `node_modules` and `target` would use up the kernel's watches.
    fn watch_folders(&mut self) -> Result<(), Problem> {
        for folder in own_files(&self.root).filter(|entry| entry.file_type().is_dir()) {
            let watched = self.watcher.watch(folder.path(), RecursiveMode::NonRecursive);
            if folder.path().exists() {
                watched.context(format_args!("cannot watch {}", folder.path().display()))?;
            }
        }
        Ok(())
    }
}

/// Editors keep swap files and backups beside the file.
fn is_source(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_editors = name.starts_with(['.', '#']) || name.ends_with('~');
    (name == ".env" || !is_editors) && !is_clutter(path)
}
