//! npm packages that a dialect's plugins use without listing them, since its first host had them.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use openclaw_manifest::{Code, Context, Plan, Problem};
use openclaw_supervisor::PluginLog;
use serde::Deserialize;

use super::MAX_FILE_BYTES;
use crate::{Runtimes, files};

const SOURCES: [&str; 7] = ["js", "mjs", "cjs", "ts", "mts", "cts", "json"];

/// An item of `lendable` in a Node plugin's entry.
#[derive(Deserialize)]
struct Lendable {
    name: String,
    version: String,
    /// It is fetched for a plugin whose source holds one of these.
    cues: Vec<String>,
}

impl Runtimes {
    /// A link to the folder with the lent `node_modules`, if the plugin has any.
    pub(crate) fn lent_packages(&self, plan: &Plan) -> PathBuf {
        self.plugin_builds(plan).join("npm/lent")
    }

    pub(super) async fn lend_packages(&self, plan: &Plan, log: &PluginLog) -> Result<(), Problem> {
        let wanted = self.blocking(plan, |_, plan| wanted(plan)).await?;
        if wanted.is_empty() {
            return Ok(());
        }
        let packages: Vec<_> = wanted.iter().map(String::as_str).collect();
        let folder = self.npm_packages(plan, &packages, log).await?;
        let link = self.lent_packages(plan);
        if link.is_symlink() {
            fs::remove_file(&link).context(link.display())?;
        }
        symlink(folder.file_name().unwrap_or_default(), &link).context(link.display())
    }
}

fn wanted(plan: &Plan) -> Result<Vec<String>, Problem> {
    let (root, Code::Node { entry, .. }) = (&plan.spec.root, &plan.spec.code) else { return Ok(Vec::new()) };
    let mut unseen = Vec::<Lendable>::deserialize(&entry["lendable"]).unwrap_or_default();
    unseen.retain(|package| !root.join("node_modules").join(&package.name).exists());
    let mut wanted = Vec::new();
    if unseen.is_empty() {
        return Ok(wanted);
    }
    let is_source = |file: &Path| file.extension().is_some_and(|it| SOURCES.iter().any(|known| it == *known));
    let own =
        files::list(root, |folder| folder.file_name() != "node_modules" && folder.file_name() != ".git")?;
    for file in own.iter().filter(|file| file.file_type().is_file() && is_source(file.path())) {
        let Ok(content) = files::read_untrusted(file.path(), MAX_FILE_BYTES) else { continue };
        let text = String::from_utf8_lossy(&content).replace('\'', "\"");
        let seen = unseen.extract_if(.., |package| package.cues.iter().any(|cue| text.contains(cue)));
        wanted.extend(seen.map(|package| format!("{}@{}", package.name, package.version)));
    }
    Ok(wanted)
}
