//! Fetches and builds what a plugin depends on, with the language's own tools, in the sandbox.

pub mod index;
mod npm;

use std::path::{Path, PathBuf};
use std::time::Duration;

use openclaw_manifest::{Plan, Problem};
use openclaw_supervisor::PluginLog;

use crate::{Job, Program, Runtimes};

pub const USUAL_DEADLINE: Duration = Duration::from_secs(30 * 60);

/// Whether `name` is one that the host supplies, and that on npm or PyPI is somebody else's.
pub fn is_supplied(name: &str) -> bool {
    SUPPLIED.contains(&name.to_lowercase().replace(['_', '.'], "-").as_str())
}

const SUPPLIED: &[&str] = &["openclaw", "openclaw-plugin-sdk"];

impl Runtimes {
    /// Sets how long each download or build may take.
    #[must_use]
    pub fn with_deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    pub fn deadline(&self) -> Duration {
        self.deadline
    }

    /// The folder in the store that holds the installed copy which `root` is in.
    pub fn slot_of(&self, root: &Path) -> Option<PathBuf> {
        let store = self.paths.plugins().join(".store").canonicalize().ok()?;
        Some(store.join(root.strip_prefix(&store).ok()?.components().next()?))
    }

    /// For what takes the network to make again. An installed plugin has it beside its copy, so that it
    /// starts offline whatever becomes of the cache.
    pub fn plugin_builds(&self, plan: &Plan) -> PathBuf {
        self.slot_of(&plan.spec.root).map_or_else(|| self.plugin_cache(plan), |slot| slot.join(".built"))
    }

    /// Runs a tool that works in `folder`, and may change it.
    async fn run_in(
        &self,
        plan: &Plan,
        title: &str,
        mut program: Program,
        folder: &Path,
        log: &PluginLog,
    ) -> Result<Vec<u8>, Problem> {
        program.write.push(folder.to_owned());
        let job = Job { title: title.to_owned(), program, cwd: folder.to_owned(), deadline: self.deadline };
        self.run_tool(plan, job, log).await
    }
}
