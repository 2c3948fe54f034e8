//! Keeps the running plugins in step with what is on disk.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::join_all;
use openclaw_manifest::{Discovered, Problem, discover, find_named};

use crate::Host;
use crate::host::Inner;
use crate::plugin::{Plugin, Renewal};
use crate::policy::Policies;

/// One line of a roster.
pub(crate) enum Entry {
    /// It runs for this workspace. With it comes the default workspace's instance, whose log it shares.
    Own(Box<Discovered>, Option<Arc<Plugin>>),
    /// One process serves every workspace.
    Shared(Arc<Plugin>),
}

impl Inner {
    pub fn take_in(self: &Arc<Self>, entries: Vec<Entry>, policies: Arc<Policies>) {
        let before = self.plugins();
        let mut known: BTreeMap<_, _> =
            self.own_plugins().into_iter().map(|plugin| (plugin.id.clone(), plugin)).collect();
        let mut changed = false;
        let plugins = entries.into_iter().map(|entry| match entry {
            Entry::Shared(plugin) => plugin,
            Entry::Own(found, first) => {
                let plugin =
                    known.remove(&found.id).unwrap_or_else(|| Plugin::new(self, &found.id, first.as_deref()));
                changed |= plugin.rediscover(Some(*found));
                plugin
            }
        });
        let plugins: Vec<_> = plugins.collect();
        known.retain(|_, plugin| {
            changed |= plugin.rediscover(None);
            plugin.has_process()
        });

        let mut roster = self.roster.lock();
        changed |= roster.policies.settings != policies.settings;
        changed |= !plugins.iter().map(Arc::as_ptr).eq(before.iter().map(Arc::as_ptr));
        (roster.plugins, roster.departed, roster.policies) = (plugins, known, policies);
        drop(roster);
        if changed {
            self.outdate_catalogue();
        }
    }
}

impl Host {
    /// Reads the config and the plugins again. Policies apply at once; plugins start, stop and reload
    /// in the background. If the config cannot be read, nothing changes.
    pub async fn refresh(&self) -> Result<(), Problem> {
        let _one_at_a_time = self.0.refreshing.lock().await;
        if self.0.closing.is_cancelled() {
            return Err(Problem::new("the host is shutting down"));
        }
        let paths = self.0.paths.clone();
        let discovery = crate::host::blocking(move || discover(&paths)).await?;
        let policies = Arc::new(Policies::compile(&discovery.settings)?);

        let root = self.root().0;
        root.take_in(
            discovery
                .plugins
                .into_iter()
                .chain(discovery.bundled)
                .map(|found| Entry::Own(Box::new(found), None))
                .collect(),
            policies,
        );
        let before = std::mem::replace(&mut root.roster.lock().warnings, discovery.warnings.clone());
        for warning in discovery.warnings.iter().filter(|warning| !before.contains(warning)) {
            tracing::warn!("{warning}");
        }
        for view in root.views() {
            view.follow_root().await?;
        }
        Ok(())
    }

    /// Refreshes, and waits until the change to `id` has taken effect: it runs by its new plan, or has
    /// stopped because it was disabled or removed.
    pub async fn apply(&self, id: &str) -> Result<(), Problem> {
        self.refresh().await?;
        self.converge_all(id, Renewal::IfChanged).await
    }

    /// Moves the plugin to the code now on disk without failing a call. If the new code does not
    /// work, the old goes on serving.
    pub async fn reload(&self, id: &str) -> Result<(), Problem> {
        self.converge_all(&self.enabled_plugin(id).await?.id, Renewal::Reload).await
    }

    /// Ends the plugin's process and waits for a new one to run.
    pub async fn restart(&self, id: &str) -> Result<(), Problem> {
        self.converge_all(&self.enabled_plugin(id).await?.id, Renewal::Restart).await
    }

    /// Lets a debugger attach on `port` and suspends the plugin's deadlines, or with `None` ends that.
    pub async fn debug(&self, id: &str, port: Option<u16>) -> Result<(), Problem> {
        let plugin = self.enabled_plugin(id).await?;
        plugin.state.lock().debug_port = port;
        plugin.converge(Renewal::IfChanged).await
    }

    /// In every workspace that has an instance of it.
    async fn converge_all(&self, id: &str, renewal: Renewal) -> Result<(), Problem> {
        let id = self.plugin(id).map_or_else(|_| id.to_owned(), |plugin| plugin.id.clone());
        let instances = self.0.instances().into_iter().filter(|plugin| plugin.id == id);
        join_all(instances.map(|plugin| plugin.converge(renewal)).collect::<Vec<_>>())
            .await
            .into_iter()
            .collect()
    }

    async fn enabled_plugin(&self, id: &str) -> Result<Arc<Plugin>, Problem> {
        self.refresh().await?;
        let plugin = self.plugin(id)?;
        if plugin.state.lock().is_enabled() { Ok(plugin) } else { Err(plugin.disabled()) }
    }

    pub(crate) fn plugin(&self, id: &str) -> Result<Arc<Plugin>, Problem> {
        find_named(id, &self.0.plugins(), |plugin| &plugin.id).cloned()
    }
}
