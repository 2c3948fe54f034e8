//! The crate through its public API, on real folders.

mod config;
mod denials;
mod discovery;
mod manifests;
mod permissions;
mod state;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use openclaw_manifest::{
    Discovery, Environment, Install, Installed, Paths, Permissions, Plan, PluginSpec, Problem, Stored,
    discover_with,
};

struct World {
    _folder: tempfile::TempDir,
    paths: Paths,
    environment: Environment,
}

impl World {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let paths = Paths { state: root.join("我的 state"), cache: root.join("cache") };
        Self { _folder: folder, paths, environment: Environment::default() }
    }

    /// A world with the copied plugin `p`, whose manifest ends with `more`.
    fn with_plugin(more: &str) -> Self {
        let world = Self::new();
        world.plugin("plugins/p", "p", more);
        world
    }

    fn write(&self, file: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let file = self.paths.state.join(file);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(&file, content).unwrap();
        file
    }

    fn plugin(&self, folder: &str, id: &str, more: &str) -> PathBuf {
        self.write(&format!("{folder}/openclaw_plugin.yaml"), format!("name: {id}\ncommand: [sh]\n{more}"));
        self.paths.state.join(folder)
    }

    fn install(&self, folder: &Path) {
        let install = Install::new(&PluginSpec::read(folder).unwrap(), "test");
        Installed::update(&self.paths, |index| Ok(index.record(install))).unwrap();
    }

    fn store<R>(&self, change: impl FnOnce(&mut Stored) -> R) {
        Stored::update(&self.paths, |stored| Ok(change(stored))).unwrap();
    }

    fn set(&mut self, name: &str, value: &str) {
        self.environment.0.insert(name.into(), value.into());
    }

    /// Makes `entry`, which lands on line 3, the config of `p`.
    fn configure(&self, entry: &str) -> &Self {
        self.write("openclaw.yaml", format!("plugins:\n  entries:\n    p: {entry}\n"));
        self
    }

    fn discover(&self) -> Result<Discovery, Problem> {
        discover_with(&self.paths, &self.environment)
    }

    fn ids(&self) -> Vec<String> {
        self.discover().unwrap().plugins.into_iter().map(|plugin| plugin.id).collect()
    }

    fn outcome(&self) -> Result<Arc<Plan>, Problem> {
        self.discover().unwrap().plugins.into_iter().find(|plugin| plugin.id == "p").unwrap().plan
    }

    fn plan(&self) -> Arc<Plan> {
        self.outcome().unwrap()
    }
}

fn words(words: &str) -> Permissions {
    Permissions::from_words(words.split_whitespace()).unwrap()
}

#[track_caller]
fn says(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}

#[track_caller]
fn fails<T>(outcome: Result<T, Problem>, parts: &[&str]) -> Problem {
    let Err(problem) = outcome else { panic!("expected a problem with {parts:?}") };
    says(&problem, parts);
    problem
}
