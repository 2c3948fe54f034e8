//! A Node plugin's own dependencies, and its build.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use openclaw_manifest::{Code, Context, Plan, Problem};
use openclaw_supervisor::PluginLog;
use serde_json::Value;
use walkdir::WalkDir;

use super::index::Logins;
use super::npm::overrides;
use super::{Language, SUPPLIED, is_supplied, read_data, read_text};
use crate::{Runtimes, files, off_thread, sdk};

pub const LOCK: &str = "package-lock.json";
const NPM_LOCKS: [&str; 2] = ["npm-shrinkwrap.json", LOCK];
const PNPM_FILES: [&str; 2] = ["pnpm-lock.yaml", "pnpm-workspace.yaml"];
/// The last to read every lock file since pnpm 8's, and to take no settings from `pnpm-workspace.yaml`.
const PNPM: &str = "pnpm@9.15.9";
const SECTIONS: [&str; 4] = ["dependencies", "optionalDependencies", "peerDependencies", "devDependencies"];

#[derive(Clone)]
struct Project {
    root: PathBuf,
    members: Vec<PathBuf>,
    /// The packages whose `build` script must run, in order.
    unbuilt: Vec<PathBuf>,
    lacks_packages: bool,
    uses_pnpm: bool,
}

impl Runtimes {
    pub(super) async fn node_dependencies(&self, plan: &Plan, log: &PluginLog) -> Result<(), Problem> {
        let project = self.blocking(plan, Self::node_project).await?;
        let is_copy = self.slot_of(&project.root).is_some();
        let modules = project.root.join("node_modules");
        if project.lacks_packages && is_copy {
            self.fetch_packages(plan, &project, log).await?;
        } else if project.lacks_packages && project.members.is_empty() && !modules.exists() {
            // The user's own files are left as they are: only the finished node_modules moves in.
            let draft = tempfile::tempdir_in(&project.root).context(project.root.display())?;
            for name in NPM_LOCKS.iter().chain(&PNPM_FILES).chain(&["package.json"]) {
                if project.root.join(name).exists() {
                    fs::write(draft.path().join(name), read_text(&project.root.join(name))?).context(name)?;
                }
            }
            self.fetch_packages(plan, &Project { root: draft.path().into(), ..project.clone() }, log).await?;
            fs::rename(draft.path().join("node_modules"), &modules).context(modules.display())?;
        }
        self.lend_packages(plan, log).await?;
        let sdk = self.blocking(plan, |this, _| sdk::NODE.unpack(&this.paths.cache)).await?;
        let fetched = project.lacks_packages;
        if fetched && is_copy && !project.unbuilt.is_empty() {
            lend_types(&modules, &sdk).context(modules.display())?;
        }
        let root = project.root.clone();
        let is_scriptless =
            matches!(&plan.spec.code, Code::Node { entry, .. } if entry["installScripts"] == false);
        let runs_scripts = fetched && !is_scriptless;
        let scripted =
            off_thread(move || Ok(if runs_scripts { with_install_scripts(&root) } else { BTreeSet::new() }));
        let scripted = scripted.await?;
        if !scripted.is_empty() {
            let mut npm = self.npm(plan, Logins::Withheld).await?;
            npm.arg("rebuild").arg("--prefix").arg(&project.root).arg("--");
            npm.args.extend(scripted.iter().map(Into::into));
            // These scripts are a stranger's code too, so an operator's `network: false` holds for them.
            let is_denied = plan.spec.permissions.network && !plan.permissions.network;
            npm.network = !is_denied;
            match self.run_in(plan, "npm rebuild", npm, &project.root, log).await {
                Err(_) if is_denied => log.note("an install script failed with the network denied; going on"),
                outcome => drop(outcome?),
            }
        }
        for package in &project.unbuilt {
            let mut npm = self.npm(plan, Logins::Withheld).await?;
            npm.arg("run").arg("build").arg("--prefix").arg(package).read.push(sdk.clone());
            npm.network = false;
            self.run_in(plan, "npm run build", npm, &project.root, log).await?;
        }
        Ok(())
    }

