//! Workspaces other than the default one.
//!
//! Each is a view of the host with a roster and a catalogue of its own. Its roster shares the host's
//! plugins, except those that are granted the workspace, and adds the workspace's hooks.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use openclaw_manifest::{Discovered, Problem, workspace_hooks};
use parking_lot::Mutex;

use crate::host::{Inner, blocking};
use crate::plugin::Plugin;
use crate::plugins::Entry;
use crate::{Caller, Host};

/// A cheap handle. The workspace's own processes stop when the last one is dropped.
#[derive(Clone)]
pub struct Workspace {
    host: Host,
    /// `None` in what the workspace's own plugins ask for, which must not keep them running.
    _presence: Option<Arc<Presence>>,
}

/// What sets a workspace's view apart from the host's own.
pub(crate) struct View {
    pub dir: PathBuf,
    pub root: Arc<Inner>,
    presence: Mutex<Weak<Presence>>,
}

struct Presence(Arc<Inner>, tokio::runtime::Handle);

impl Workspace {
    /// Its real path.
    pub fn dir(&self) -> &Path {
        &self.host.0.view.as_ref().expect("a workspace is made from a view").dir
    }

    pub(crate) fn of(host: &Host) -> Option<Self> {
        host.0.view.is_some().then(|| Self { host: host.clone(), _presence: None })
    }
}

impl Host {
    /// For [`Caller::workspace`], which is `None` for the default workspace.
    pub async fn enter(&self, folder: &Path) -> Result<Option<Workspace>, Problem> {
        let Some(dir) = self.0.paths.named_workspace(folder)? else { return Ok(None) };
        let _not_while_one_is_left = self.0.entering.lock().await;
        let _one_at_a_time = self.0.refreshing.lock().await;
        if self.0.closing.is_cancelled() {
            return Err(Problem::new("the host is shutting down"));
        }
        let new =
            || self.0.with_view(View { dir: dir.clone(), root: self.root().0, presence: Mutex::default() });
        let inner = self.0.workspaces.lock().entry(dir.clone()).or_insert_with(new).clone();
        let presence = {
            let mut slot = inner.view.as_ref().expect("it was made with one").presence.lock();
            let new = || Arc::new(Presence(inner.clone(), tokio::runtime::Handle::current()));
            let presence = slot.upgrade().unwrap_or_else(new);
            *slot = Arc::downgrade(&presence);
            presence
        };
        inner.follow_root().await?;
        Ok(Some(Workspace { host: Self(inner), _presence: Some(presence) }))
    }

    /// The host as it is in the caller's workspace, for the methods that take no caller.
    pub fn seen_by<'a>(&'a self, caller: &'a Caller) -> &'a Self {
        caller.workspace.as_ref().map_or(self, |workspace| &workspace.host)
    }

    pub(crate) fn root(&self) -> Self {
        Self(self.0.view.as_ref().map_or(&self.0, |view| &view.root).clone())
    }
}

impl Inner {
    pub fn views(&self) -> Vec<Arc<Self>> {
        self.workspaces.lock().values().cloned().collect()
    }

    /// The plugins whose processes are this view's, those that are still stopping included.
    pub fn own_plugins(&self) -> Vec<Arc<Plugin>> {
        let roster = self.roster.lock();
        let all = roster.plugins.iter().chain(roster.departed.values());
        all.filter(|plugin| std::ptr::eq(plugin.host.as_ptr(), self)).cloned().collect()
    }

    /// The plugins of every workspace, the default one's first.
    pub fn instances(&self) -> Vec<Arc<Plugin>> {
        let mut all = self.view.as_ref().map_or(self, |view| &view.root).own_plugins();
        all.extend(self.views().iter().flat_map(|view| view.own_plugins()));
        all
    }

    /// Brings a view's roster into line with the host's. Call it with `refreshing` locked.
    pub async fn follow_root(self: &Arc<Self>) -> Result<(), Problem> {
        let Some(View { dir, root, .. }) = &self.view else { return Ok(()) };
        let (paths, folder) = (self.paths.clone(), dir.clone());
        let hooks = blocking(move || workspace_hooks(&paths, &folder)).await?;
        let own = self.own_plugins();
        let entry = |plugin: Arc<Plugin>| {
            let (found, plan) = {
                let state = plugin.state.lock();
                (state.found.clone()?, state.plan())
            };
            let is_granted = match &found.plan {
                Ok(plan) => plan.workspace.is_some(),
                // The last good plan goes on serving.
                Err(_) => {
                    plan.is_some_and(|it| it.workspace.is_some()) || own.iter().any(|it| it.id == found.id)
                }
            };
            Some(if is_granted {
                Entry::Own(Box::new(moved(found, dir)), Some(plugin))
            } else {
                Entry::Shared(plugin)
            })
        };
        let hooks = hooks.into_iter().map(|hook| Entry::Own(Box::new(moved(hook, dir)), None));
        let policies = root.roster.lock().policies.clone();
        self.take_in(root.plugins().into_iter().filter_map(entry).chain(hooks).collect(), policies);
        Ok(())
    }

    async fn leave(self: Arc<Self>) {
        let Some(View { dir, presence, .. }) = &self.view else { return };
        // Whoever comes back waits for this, so that a plugin never runs twice on its data.
        let _not_while_one_is_entered = self.entering.lock().await;
        let refreshing = self.refreshing.lock().await;
        let is_open = self.workspaces.lock().get(dir).is_some_and(|open| Arc::ptr_eq(open, &self));
        if is_open && presence.lock().strong_count() == 0 {
            self.workspaces.lock().remove(dir);
            drop(refreshing);
            crate::services::stop_in_order(self.own_plugins()).await;
        }
    }
}

fn moved(found: Discovered, dir: &Path) -> Discovered {
    let plan = found.plan.clone().map(|plan| match plan.workspace {
        Some(_) => Arc::new(plan.in_workspace(dir)),
        None => plan,
    });
    Discovered { plan, ..found }
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.1.spawn(self.0.clone().leave());
    }
}
