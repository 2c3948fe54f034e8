//! Runs npm. A fetch has the user's logins and runs no script; scripts run afterwards, without them.

use std::fs;
use std::path::{Path, PathBuf};

use openclaw_manifest::{Context, Plan, Problem};
use openclaw_supervisor::PluginLog;
use serde_json::{Map, Value, json};

use super::SUPPLIED;
use super::index::Logins;
use crate::{Program, Runtimes, files, installed, off_thread};

/// Packages to install in a folder of their own.
pub(super) struct Order {
    pub dependencies: Map<String, Value>,
    /// The versions to take, whatever a package asks for.
    pub overrides: Map<String, Value>,
    pub logins: Logins,
}

impl Runtimes {
    /// Installs `packages`, each `name@version`, once for this plugin, and runs none of their scripts.
    /// Returns the folder that holds their `node_modules`; add it to the program's `read`.
    pub async fn npm_packages(
        &self,
        plan: &Plan,
        packages: &[&str],
        log: &PluginLog,
    ) -> Result<PathBuf, Problem> {
        let mut dependencies = Map::new();
        for package in packages {
            let pinned = package.rsplit_once('@').filter(|(name, _)| !name.is_empty());
            let (name, version) =
                pinned.ok_or_else(|| Problem::new(format!("{package} names no version")))?;
            dependencies.insert(name.to_owned(), version.into());
        }
        self.npm_install(plan, Order { dependencies, overrides: Map::new(), logins: Logins::Given }, log)
            .await
    }

    pub(super) fn npm_folder(&self, plan: &Plan, order: &Order) -> PathBuf {
        self.plugin_builds(plan).join("npm").join(files::digest([json!(order.dependencies).to_string()]))
    }

    pub(super) async fn npm_install(
        &self,
        plan: &Plan,
        order: Order,
        log: &PluginLog,
    ) -> Result<PathBuf, Problem> {
        let folder = self.npm_folder(plan, &order);
        if folder.is_dir() {
            return Ok(folder);
        }
        let Order { dependencies, overrides: mut forced, logins } = order;
        let parent = files::private_dir(&folder.with_file_name(""))?;
        let draft = tempfile::tempdir_in(parent).context(folder.display())?;
        let stand_in = self.blocking(plan, |this, _| this.npm_stand_in()).await?;
        forced.extend(overrides(&stand_in, "file"));
        let package = json!({"dependencies": dependencies, "overrides": forced});
        fs::write(draft.path().join("package.json"), package.to_string()).context(folder.display())?;
        let mut npm = self.npm(plan, logins).await?;
        npm.arg("install").arg("--ignore-scripts").arg("--prefix").arg(draft.path()).read.push(stand_in);
        self.run_in(plan, "npm install", npm, draft.path(), log).await?;
        off_thread(move || match fs::rename(draft.path(), &folder) {
            // Another process may have been quicker, which is as good.
            Err(error) if !folder.is_dir() => Err(error).context(folder.display()),
            _ => Ok(folder),
        })
        .await
    }

    /// The user's npm, ready for a subcommand.
    pub async fn npm(&self, plan: &Plan, logins: Logins) -> Result<Program, Problem> {
        self.blocking(plan, move |this, plan| {
            let mut program = this.node(plan)?;
            let prefix = program.path.ancestors().nth(2).unwrap_or(&program.path).to_owned();
            let on_path = this.find_program(plan, "npm").ok_or_else(|| installed::missing("npm", "npm"))?;
            // What is on PATH may be a shim, which does not work in the sandbox.
            let script = on_path.canonicalize().ok().filter(|real| real.ends_with("bin/npm-cli.js"));
            let script = script.unwrap_or_else(|| prefix.join("lib/node_modules/npm/bin/npm-cli.js"));
            program.read.extend(script.ancestors().nth(2).map(Into::into));
            if prefix.join("include/node/node.h").exists() {
                // Spares node-gyp a download.
                program.set("npm_config_nodedir", &prefix).read.push(prefix.join("include"));
            }
            program.use_npm_index(logins).arg(script);
            Ok(program)
        })
        .await
    }

    /// An empty package, which npm is told to take wherever something asks for one that the host supplies.
    pub(super) fn npm_stand_in(&self) -> Result<PathBuf, Problem> {
        let folder = files::private_dir(&self.paths.cache.join("npm-stand-in"))?;
        let package = br#"{"name": "openclaw", "version": "1.0.0"}"#;
        files::write_atomically(&folder.join("package.json"), package).context(folder.display())?;
        Ok(folder)
    }
}

pub fn overrides(stand_in: &Path, protocol: &str) -> Map<String, Value> {
    let place = format!("{protocol}:{}", stand_in.display());
    SUPPLIED.iter().map(|name| ((*name).to_owned(), place.clone().into())).collect()
}
