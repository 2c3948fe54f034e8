//! The npm packages that a Node plugin's `entry` asks for, apart from its package.json: `libraries`, which
//! its dialect pins, and `packages`, which its manifest names.

use std::path::PathBuf;

use openclaw_manifest::{Code, Context, Plan, Problem};
use openclaw_supervisor::PluginLog;
use serde_json::{Map, Value};

use super::index::Logins;
use super::npm::Order;
use super::read_data;
use crate::{Runtimes, off_thread, typescript};

pub struct EntryPackages {
    /// Holds their `node_modules`.
    pub folder: PathBuf,
    /// The packages that were published as TypeScript.
    pub uncompiled: Vec<PathBuf>,
}

fn asked(plan: &Plan, key: &str) -> Map<String, Value> {
    let Code::Node { entry, .. } = &plan.spec.code else { return Map::new() };
    entry[key].as_object().cloned().unwrap_or_default()
}

fn order(plan: &Plan) -> Option<Order> {
    let (libraries, packages) = (asked(plan, "libraries"), asked(plan, "packages"));
    // npm runs the `prepare` script of a git package, whatever it is told.
    let runs_code = packages.values().filter_map(Value::as_str).any(|it| it.contains([':', '/']));
    (!libraries.is_empty()).then(|| Order {
        dependencies: libraries.clone().into_iter().chain(packages).collect(),
        overrides: libraries,
        logins: if runs_code { Logins::Withheld } else { Logins::Given },
    })
}

impl Runtimes {
    pub(super) async fn fetch_entry_packages(&self, plan: &Plan, log: &PluginLog) -> Result<(), Problem> {
        let Some(order) = order(plan) else { return Ok(()) };
        self.npm_install(plan, order, log).await.map(drop)
    }

    /// For a start. A plugin that was only copied in gets the libraries, and nothing of its own choosing.
    pub(crate) async fn entry_packages(
        &self,
        plan: &Plan,
        log: &PluginLog,
    ) -> Result<Option<EntryPackages>, Problem> {
        let Some(order) = order(plan) else { return Ok(None) };
        let names: Vec<_> = asked(plan, "packages").into_iter().map(|(name, _)| name).collect();
        if !names.is_empty() && !self.npm_folder(plan, &order).is_dir() {
            let hint = "only an install fetches packages: run `openclaw plugin install` on its folder";
            return Err(Problem::new(format!("it needs {}", names.join(", "))).with_hint(hint));
        }
        let folder = self.npm_install(plan, order, log).await?;
        off_thread(move || {
            let folder = folder.canonicalize().context(folder.display())?;
            let packages = names.iter().map(|name| folder.join("node_modules").join(name));
            let uncompiled = packages.filter(|package| {
                let about = read_data(&package.join("package.json")).unwrap_or_default();
                about["main"].as_str().is_some_and(|main| typescript::is_source(main.as_ref()))
            });
            let uncompiled = uncompiled.filter(|package| !package.is_symlink()).collect();
            Ok(Some(EntryPackages { folder, uncompiled }))
        })
        .await
    }
}