    fn node_project(&self, plan: &Plan) -> Result<Project, Problem> {
        let own = &plan.spec.root;
        let (root, members) = match self.workspace(plan, Language::Node) {
            Some(workspace) => (workspace.root.clone(), workspace.members()),
            None => (own.clone(), Vec::new()),
        };
        let packages = members.iter().map(|it| Ok((it.clone(), read_data(&it.join("package.json"))?)));
        let mut unvisited = packages.collect::<Result<Vec<_>, Problem>>()?;
        unvisited.retain(|(folder, _)| folder != own);
        let (package, mut unbuilt) = (read_data(&own.join("package.json"))?, Vec::new());
        add_unbuilt(&package, &mut unvisited, &mut unbuilt);
        if matches!(&plan.spec.code, Code::Node { main, .. } if !own.join(main).exists()) {
            unbuilt.push(own.clone());
        }
        let is_missing =
            |name: &str| [own, &root].iter().all(|it| !it.join("node_modules").join(name).exists());
        let sections = if unbuilt.is_empty() { &SECTIONS[..3] } else { &SECTIONS[..] };
        let is_optional = |name: &str| package["peerDependenciesMeta"][name]["optional"] == true;
        let is_unfindable =
            |name: &str| members.is_empty() && SECTIONS.iter().any(|it| is_member(&package[it][name]));
        let mut needed = names(&package, sections)
            .filter(|name| !is_supplied(name) && !is_optional(name) && !is_unfindable(name));
        let lacks_packages =
            needed.any(is_missing) || !unbuilt.is_empty() && !root.join("node_modules").exists();
        let has = |names: &[&str]| names.iter().any(|name| root.join(name).exists());
        let uses_pnpm = has(&PNPM_FILES) && !has(&NPM_LOCKS);
        Ok(Project { root, members, unbuilt, lacks_packages, uses_pnpm })
    }

    /// Runs none of the plugin's or the packages' code, so it may have the user's logins.
    async fn fetch_packages(&self, plan: &Plan, project: &Project, log: &PluginLog) -> Result<(), Problem> {
        let stand_in = self.blocking(plan, |this, _| this.npm_stand_in()).await?;
        let (root, mut originals) = (&project.root, Originals::default());
        let mut tool = self.npm(plan, Logins::Given).await?;
        // It could name a program to run, or send a login elsewhere.
        let settings = originals.replace(&root.join(".npmrc"), "")?.replace(' ', "");
        originals.replace(&root.join("pnpm-lock.yaml"), &read_text(&root.join("pnpm-lock.yaml"))?)?;
        for folder in project.members.iter().chain([root]) {
            let mut package = read_data(&folder.join("package.json"))?;
            if !package.is_object() {
                package = Value::Object(Default::default());
            }
            trim(&mut package, project);
            if folder == root {
                let (pointer, protocol) = if project.uses_pnpm { ("pnpm", "link") } else { ("", "file") };
                let holder = if pointer.is_empty() { &mut package } else { object(&mut package, pointer) };
                for (name, place) in overrides(&stand_in, protocol) {
                    object(holder, "overrides")[name] = place;
                }
            }
            originals.replace(&folder.join("package.json"), &package.to_string())?;
        }
        let pinned = self.builds_of(root).map(|builds| builds.join(LOCK));
        let own_lock = NPM_LOCKS.map(|name| root.join(name)).into_iter().find(|lock| lock.exists());
        let lock = own_lock.clone().unwrap_or_else(|| root.join(LOCK));
        originals.replace(
            &lock,
            &own_lock.as_ref().or(pinned.as_ref()).map_or(Ok(String::new()), |it| npm_lock(it))?,
        )?;

        let title = if project.uses_pnpm {
            let pnpm = self.npm_packages(plan, &[PNPM], log).await?.join("node_modules/pnpm");
            tool.args = vec![pnpm.join("bin/pnpm.cjs").into()];
            tool.read.push(pnpm);
            let flags = "--no-frozen-lockfile --ignore-pnpmfile --config.node-linker=hoisted \
                --config.confirm-modules-purge=false --package-import-method=copy --reporter=append-only";
            tool.arg("install").args.extend(flags.split_whitespace().map(Into::into));
            tool.arg("--store-dir=~/store");
            "pnpm install"
        } else {
            tool.arg("install").arg("--omit-lockfile-registry-resolved").arg("--prefix").arg(root);
            tool.arg(format!("--legacy-peer-deps={}", settings.contains("legacy-peer-deps=true")));
            "npm install"
        };
        tool.arg("--ignore-scripts").read.push(stand_in);
        self.run_in(plan, title, tool, root, log).await?;
        if let Some(pinned) = pinned.filter(|_| own_lock.is_none() && !project.uses_pnpm) {
            files::write_with_parents(&pinned, npm_lock(&lock)?.as_bytes()).context(pinned.display())?;
        }
        fs::create_dir_all(root.join("node_modules")).context(root.display())?;
        originals.restore()
    }
}

fn names<'a>(package: &'a Value, sections: &'a [&str]) -> impl Iterator<Item = &'a str> {
    sections
        .iter()
        .filter_map(|section| package[section].as_object())
        .flat_map(|it| it.keys())
        .map(String::as_str)
}

