//! Keeps the running plugins in step with what is on disk.

use std::collections::BTreeMap;
use std::sync::Arc;

use openclaw_manifest::{Problem, discover, find_named};

use crate::Host;
use crate::plugin::{Plugin, Renewal};
use crate::policy::Policies;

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

        let before = self.0.plugins();
        let mut known: BTreeMap<_, _> = self.0.roster.lock().departed.clone();
        known.extend(before.iter().map(|plugin| (plugin.id.clone(), plugin.clone())));
        let mut changed = false;
        let mut plugins = Vec::new();
        for found in discovery.plugins.into_iter().chain(discovery.bundled) {
            let plugin = known.remove(&found.id).unwrap_or_else(|| Plugin::new(&self.0, &found.id));
            changed |= plugin.rediscover(Some(found));
            plugins.push(plugin);
        }
        known.retain(|_, plugin| {
            changed |= plugin.rediscover(None);
            plugin.has_process()
        });

        let mut roster = self.0.roster.lock();
        changed |= roster.policies.settings != policies.settings;
        changed |= !plugins.iter().map(Arc::as_ptr).eq(before.iter().map(Arc::as_ptr));
        for warning in discovery.warnings.iter().filter(|warning| !roster.warnings.contains(warning)) {
            tracing::warn!("{warning}");
        }
        (roster.plugins, roster.departed, roster.policies) = (plugins, known, policies);
        roster.warnings = discovery.warnings;
        drop(roster);
        if changed {
            self.0.outdate_catalogue();
        }
        Ok(())
    }

    /// Refreshes, and waits until the change to `id` has taken effect: it runs by its new plan, or has
    /// stopped because it was disabled or removed.
    pub async fn apply(&self, id: &str) -> Result<(), Problem> {
        self.refresh().await?;
        let departed = self.0.roster.lock().departed.get(id).cloned();
        match self.plugin(id).ok().or(departed) {
            Some(plugin) => plugin.converge(Renewal::IfChanged).await,
            None => Ok(()),
        }
    }

    /// Moves the plugin to the code now on disk without failing a call. If the new code does not
    /// work, the old goes on serving.
    pub async fn reload(&self, id: &str) -> Result<(), Problem> {
        self.enabled_plugin(id).await?.converge(Renewal::Reload).await
    }

    /// Ends the plugin's process and waits for a new one to run.
    pub async fn restart(&self, id: &str) -> Result<(), Problem> {
        self.enabled_plugin(id).await?.converge(Renewal::Restart).await
    }

    /// Lets a debugger attach on `port` and suspends the plugin's deadlines, or with `None` ends that.
    pub async fn debug(&self, id: &str, port: Option<u16>) -> Result<(), Problem> {
        let plugin = self.enabled_plugin(id).await?;
        plugin.state.lock().debug_port = port;
        plugin.converge(Renewal::IfChanged).await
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
