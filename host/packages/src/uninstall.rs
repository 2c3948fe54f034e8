//! Removes a plugin, however it got here and however broken it is.

use std::fs;
use std::path::{Path, PathBuf};

use openclaw_manifest::{
    Context, Discovered, Installed, Origin, Paths, Permissions, Problem, Stored, has_manifest,
};

use crate::install::put;
use crate::store::{Claim, remove};
use crate::{Packages, belongings, off_thread};

pub struct Removal {
    /// Where its data was kept, if it has any.
    pub data: Option<PathBuf>,
    /// A folder of the user's in which the host still finds it. It is disabled instead.
    pub remains: Option<PathBuf>,
}

impl Packages<'_> {
    /// Stops `id` and removes it. Its data, config and secrets stay unless `purge` is set.
    pub async fn uninstall(&self, id: &str, purge: bool) -> Result<Removal, Problem> {
        let claim = self.claim(id).await?;
        let outcome = self.uninstall_claimed(&claim, purge).await;
        self.sweep(claim).await;
        outcome
    }

    async fn uninstall_claimed(&self, claim: &Claim, purge: bool) -> Result<Removal, Problem> {
        let (paths, id) = (self.paths, &claim.id);
        let by_name = paths.plugins().join(id);
        let mut copied = None;
        let folder = match (Installed::read(paths)?.plugins.remove(id), self.find(id)) {
            (Some(install), _) => Some(install.folder),
            (None, Ok(found)) => {
                belongings::set_owner(paths, id, &found.folder.display().to_string())?;
                copied = Some(found.folder.clone()).filter(|_| found.origin == Origin::Copied);
                Some(found.folder)
            }
            // A broken openclaw.yaml hides every plugin.
            (None, Err(_)) if openclaw_manifest::discover(paths).is_err() && has_manifest(&by_name) => {
                copied = by_name.canonicalize().ok();
                copied.clone()
            }
            (None, Err(_)) if purge && belongings::exist(paths, id)? => None,
            (None, Err(problem)) => return Err(problem),
        };
        if let Some(copied) = copied {
            self.take_out(id, &copied, &claim.new_slot(paths)?).await?;
        }
        put(paths, id, None)?;
        let remains = self.find(id).ok().map(|found| found.folder);
        self.let_go(id, remains.is_some()).await?;

        let (owned_paths, owned_id) = (paths.clone(), id.clone());
        let cache = folder.map(|folder| self.runtimes.cache_of(id, &folder));
        off_thread(move || {
            cache.map_or(Ok(()), |cache| remove(&cache))?;
            if purge { belongings::purge(&owned_paths, &owned_id) } else { Ok(()) }
        })
        .await?;
        if purge && remains.is_some() {
            self.let_go(id, true).await?;
        }
        Ok(Removal { data: Some(paths.plugin_home(id)).filter(|home| home.exists()), remains })
    }

    /// Makes way for another source's plugin. What was copied in by hand may be the only copy.
    pub(crate) async fn evict(&self, rival: &Discovered) -> Result<(), Problem> {
        let id = &rival.id;
        if rival.origin == Origin::Copied {
            let attic = belongings::new_attic(self.paths, id)?;
            self.take_out(id, &rival.folder, &attic).await?;
            self.frontend.progress(&format!("Moved {} to {}", rival.folder.display(), attic.display()));
            self.choose_enabled(id, None)?;
        }
        put(self.paths, id, None)?;
        self.frontend.apply(id).await
    }

    /// Stops a plugin that was copied in, and moves it.
    async fn take_out(&self, id: &str, folder: &Path, into: &Path) -> Result<(), Problem> {
        self.choose_enabled(id, Some(false))?;
        self.stop(id).await;
        move_entry(self.paths, folder, into)
    }

    /// Grants end with the plugin: whatever is copied in under its id next must not find them.
    async fn let_go(&self, id: &str, remains: bool) -> Result<(), Problem> {
        Stored::update(self.paths, |stored| {
            for owner in belongings::owners(self.paths, stored, id) {
                stored.plugin(&owner).granted = Permissions::default();
            }
            stored.plugin(id).enabled = remains.then_some(false);
            stored.plugins.retain(|_, choices| *choices != Default::default());
            Ok(())
        })?;
        self.stop(id).await;
        Ok(())
    }

    async fn stop(&self, id: &str) {
        if let Err(problem) = self.frontend.apply(id).await {
            self.frontend.warn(&problem.about(format_args!("the running host may not have stopped {id}")));
        }
    }
}

/// Moves the entry of the plugins folder that is, or links to, `folder`.
pub fn move_entry(paths: &Paths, folder: &Path, into: &Path) -> Result<(), Problem> {
    let entries = fs::read_dir(paths.plugins()).context(paths.plugins().display())?;
    for entry in entries.flatten().filter(|it| it.path().canonicalize().is_ok_and(|real| real == folder)) {
        let path = entry.path();
        fs::rename(&path, into.join(entry.file_name()))
            .context(format_args!("cannot move {}", path.display()))?;
    }
    Ok(())
}
