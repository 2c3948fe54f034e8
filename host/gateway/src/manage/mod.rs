//! The control API's methods that change what is installed and how it is set up. The console uses them.

mod installs;
mod operator;

use std::collections::BTreeMap;
use std::sync::Arc;

use jsonrpsee::core::{RpcResult, async_trait};
use jsonrpsee::proc_macros::rpc;
use openclaw_core::Host;
use openclaw_manifest::{Context, Permissions, Problem};
use openclaw_packages::registry::{Registry, Release};
use openclaw_packages::{Edit, Packages};
use openclaw_runtimes::Runtimes;
use openclaw_supervisor::{LogLine, PluginLog};
use serde::Serialize;
use serde_json::Value;

use self::installs::{Install, Installs};
use self::operator::Operator;
use crate::control::refused;

const MOST_LOG_LINES: usize = 2000;

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    /// With secrets masked, and variables as they are written.
    config: Value,
    config_schema: Option<Value>,
    /// The dotted keys whose values are stored as secrets.
    secret_keys: Vec<String>,
    sandboxed: bool,
    granted: Vec<Permission>,
    /// Asked for and not granted.
    withheld: Vec<Permission>,
}

#[derive(Clone, Serialize)]
pub struct Permission {
    /// As `plugins.grant` takes it.
    word: String,
    meaning: String,
}

fn spell_out(permissions: &Permissions) -> Vec<Permission> {
    let unquoted = |word: String| shell_words::split(&word).unwrap_or_default().concat();
    permissions
        .words()
        .into_iter()
        .map(unquoted)
        .zip(permissions.lines())
        .map(|(word, meaning)| Permission { word, meaning })
        .collect()
}

/// Each change answers with its warnings.
#[rpc(server)]
pub trait Manage {
    #[method(name = "plugins.logs", param_kind = map)]
    async fn logs(&self, id: String, lines: Option<usize>) -> RpcResult<Vec<LogLine>>;

    #[method(name = "plugins.settings", param_kind = map)]
    async fn settings(&self, id: String) -> RpcResult<Settings>;

    #[method(name = "plugins.configure", param_kind = map)]
    async fn configure(
        &self,
        id: String,
        set: Option<BTreeMap<String, String>>,
        secrets: Option<BTreeMap<String, String>>,
        unset: Option<Vec<String>>,
    ) -> RpcResult<Vec<Problem>>;

    #[method(name = "plugins.grant", param_kind = map)]
    async fn grant(&self, id: String, words: Vec<String>, revoke: Option<bool>) -> RpcResult<Vec<Problem>>;

    #[method(name = "plugins.enable", param_kind = map)]
    async fn enable(&self, id: String, enabled: bool) -> RpcResult<Vec<Problem>>;

    #[method(name = "plugins.uninstall", param_kind = map)]
    async fn uninstall(&self, id: String) -> RpcResult<Vec<Problem>>;

    #[method(name = "registry.search", param_kind = map)]
    async fn search(&self, words: String) -> RpcResult<Vec<Release>>;

    /// Returns the number to ask after.
    #[method(name = "installs.start", param_kind = map)]
    async fn start_install(&self, source: String) -> RpcResult<u64>;

    #[method(name = "installs.get", param_kind = map)]
    async fn install(&self, install: u64) -> RpcResult<Install>;

    /// Answers the proposal of that number.
    #[method(name = "installs.answer", param_kind = map)]
    async fn answer(&self, install: u64, proposal: u64, allow: bool) -> RpcResult<()>;
}

#[derive(Clone)]
pub(crate) struct Manager {
    host: Host,
    runtimes: Runtimes,
    installs: Arc<Installs>,
}

impl Manager {
    pub fn new(host: Host, runtimes: Runtimes) -> Self {
        Self { host, runtimes, installs: Arc::default() }
    }

    fn operator(&self) -> Operator {
        Operator::new(self.host.clone())
    }

    fn packages<'a>(&'a self, operator: &'a Operator) -> Packages<'a> {
        Packages { paths: self.host.paths(), runtimes: self.runtimes.clone(), frontend: operator }
    }
}

#[async_trait]
impl ManageServer for Manager {
    async fn logs(&self, id: String, lines: Option<usize>) -> RpcResult<Vec<LogLine>> {
        let file = self.host.log_file(&id).map_err(refused)?;
        let count = lines.unwrap_or(200).min(MOST_LOG_LINES);
        let read =
            tokio::task::spawn_blocking(move || PluginLog::last_lines(&file, count).context(file.display()));
        read.await.context("cannot read the log").flatten().map_err(refused)
    }

    async fn settings(&self, id: String) -> RpcResult<Settings> {
        let operator = self.operator();
        let packages = self.packages(&operator);
        let (spec, grants) =
            (packages.find(&id).map_err(refused)?.spec, packages.grants(&id).map_err(refused)?);
        Ok(Settings {
            config: packages.config(&id).map_err(refused)?,
            secret_keys: spec.as_ref().map(|spec| spec.secret_keys()).unwrap_or_default(),
            config_schema: spec.and_then(|spec| spec.config_schema.clone()),
            sandboxed: grants.sandboxed,
            granted: spell_out(&grants.granted),
            withheld: spell_out(&grants.withheld),
        })
    }

    async fn configure(
        &self,
        id: String,
        set: Option<BTreeMap<String, String>>,
        secrets: Option<BTreeMap<String, String>>,
        unset: Option<Vec<String>>,
    ) -> RpcResult<Vec<Problem>> {
        let set = set.into_iter().flatten().map(|(key, text)| Edit::Set { key, text });
        let secrets = secrets.into_iter().flatten().map(|(name, value)| Edit::Secret { name, value });
        let edits: Vec<_> = unset.into_iter().flatten().map(Edit::Unset).chain(set).chain(secrets).collect();
        let operator = self.operator();
        operator.outcome(self.packages(&operator).configure(&id, &edits).await.map(drop))
    }

    async fn grant(&self, id: String, words: Vec<String>, revoke: Option<bool>) -> RpcResult<Vec<Problem>> {
        let (operator, permissions) = (self.operator(), Permissions::from_words(words).map_err(refused)?);
        operator.outcome(self.packages(&operator).grant(&id, &permissions, revoke == Some(true)).await)
    }

    async fn enable(&self, id: String, enabled: bool) -> RpcResult<Vec<Problem>> {
        let operator = self.operator();
        operator.outcome(self.packages(&operator).set_enabled(&id, enabled).await)
    }

    async fn uninstall(&self, id: String) -> RpcResult<Vec<Problem>> {
        let operator = self.operator();
        operator.outcome(self.packages(&operator).uninstall(&id, false).await.map(drop))
    }

    async fn search(&self, words: String) -> RpcResult<Vec<Release>> {
        Registry::configured(self.host.paths()).map_err(refused)?.search(&words).await.map_err(refused)
    }

    async fn start_install(&self, source: String) -> RpcResult<u64> {
        self.installs.start(self.clone(), source).map_err(refused)
    }

    async fn install(&self, install: u64) -> RpcResult<Install> {
        Ok(self.installs.find(install).map_err(refused)?.progress_so_far())
    }

    async fn answer(&self, install: u64, proposal: u64, allow: bool) -> RpcResult<()> {
        self.installs.find(install).and_then(|operator| operator.answer(proposal, allow)).map_err(refused)
    }
}
