//! The host of one state directory.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use std::time::Duration;

use openclaw_manifest::{Context, Paths, Problem, Settings};
use openclaw_supervisor::Launcher;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::Extension;
use crate::catalogue::Catalogue;
use crate::hooks::Ledger;
use crate::plugin::Plugin;
use crate::policy::Policies;
use crate::workspaces::View;

/// How long a shutdown waits for events that are on their way to observers.
const FLUSH: Duration = Duration::from_secs(15);

/// A cheap handle. Call [`Host::shutdown`] so that plugins can save their state; if the program just
/// exits they are killed.
#[derive(Clone)]
pub struct Host(pub(crate) Arc<Inner>);

/// The host as it is in one workspace.
pub(crate) struct Inner {
    common: Arc<Common>,
    pub roster: Mutex<Roster>,
    /// Built when it is next wanted, since many plugins may register in a row.
    catalogue: Mutex<Option<Arc<Catalogue>>>,
    /// `None` for the default workspace.
    pub view: Option<View>,
}

impl std::ops::Deref for Inner {
    type Target = Common;

    fn deref(&self) -> &Common {
        &self.common
    }
}

/// What all workspaces share.
pub(crate) struct Common {
    pub paths: Paths,
    pub launcher: Arc<dyn Launcher>,
    /// Those that have a client, by their folder.
    pub workspaces: Mutex<BTreeMap<std::path::PathBuf, Arc<Inner>>>,
    /// Held while a workspace is entered or left. Taken before `refreshing`.
    pub entering: tokio::sync::Mutex<()>,
    /// Counts the changes to what is offered.
    pub offers_changed: watch::Sender<u64>,
    /// Moves whenever a plugin changes stage or offer.
    pub progressed: watch::Sender<()>,
    /// Whether plugins start without being needed.
    pub resident: AtomicBool,
    pub refreshing: tokio::sync::Mutex<()>,
    pub closing: CancellationToken,
    pub ledger: Arc<Ledger>,
    pub extensions: Mutex<Vec<Arc<dyn Extension>>>,
    /// Events on their way to observers.
    pub observing: TaskTracker,
    lock: File,
}

/// What the last look at the disk found.
#[derive(Default)]
pub(crate) struct Roster {
    /// First installed first.
    pub plugins: Vec<Arc<Plugin>>,
    /// Gone from the disk and perhaps still stopping. One that comes back must wait for that.
    pub departed: BTreeMap<String, Arc<Plugin>>,
    pub policies: Arc<Policies>,
    pub warnings: Vec<Problem>,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("another host is running on this state directory")]
    InUse,
    #[error(transparent)]
    Problem(#[from] Problem),
}

impl Host {
    /// Discovers the plugins and starts none. The launcher is normally `openclaw_runtimes::Runtimes`.
    pub async fn open(paths: Paths, launcher: Arc<dyn Launcher>) -> Result<Self, OpenError> {
        let lock_path = paths.create_host()?.join("host.lock");
        let lock = File::create(&lock_path).context(lock_path.display())?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Err(OpenError::InUse),
            locked => locked.context(lock_path.display())?,
        }
        let (ledger, closing) = (Arc::new(Ledger::open(&paths)?), CancellationToken::new());
        let saved = ledger.clone();
        tokio::spawn(closing.clone().run_until_cancelled_owned(async move { saved.keep_saved().await }));
        let common = Arc::new(Common {
            paths,
            launcher,
            workspaces: Mutex::default(),
            entering: tokio::sync::Mutex::default(),
            offers_changed: watch::Sender::new(0),
            progressed: watch::Sender::new(()),
            resident: AtomicBool::new(false),
            refreshing: tokio::sync::Mutex::default(),
            closing,
            ledger,
            extensions: Mutex::default(),
            observing: TaskTracker::new(),
            lock,
        });
        let host = Self(Arc::new(Inner {
            common,
            roster: Mutex::default(),
            catalogue: Mutex::default(),
            view: None,
        }));
        tokio::spawn(crate::services::announce_changes(Arc::downgrade(&host.0)));
        host.refresh().await?;
        Ok(host)
    }

    pub fn paths(&self) -> &Paths {
        &self.0.paths
    }

    /// From the last good read of the config.
    pub fn settings(&self) -> Arc<Settings> {
        self.0.roster.lock().policies.settings.clone()
    }

    /// Whether every plugin that can run has said what it offers. [`Host::tool_changes`] moves when one does.
    pub fn is_settled(&self) -> bool {
        self.0.catalogue().is_complete
    }

    /// Starts every enabled plugin that is not `on-demand`, now and as they appear, and follows changes
    /// to the config and the plugins folder. Fires `gateway_start` with the `port` that is served, if any.
    /// Does not wait; safe to call twice.
    pub fn start_all(&self, port: Option<u16>) {
        if !self.0.resident.swap(true, Relaxed) {
            self.0.instances().iter().for_each(|plugin| plugin.start_if_eager());
            tokio::spawn(crate::watch::follow(Arc::downgrade(&self.root().0)));
            self.announce("gateway_start", json!({"port": port}));
        }
    }

    /// Moves when the list of tools may have changed.
    pub fn tool_changes(&self) -> watch::Receiver<u64> {
        self.0.offers_changed.subscribe()
    }

    /// Stops every plugin, whatever its stage, and then lets another host open the state directory.
    pub async fn shutdown(&self) {
        if self.0.resident.swap(false, Relaxed) {
            self.announce("gateway_stop", json!({"reason": "shutdown"}));
        }
        self.0.observing.close();
        // Observers that are slower than this lose what is left.
        let _ = tokio::time::timeout(FLUSH, self.0.observing.wait()).await;
        self.0.closing.cancel();
        let _no_more_changes = (self.0.entering.lock().await, self.0.refreshing.lock().await);
        crate::services::stop_in_order(self.0.instances()).await;
        self.0.workspaces.lock().clear();
        self.0.ledger.save().await;
        if let Err(error) = self.0.lock.unlock() {
            tracing::warn!("cannot release the state directory: {error}");
        }
    }
}

impl Inner {
    pub fn with_view(&self, view: View) -> Arc<Self> {
        let (common, view) = (self.common.clone(), Some(view));
        Arc::new(Self { common, roster: Mutex::default(), catalogue: Mutex::default(), view })
    }

    pub fn plugins(&self) -> Vec<Arc<Plugin>> {
        self.roster.lock().plugins.clone()
    }

    pub fn catalogue(&self) -> Arc<Catalogue> {
        let build = || {
            let policies = self.roster.lock().policies.clone();
            Arc::new(Catalogue::build(&self.plugins(), policies, &self.ledger))
        };
        self.catalogue.lock().get_or_insert_with(build).clone()
    }

    /// Call it with no plugin's state locked.
    pub fn outdate_catalogue(&self) {
        let root = self.view.as_ref().map_or(self, |view| &view.root);
        for inner in self.views().iter().map(Arc::as_ref).chain([root, self]) {
            inner.catalogue.lock().take();
        }
        self.offers_changed.send_modify(|count| *count += 1);
        self.progressed.send_replace(());
    }
}

/// Runs `work` off the thread that carries calls.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}
