//! How plugins are described to the operator.

use std::collections::BTreeMap;
use std::path::PathBuf;

use openclaw_manifest::{Origin, Permissions, Problem, Translation, hook_name};
use openclaw_protocol::messages::Registrations;
use openclaw_supervisor::{Failure, Stage};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::plugin::Plugin;
use crate::readiness::Need;
use crate::{CallCounts, Host, Series};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PluginSummary {
    pub id: String,
    pub version: String,
    pub description: String,
    pub state: Stage,
    /// The process that runs the plugin's code.
    pub pid: Option<u32>,
    pub restarts: u32,
    /// The three lists hold names as the plugin spelled them.
    pub tools: Vec<String>,
    pub hooks: Vec<String>,
    pub commands: Vec<String>,
    /// The services that it provides.
    pub services: Vec<String>,
    /// The services that it requires and that are not being served.
    pub waiting_for: Vec<String>,
    /// Why it is not running, or why a change to it was not taken up.
    pub error: Option<String>,
    pub origin: Origin,
    /// The workspace that this instance runs for, unless that is the default one.
    pub workspace: Option<PathBuf>,
    pub memory_bytes: u64,
    pub cpu_seconds: f64,
    pub last_failure: Option<Failure>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PluginDetails {
    #[serde(flatten)]
    pub summary: PluginSummary,
    pub translations: BTreeMap<String, Translation>,
    pub folder: PathBuf,
    pub data_dir: Option<PathBuf>,
    pub log_file: PathBuf,
    pub sandboxed: Option<bool>,
    pub permissions: Option<Permissions>,
    /// With secrets masked.
    pub config: Option<Value>,
    pub config_schema: Option<Value>,
    pub registrations: Registrations,
    /// What the plugin has recorded since the host started.
    pub metrics: BTreeMap<String, Series>,
    pub warnings: Vec<String>,
}

/// One plugin's numbers since the host started.
pub struct Figures {
    pub summary: PluginSummary,
    pub calls: CallCounts,
    pub metrics: BTreeMap<String, Series>,
}

impl Host {
    pub fn figures(&self) -> Vec<Figures> {
        let of = |plugin: &Plugin| {
            Some(Figures {
                summary: plugin.summary()?,
                calls: plugin.calls.lock().clone(),
                metrics: plugin.masked_metrics(),
            })
        };
        self.0.plugins().iter().filter_map(|plugin| of(plugin)).collect()
    }

    pub fn log_file(&self, id: &str) -> Result<PathBuf, Problem> {
        Ok(self.0.paths.plugin_log(&self.plugin(id)?.id))
    }

    /// Every plugin, once those that are starting have had a moment to finish.
    pub async fn plugins(&self) -> Vec<PluginSummary> {
        self.0.ready_to_list(Need::Outcome).await;
        let plugins = self.0.plugins().into_iter().filter(|plugin| hook_name(&plugin.id).is_none());
        plugins.filter_map(|plugin| plugin.summary()).collect()
    }

    /// Every plugin and file hook of every workspace. Starts nothing and waits for nothing.
    pub fn plugins_now(&self) -> Vec<PluginSummary> {
        let plugins = self.0.instances();
        plugins
            .iter()
            .filter_map(|plugin| plugin.summary())
            .filter(|it| it.origin != Origin::BundledHook)
            .collect()
    }

    pub async fn inspect(&self, id: &str) -> Result<PluginDetails, Problem> {
        let plugin = self.plugin(id)?;
        self.0.ready_to_list(Need::Outcome).await;
        let gone = || Problem::new(format!("plugin `{id}` has been removed"));
        let summary = plugin.summary().ok_or_else(gone)?;
        let catalogue = self.0.catalogue();
        let state = plugin.state.lock();
        let found = state.found.as_ref().ok_or_else(gone)?;
        let plan = state.plan();
        Ok(PluginDetails {
            summary,
            translations: found.spec.as_ref().map(|spec| spec.translations.clone()).unwrap_or_default(),
            folder: found.folder.clone(),
            data_dir: plan.as_ref().map(|plan| plan.data_dir()),
            log_file: self.0.paths.plugin_log(&plugin.id),
            sandboxed: plan.as_ref().map(|plan| plan.sandboxed),
            permissions: plan.as_ref().map(|plan| plan.permissions.clone()),
            config: plan.as_ref().map(|plan| plan.masked_config()),
            config_schema: found.spec.as_ref().and_then(|spec| spec.config_schema.clone()),
            registrations: state.offer.registrations.clone(),
            metrics: plugin.masked_metrics(),
            warnings: state.offer.warnings.iter().cloned().chain(catalogue.routes.warnings(id)).collect(),
        })
    }

    /// What is amiss in the config without stopping any plugin.
    pub fn warnings(&self) -> Vec<Problem> {
        self.0.roster.lock().warnings.clone()
    }
}

impl Plugin {
    /// A plugin may name a metric after an address that holds its key.
    fn masked_metrics(&self) -> BTreeMap<String, Series> {
        self.metrics.snapshot().into_iter().map(|(name, series)| (self.log.mask(&name), series)).collect()
    }

    pub fn summary(&self) -> Option<PluginSummary> {
        let waiting_for = self.waiting_for();
        let state = self.state.lock();
        let found = state.found.as_ref()?;
        let status = state.supervisor.as_ref().map(|supervisor| supervisor.status());
        let status = status.as_ref();
        let spec = status.map(|status| &status.plan.spec).or(found.spec.as_ref());
        let link = status.and_then(|status| status.link.as_ref());
        let usage = link.map(|link| link.usage()).unwrap_or_default();
        let unplanned = found.plan.as_ref().err().filter(|_| found.enabled);
        let problem =
            unplanned.or(status.and_then(|status| status.problem.as_ref())).or(state.refused.as_ref());
        let without_process = if found.enabled { Stage::Failed } else { Stage::Disabled };
        Some(PluginSummary {
            id: self.id.clone(),
            version: spec.map(|spec| spec.version.clone()).unwrap_or_default(),
            description: spec.map(|spec| spec.description.clone()).unwrap_or_default(),
            state: status.map_or(without_process, |status| status.stage),
            pid: link.and_then(|link| link.pid()),
            restarts: status.map_or(0, |status| status.restarts),
            tools: state.offer.tool_names(),
            hooks: state.offer.hook_names(),
            commands: state.offer.registrations.commands.iter().map(|command| command.name.clone()).collect(),
            services: state.offer.services.iter().map(|service| service.definition.name.clone()).collect(),
            waiting_for,
            error: problem.map(Problem::to_string),
            origin: found.origin,
            workspace: self.host.upgrade().and_then(|host| Some(host.view.as_ref()?.dir.clone())),
            memory_bytes: usage.memory_bytes,
            cpu_seconds: usage.cpu.as_secs_f64(),
            last_failure: status.and_then(|status| status.last_failure.clone()),
        })
    }
}