/// Adds the workspace's packages that `package` needs and whose main file has yet to be built.
fn add_unbuilt(package: &Value, unvisited: &mut Vec<(PathBuf, Value)>, unbuilt: &mut Vec<PathBuf>) {
    for name in names(package, &SECTIONS) {
        let Some(index) = unvisited.iter().position(|(_, member)| member["name"] == name) else { continue };
        let (folder, member) = unvisited.swap_remove(index);
        add_unbuilt(&member, unvisited, unbuilt);
        let main = folder.join(member["main"].as_str().unwrap_or("index.js"));
        if member["scripts"]["build"].is_string() && !main.exists() {
            unbuilt.push(folder);
        }
    }
}

/// The object at `key`, made if there is none.
fn object<'a>(parent: &'a mut Value, key: &str) -> &'a mut Value {
    if !parent[key].is_object() {
        parent[key] = Value::Object(Default::default());
    }
    &mut parent[key]
}

fn is_member(version: &Value) -> bool {
    version.as_str().is_some_and(|version| version.starts_with("workspace:"))
}

/// Leaves out what the host supplies, what only the author needs, and what npm would refuse.
fn trim(package: &mut Value, project: &Project) {
    let builds = !project.unbuilt.is_empty();
    let is_alias = |wanted: &str| {
        wanted.strip_prefix("npm:").is_some_and(|it| is_supplied(it.split('@').next().unwrap_or_default()))
    };
    for section in SECTIONS {
        if let Some(wanted) = package.get_mut(section).and_then(Value::as_object_mut) {
            wanted.retain(|name, version| !is_supplied(name) && !version.as_str().is_some_and(is_alias));
            wanted.retain(|_, version| project.uses_pnpm || !is_member(version));
        }
    }
    if let Some(fields) = package.as_object_mut() {
        let is_authors = |key: &str| ["scripts", "packageManager", "devEngines"].contains(&key);
        fields.retain(|key, _| !is_authors(key) && (builds || key != "devDependencies"));
    }
}

/// The text of npm's lock file without what the host supplies. Empty if there is none.
fn npm_lock(file: &Path) -> Result<String, Problem> {
    let mut lock = read_data(file)?;
    if let Some(packages) = lock.get_mut("packages").and_then(Value::as_object_mut) {
        packages.retain(|place, package| {
            let is_inside =
                place.split("node_modules/").skip(1).any(|it| is_supplied(it.trim_end_matches('/')));
            !is_inside && (place.is_empty() || !package["name"].as_str().is_some_and(is_supplied))
        });
    }
    Ok(if lock.is_null() { String::new() } else { lock.to_string() })
}

/// The files that were changed for the package manager, as they were. Empty text stands for no file.
#[derive(Default)]
struct Originals(Vec<(PathBuf, String)>);

impl Originals {
    fn replace(&mut self, file: &Path, text: &str) -> Result<String, Problem> {
        let original = read_text(file)?;
        self.0.push((file.to_owned(), original.clone()));
        Self::write(file, text).map(|()| original)
    }

    fn restore(self) -> Result<(), Problem> {
        self.0.iter().try_for_each(|(file, text)| Self::write(file, text))
    }

    fn write(file: &Path, text: &str) -> Result<(), Problem> {
        match text {
            "" if !file.exists() => Ok(()),
            "" => fs::remove_file(file),
            _ => files::write_atomically(file, text.as_bytes()),
        }
        .context(file.display())
    }
}

/// Lets a build find the SDK's types under the names that the plugin imports.
fn lend_types(modules: &Path, sdk: &Path) -> std::io::Result<()> {
    for link in SUPPLIED.iter().map(|name| modules.join(name)) {
        if link.is_symlink() {
            fs::remove_file(&link)?;
        }
        if !link.exists() {
            symlink(sdk, link)?;
        }
    }
    Ok(())
}

/// The fetched packages that have something to run or compile when they are installed.
fn with_install_scripts(root: &Path) -> BTreeSet<String> {
    let is_modules = |folder: Option<&Path>| folder.is_some_and(|it| it.ends_with("node_modules"));
    let folders = WalkDir::new(root).into_iter().flatten().filter(|it| it.file_type().is_dir());
    let packages = folders.map(|it| it.into_path()).filter(|folder| {
        let is_scope =
            |it: &&Path| it.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"));
        is_modules(folder.parent()) || is_modules(folder.parent().filter(is_scope).and_then(Path::parent))
    });
    let scripted = packages.filter_map(|folder| {
        let package = read_data(&folder.join("package.json")).ok()?;
        let has_script =
            ["preinstall", "install", "postinstall"].iter().any(|it| package["scripts"][it].is_string());
        (has_script || folder.join("binding.gyp").exists())
            .then(|| package["name"].as_str().map(str::to_owned))?
    });
    scripted.collect()
}
