//! What `npx` and `uvx` do, in two steps: a fetch into the plugin's own folder, once, and a plain start.

use std::fs;
use std::path::Path;

use openclaw_manifest::{Context, Plan, Problem, Registry, Runner};
use openclaw_supervisor::PluginLog;
use serde_json::Value;

use crate::{Logins, Program, Runtimes, files, off_thread};

const MAX_JSON_BYTES: u64 = 16 << 20;

impl Runtimes {
    pub(super) async fn packaged_program(
        &self,
        plan: &Plan,
        runner: &Runner,
        log: &PluginLog,
    ) -> Result<Program, Problem> {
        match runner.registry {
            Registry::Npm => self.npx(plan, runner.clone(), log).await,
            Registry::PyPi => self.uvx(plan, runner, log).await,
        }
    }

    async fn npx(&self, plan: &Plan, runner: Runner, log: &PluginLog) -> Result<Program, Problem> {
        let named: Vec<_> = runner.packages.iter().enumerate().map(|(at, it)| dependency(at, it)).collect();
        let specs: Vec<_> = named.iter().map(|(name, version)| format!("{name}@{version}")).collect();
        let specs: Vec<_> = specs.iter().map(String::as_str).collect();
        let folder = self.npm_packages(plan, &specs, log).await?;
        self.run_install_scripts(plan, &folder, log).await?;
        let first = named[0].0.clone();
        self.blocking(plan, move |this, plan| {
            let (modules, bin) = (folder.join("node_modules"), folder.join("node_modules/.bin"));
            let name = runner.program.map_or_else(|| main_program(&modules.join(first)), Ok)?;
            let script = Some(bin.join(&name)).filter(|it| it.exists()).map(|it| it.display().to_string());
            let mut program = this.command(plan, &[script.unwrap_or(name)])?;
            program.path_first.push(bin);
            program.read.push(folder);
            Ok(program)
        })
        .await
    }

    /// Native modules are built by these.
    async fn run_install_scripts(&self, plan: &Plan, folder: &Path, log: &PluginLog) -> Result<(), Problem> {
        let (done, lock) = (folder.with_extension("built"), folder.join("package-lock.json"));
        if done.exists() {
            return Ok(());
        }
        let lock = off_thread(move || read_json(&lock)).await?;
        let has_script = |package: &Value| package["hasInstallScript"] == true;
        if lock["packages"].as_object().is_some_and(|all| all.values().any(has_script)) {
            let mut npm = self.npm(plan, Logins::Withheld).await?;
            npm.arg("rebuild");
            self.run_in(plan, "npm rebuild", npm, folder, log).await?;
        }
        fs::write(&done, "").context(done.display())
    }

    async fn uvx(&self, plan: &Plan, runner: &Runner, log: &PluginLog) -> Result<Program, Problem> {
        let venv = self.python_packages(plan, &runner.packages, log).await?;
        let name = runner.program.as_deref().unwrap_or_else(|| runner.package_name()).to_owned();
        self.blocking(plan, move |this, plan| {
            let mut program = this.venv_python(plan, &venv)?;
            program.path = Some(venv.join("bin").join(&name)).filter(|it| it.is_file()).ok_or_else(|| {
                Problem::new(format!("the package has no program named {name:?}"))
                    .with_hint("name both: `uvx --from PACKAGE PROGRAM`")
            })?;
            program.read.push(venv);
            Ok(program)
        })
        .await
    }
}

/// The name under which npm is to install `package`, and what it is to fetch.
fn dependency(position: usize, package: &str) -> (String, &str) {
    match package.rsplit_once('@').filter(|(name, _)| !name.is_empty() && !name.contains(':')) {
        Some((name, version)) => (name.to_owned(), version),
        None if !package.starts_with('@') && package.contains([':', '/']) => {
            (format!("server-{position}"), package)
        }
        None => (package.to_owned(), "latest"),
    }
}

fn read_json(file: &Path) -> Result<Value, Problem> {
    serde_json::from_slice(&files::read_untrusted(file, MAX_JSON_BYTES)?).context(file.display())
}

/// The program that npx would choose: the package's only one, or the one named after it.
fn main_program(package: &Path) -> Result<String, Problem> {
    let manifest = read_json(&package.join("package.json"))?;
    let name = manifest["name"].as_str().unwrap_or_default();
    let unscoped = name.rsplit('/').next().unwrap_or(name);
    let chosen = match &manifest["bin"] {
        Value::String(_) => Some(unscoped),
        Value::Object(all) if all.contains_key(unscoped) => Some(unscoped),
        Value::Object(all) if all.values().all(|it| Some(it) == all.values().next()) => {
            all.keys().next().map(String::as_str)
        }
        _ => None,
    };
    // A path here would name a program outside the package.
    chosen.filter(|it| !it.contains('/')).map(str::to_owned).ok_or_else(|| {
        Problem::new(format!("cannot tell which program of {name:?} to run"))
            .with_hint("name both: `npx --package PACKAGE PROGRAM`")
    })
}
