//! The lock file: a set of plugins, exactly enough to install it again on another machine.

use std::path::{Path, PathBuf};

use openclaw_manifest::{
    Audit, Context, Install, Installed, Permissions, Problem, Provenance, Stored, read_versioned,
    write_versioned,
};
use openclaw_runtimes::Pins;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{InstallOptions, Packages, Proposal, Report};

const FORMAT: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct LockFile {
    /// First installed first, which settles clashes of tool names.
    pub plugins: Vec<Locked>,
}

#[derive(Serialize, Deserialize)]
pub struct Locked {
    pub id: String,
    pub version: String,
    /// Names one version. A path that begins `./` starts at the lock file's folder.
    source: String,
    /// What an update fetches, where that differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    requested: Option<String>,
    pub(crate) hash: String,
    /// What its manifest asks for.
    permissions: Permissions,
    granted: Permissions,
    revoked: Permissions,
    enabled: bool,
    #[serde(default, skip_serializing_if = "Pins::is_empty")]
    pub(crate) dependencies: Pins,
}

fn folder_of(file: &Path) -> Result<PathBuf, Problem> {
    let file = std::path::absolute(file).context(file.display())?;
    file.with_file_name("").canonicalize().context(file.display())
}

impl LockFile {
    pub fn read(file: &Path) -> Result<Self, Problem> {
        if !file.is_file() {
            return Err(Problem::new(format!("there is no lock file {}", file.display()))
                .with_hint("`openclaw plugin lock` writes one"));
        }
        let (mut lock, folder) = (read_versioned::<Self>(file, FORMAT)?, folder_of(file)?);
        for plugin in &mut lock.plugins {
            if let Some(relative) = plugin.source.strip_prefix("./") {
                plugin.source = folder.join(relative).display().to_string();
            }
        }
        Ok(lock)
    }
}

impl Packages<'_> {
    /// Writes the installed plugins to `file`, without their config or secrets. Returns how many.
    pub fn lock(&self, file: &Path) -> Result<usize, Problem> {
        let (index, stored, folder) =
            (Installed::read(self.paths)?, Stored::read(self.paths)?, folder_of(file)?);
        let mut lock = LockFile::default();
        for install in index.in_order() {
            let Install { id, version, provenance, .. } = install.clone();
            let Some(hash) = install.hash.clone() else {
                let problem = Problem::new(format!("left out {id}, which is linked and so has no hash"));
                self.frontend.warn(&problem.with_hint("install it without --link"));
                continue;
            };
            if install.source.starts_with(crate::servers::SOURCE_PREFIX) {
                let problem =
                    Problem::new(format!("left out {id}, an MCP server that was added by its command"));
                self.frontend
                    .warn(&problem.with_hint("install it from a folder whose manifest has the `mcp` key"));
                continue;
            }
            let exact = provenance.as_ref().map_or(&install.source, |it| &it.exact).clone();
            let relative =
                Path::new(&exact).strip_prefix(&folder).map(|it| format!("./{}", it.display())).ok();
            let choices = stored.plugins.get(&id).cloned().unwrap_or_default();
            lock.plugins.push(Locked {
                id,
                version,
                requested: provenance.map(|it| it.requested).filter(|requested| *requested != exact),
                source: relative.unwrap_or(exact),
                hash,
                permissions: install.consent.clone(),
                granted: choices.granted,
                revoked: choices.revoked,
                enabled: choices.enabled.unwrap_or(true),
                dependencies: self.runtimes.pins(&install.folder)?,
            });
        }
        write_versioned(&folder.join(file.file_name().unwrap_or_default()), FORMAT, &lock)?;
        // It holds no secret, and an image's build and its user are often different accounts.
        std::fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0o644))
            .context(file.display())?;
        Ok(lock.plugins.len())
    }

    /// Makes one plugin what the lock file says. One that has the right content already is not fetched.
    pub async fn sync(&self, locked: &Locked, force: bool) -> Result<Report, Problem> {
        let Locked { id, version, .. } = locked;
        let current = Installed::read(self.paths)?.plugins.remove(id);
        let is_there = current.is_some_and(|it| it.hash.as_ref() == Some(&locked.hash) && it.folder.exists());
        let mut report = Report::unchanged(id, version);
        if force || !is_there {
            let mut plugin = self.fetch_one(&locked.source, id).await?;
            if let (Some(Provenance { requested, .. }), Some(first)) =
                (&mut plugin.provenance, &locked.requested)
            {
                requested.clone_from(first);
            }
            let options = InstallOptions { force, locked: Some(locked), ..InstallOptions::default() };
            report = self.install(&plugin, options).await?;
        }
        let now = Stored::read(self.paths)?.plugins.remove(id).unwrap_or_default();
        let more = locked.granted.difference(&now.granted).union(&now.revoked.difference(&locked.revoked));
        if !more.is_empty() {
            let proposal = Proposal {
                id: id.clone(),
                version: version.clone(),
                description: String::new(),
                source: locked.source.clone(),
                updates: None,
                permissions: more,
                hooks: Default::default(),
                cautions: vec!["The lock file grants these.".to_owned()],
            };
            self.frontend.consent(&proposal).await?;
        }
        let wanted = (locked.granted.clone(), locked.revoked.clone(), locked.enabled);
        if (now.granted, now.revoked, now.enabled.unwrap_or(true)) != wanted {
            Stored::update(self.paths, |stored| {
                let choices = stored.plugin(id);
                (choices.granted, choices.revoked) = (wanted.0, wanted.1);
                choices.enabled = (!locked.enabled).then_some(false);
                Ok(())
            })?;
            let (granted, revoked) = (locked.granted.words(), locked.revoked.words());
            let audited =
                json!({"plugin": id, "granted": granted, "revoked": revoked, "enabled": locked.enabled});
            Audit::Changes.record(self.paths, "synced", audited);
            self.take_effect(id).await?;
        }
        Ok(report)
    }
}
