//! Fetches and builds what a plugin depends on, with the language's own tools, in the sandbox.

mod entry_packages;
pub mod index;
mod lent;
mod node;
mod npm;
mod pip;
mod requirements;
pub mod workspace;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use openclaw_manifest::{Code, Context, McpServer, Plan, PluginSpec, Problem, Transport};
use openclaw_supervisor::PluginLog;
use serde_json::Value;

use self::workspace::Workspace;
use crate::{Job, Program, Runtimes, files};

pub const USUAL_DEADLINE: Duration = Duration::from_secs(30 * 60);
const MAX_FILE_BYTES: u64 = 64 << 20;

/// The host supplies these. On npm and PyPI they are, or could become, somebody else's.
const SUPPLIED: &[&str] = &["openclaw", "openclaw-plugin-sdk"];

/// The versions that an install chose where the plugin left the choice open: a lock file's text by its name.
pub type Pins = BTreeMap<String, String>;
const PIN_FILES: [&str; 2] = [node::LOCK, pip::PINS];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    Node,
    Rust,
}

impl Language {
    pub fn of(spec: &PluginSpec) -> Option<Self> {
        let words = match &spec.code {
            Code::Python { .. } => return Some(Self::Python),
            Code::Node { .. } => return Some(Self::Node),
            Code::Rust { .. } => return Some(Self::Rust),
            Code::Command(words) | Code::Mcp(McpServer { transport: Transport::Stdio(words), .. }) => words,
            Code::Mcp(_) | Code::Bundled(_) => return None,
        };
        match words.first()?.as_str() {
            "python" | "python3" => Some(Self::Python),
            "node" => Some(Self::Node),
            _ => None,
        }
    }

    fn project_file(self) -> &'static str {
        match self {
            Self::Python => "pyproject.toml",
            Self::Node => "package.json",
            Self::Rust => "Cargo.toml",
        }
    }
}

/// A package's name as PyPI compares it.
fn normal(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

pub fn is_supplied(name: &str) -> bool {
    SUPPLIED.contains(&normal(name).as_str())
}

/// Empty for a file that is not there.
fn read_text(file: &Path) -> Result<String, Problem> {
    if file.symlink_metadata().is_err() {
        return Ok(String::new());
    }
    let text = String::from_utf8(files::read_untrusted(file, MAX_FILE_BYTES)?).context(file.display());
    Ok(text
        .map_err(|problem| problem.with_hint("save it as UTF-8"))?
        .trim_start_matches('\u{feff}')
        .to_owned())
}

/// A JSON, YAML or TOML file. Null if it is not there.
fn read_data(file: &Path) -> Result<Value, Problem> {
    let text = read_text(file)?;
    match file.extension().and_then(|it| it.to_str()) {
        _ if text.is_empty() => Ok(Value::Null),
        Some("json") => json5::from_str(&text).context(file.display()),
        Some("yaml") => serde_saphyr::from_str(&text).context(file.display()),
        _ => toml::from_str(&text).context(file.display()),
    }
}

impl Runtimes {
    /// Sets how long each download or build may take.
    #[must_use]
    pub fn with_deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    pub fn deadline(&self) -> Duration {
        self.deadline
    }

    /// Installs the plugin's Python or Node dependencies, and builds its entry if that is missing. Only an
    /// install does this: no start waits on an index, or changes a folder of the user's.
    pub async fn install_dependencies(&self, plan: &Plan, log: &PluginLog) -> Result<(), Problem> {
        match Language::of(&plan.spec) {
            Some(Language::Python) => self.python_dependencies(plan, log).await,
            Some(Language::Node) => {
                self.node_dependencies(plan, log).await?;
                self.fetch_entry_packages(plan, log).await
            }
            Some(Language::Rust) | None => Ok(()),
        }
    }

    /// The folder in the store that holds the installed copy which `root` is in.
    pub fn slot_of(&self, root: &Path) -> Option<PathBuf> {
        let store = self.paths.plugins().join(".store").canonicalize().ok()?;
        Some(store.join(root.strip_prefix(&store).ok()?.components().next()?))
    }

    /// For what takes the network to make again. An installed plugin has it beside its copy, so that it
    /// starts offline whatever becomes of the cache.
    pub fn plugin_builds(&self, plan: &Plan) -> PathBuf {
        self.builds_of(&plan.spec.root).unwrap_or_else(|| self.plugin_cache(plan))
    }

    fn builds_of(&self, root: &Path) -> Option<PathBuf> {
        self.slot_of(root).map(|slot| slot.join(".built"))
    }

    /// What was chosen for the installed copy at `root`.
    pub fn pins(&self, root: &Path) -> Result<Pins, Problem> {
        let Some(builds) = self.builds_of(root) else { return Ok(Pins::new()) };
        let found = PIN_FILES.into_iter().filter(|name| builds.join(name).exists());
        found.map(|name| Ok((name.to_owned(), read_text(&builds.join(name))?))).collect()
    }

    /// Has the install of the copy at `root` choose as an earlier one did.
    pub fn pin(&self, root: &Path, pins: &Pins) -> Result<(), Problem> {
        let Some(builds) = self.builds_of(root) else { return Ok(()) };
        for (name, text) in pins.iter().filter(|(name, _)| PIN_FILES.contains(&name.as_str())) {
            fs::write(files::private_dir(&builds)?.join(name), text).context(name)?;
        }
        Ok(())
    }

    /// The workspace that the plugin is in. It blocks.
    pub(crate) fn workspace(&self, plan: &Plan, language: Language) -> Option<Workspace> {
        let root = &plan.spec.root;
        let state = self.paths.state.canonicalize().unwrap_or_else(|_| self.paths.state.clone());
        let top = if root.starts_with(state) { root.clone() } else { "/".into() };
        Workspace::of(root, language, &self.slot_of(root).unwrap_or(top))
    }

    /// The plugin's folder, or the root of its workspace. It blocks.
    pub(crate) fn project(&self, plan: &Plan, language: Language) -> PathBuf {
        self.workspace(plan, language).map_or_else(|| plan.spec.root.clone(), |workspace| workspace.root)
    }

    /// The code that the plugin shares with its workspace. It blocks.
    pub(crate) fn shared_code(&self, plan: &Plan, language: Language) -> Vec<PathBuf> {
        match self.workspace(plan, language) {
            None => Vec::new(),
            Some(copy) if self.slot_of(&copy.root).is_some() => vec![copy.root],
            // The rest of the user's own repository is not the plugin's business.
            Some(workspace) => {
                let shared = ["node_modules", "package.json"].map(|name| workspace.root.join(name));
                workspace
                    .members()
                    .into_iter()
                    .chain(shared.into_iter().filter(|it| !it.is_symlink()))
                    .collect()
            }
        }
    }

    /// Runs a tool that works in `folder`, and may change it.
    pub(crate) async fn run_in(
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
