//! Turns a plugin into a running, sandboxed process.
//!
//! Each language turns a [`Plan`] into a [`Program`], building what it must with
//! [`Runtimes::run_tool`]; `launch` then starts that program on its pipes.

mod cargo;
mod command;
mod dependencies;
mod environment;
mod files;
mod http;
mod installed;
mod language;
mod launch;
mod mcp;
mod node;
mod pipes;
mod process;
mod program;
mod python;
mod scratch;
mod sdk;
mod tool;
mod typescript;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};

use openclaw_manifest::{Code, Context, Paths, Plan, Problem};
use openclaw_sandbox::Sandbox;
use openclaw_supervisor::PluginLog;
use serde_json::{Value, json};

pub use dependencies::index::{Logins, without_login, without_web_login};
pub use dependencies::workspace::Workspace;
pub use dependencies::{Language, Pins, is_supplied};
pub use http::http_client;
pub use program::Program;
pub use scratch::Scratch;
pub use tool::Job;

/// Call this first in `main`. The host starts its own binary again as a process tree's keeper and as
/// the TypeScript compiler; in those processes it does not return.
pub fn run_helper_if_asked() {
    openclaw_sandbox::run_keeper_if_asked();
    typescript::run_compiler_if_asked();
}

/// A cheap handle.
#[derive(Clone)]
pub struct Runtimes {
    paths: Arc<Paths>,
    sandbox: Sandbox,
    swept: Arc<Once>,
    deadline: std::time::Duration,
}

/// A plugin that is ready to start.
struct Prepared {
    program: Program,
    /// The `entry` of `initialize`.
    entry: Value,
}

impl From<Program> for Prepared {
    fn from(program: Program) -> Self {
        Self { program, entry: json!({}) }
    }
}

impl Runtimes {
    pub fn new(paths: Paths, sandbox: Sandbox) -> Self {
        Self {
            paths: Arc::new(paths),
            sandbox,
            swept: Arc::new(Once::new()),
            deadline: dependencies::USUAL_DEADLINE,
        }
    }

    /// Does ahead of time what the first start would: finds the interpreter, compiles and builds.
    /// What is built belongs to `plan.spec.root`, so the plugin should be in its final place.
    pub async fn prepare(&self, plan: &Plan, log: &PluginLog) -> Result<(), Problem> {
        self.prepared(plan, log).await.map(drop)
    }

    /// Holds all that is built or cached for this copy of the plugin, and for no other. Whoever
    /// removes the plugin removes this too.
    pub fn plugin_cache(&self, plan: &Plan) -> PathBuf {
        self.cache_of(plan.id(), &plan.spec.root)
    }

    /// [`Runtimes::plugin_cache`], for a plugin that may be too broken to have a plan.
    pub fn cache_of(&self, id: &str, root: &Path) -> PathBuf {
        let root = &self.slot_of(root).unwrap_or_else(|| root.to_owned());
        let place = files::digest([&self.paths.state, root].map(|path| path.as_os_str().as_encoded_bytes()));
        self.paths.cache.join("plugins").join(format!("{id}-{place}"))
    }

    async fn prepared(&self, plan: &Plan, log: &PluginLog) -> Result<Prepared, Problem> {
        match plan.spec.code.clone() {
            Code::Python { entry } => self.blocking(plan, |this, plan| this.python_plugin(plan, entry)).await,
            Code::Node { main, entry } => self.node_plugin(plan, main, entry, log).await,
            Code::Rust { binary } => self.rust_plugin(plan, binary, log).await.map(Prepared::from),
            Code::Bundled(_) => Err(Problem::new("a bundled hook needs `openclaw_agent::WithBundledHooks`")),
            Code::Mcp(server) => Ok(self.server_program(plan, &server, log).await?.0.into()),
            Code::Command(words) => {
                self.blocking(plan, move |this, plan| this.command(plan, &words)).await.map(Prepared::from)
            }
        }
    }

    async fn blocking<T: Send + 'static>(
        &self,
        plan: &Plan,
        work: impl FnOnce(&Self, &Plan) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let (this, plan) = (self.clone(), plan.clone());
        off_thread(move || work(&this, &plan)).await
    }
}

/// The host has one thread for all calls, so whatever touches the disk runs on another.
async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    tokio::task::spawn_blocking(work).await.context("cannot prepare the plugin")?
}
