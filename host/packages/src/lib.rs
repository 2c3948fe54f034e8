//! Installs, updates and removes plugins, and changes their settings. It prints nothing: whoever
//! calls it supplies a [`Frontend`].
//!
//! An install runs `source` -> `copy` -> `proof` (prepare, probe, consent) -> `install` (commit). The
//! commit is one write of the index; `store` removes whatever the index does not name.

pub mod archive;
mod belongings;
mod copy;
mod dev;
mod handover;
mod init;
mod install;
mod lockfile;
mod pack;
mod proof;
pub mod registry;
mod servers;
mod settings;
mod source;
mod store;
mod uninstall;
mod validate;
mod variables;
mod vet;

use std::path::Path;

use async_trait::async_trait;
use openclaw_core::Fields;
use openclaw_manifest::{Context, Discovered, Paths, Problem, discover, find_named, hook_name};
use openclaw_protocol::Json;
use openclaw_runtimes::Runtimes;

pub use copy::own_files;
pub use dev::{DevSession, Edits};
pub use handover::finish_interrupted;
pub use init::{Types, add_types, copy_sdk, init};
pub use install::{InstallOptions, Report};
pub use lockfile::{LockFile, Locked};
pub use pack::{LeftOut, Packed, Reason, pack};
pub use proof::Proposal;
pub use servers::{NewServer, servers_in};
pub use settings::{Edit, Grants};
pub use source::{Fetched, open_archive};
pub use uninstall::Removal;
pub use validate::{Validation, validate};

/// The user, and the host if one is running.
#[async_trait]
pub trait Frontend: Sync {
    fn progress(&self, text: &str);

    fn warn(&self, problem: &Problem);

    /// Shows a build's log as it grows. The future is dropped when the build ends.
    async fn follow(&self, log: &Path);

    /// Fires an event on the host. Gives the merged result, and the reason if a guard stopped it.
    async fn emit(&self, event: &str, payload: Json) -> Result<(Fields, Option<String>), Problem>;

    /// An error is a refusal. It may be asked twice for one plugin, the second time about hooks alone.
    async fn consent(&self, proposal: &Proposal) -> Result<(), Problem>;

    /// Has a running host take up a change on disk, and waits for the effect.
    async fn apply(&self, id: &str) -> Result<(), Problem>;

    /// Has a running host load code that changed in place.
    async fn reload(&self, id: &str) -> Result<(), Problem>;
}

pub struct Packages<'a> {
    pub paths: &'a Paths,
    pub runtimes: Runtimes,
    pub frontend: &'a dyn Frontend,
}

impl Packages<'_> {
    /// The id of the plugin, or else of the file hook, that is called `name`.
    pub fn id_of(&self, name: &str) -> Result<String, Problem> {
        Ok(find_named(name, &discover(self.paths)?.plugins, |plugin| &plugin.id)?.id.clone())
    }

    /// The plugin that answers to `id`, however it got here.
    pub fn find(&self, id: &str) -> Result<Discovered, Problem> {
        let mut plugins = discover(self.paths)?.plugins;
        // A file hook answers here to its whole id only.
        plugins.retain(|plugin| plugin.id == id || hook_name(&plugin.id).is_none());
        find_named(id, &plugins, |plugin| &plugin.id).cloned()
    }
}

/// For work on many files, which must not hold up a host's one thread.
async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    tokio::task::spawn_blocking(work).await.context("the work was cut short")?
}
