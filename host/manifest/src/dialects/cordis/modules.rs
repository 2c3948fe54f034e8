//! Where the code of each entry comes from: the plugin's folder, its `node_modules`, npm or git.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::Problem;
use crate::dialects::entry::{self, INDEX_FILES};
use crate::document::Node;
use crate::fingerprint::NOT_SOURCE;

/// DeepSeek Harness's packages work together only within one release.
const HARNESS: (&str, &str) = ("@deepseek-ai/dsh-", "0.1.0-rc.8");
/// What the host supplies. It serves the two unscoped names with the scoped packages, and lists them so
/// that a package which depends on one does not get another.
const LIBRARIES: [(&str, &str); 8] = [
    ("@deepseek-ai/cordis", "4.0.4"),
    ("@deepseek-ai/cordis-plugin-loader", "1.0.5"),
    ("@deepseek-ai/schemastery", "3.18.4"),
    ("@deepseek-ai/dsh-system-prompt", HARNESS.1),
    ("@deepseek-ai/dsh-tools", HARNESS.1),
    ("@deepseek-ai/dsh-web", HARNESS.1),
    ("cordis", "npm:@deepseek-ai/cordis@4.0.4"),
    ("schemastery", "npm:@deepseek-ai/schemastery@3.18.4"),
];
const GIT_PREFIXES: [&str; 7] = ["git+", "git://", "github:", "git@", "https://", "http://", "ssh://"];
const DEEPEST: usize = 5;
const MOST_FOLDERS: usize = 10_000;

pub(super) struct Modules<'a> {
    root: &'a Path,
    /// What the plugin's own package.json depends on, which is installed as for any Node plugin.
    own: BTreeSet<String>,
    /// The folders of the packages inside the plugin, by their names.
    siblings: BTreeMap<String, PathBuf>,
    /// What an install must fetch, as package.json's `dependencies`.
    wanted: BTreeMap<String, String>,
    /// The packages that entries name.
    named: BTreeSet<String>,
    /// The files that entries name, which `plugin pack` must not leave out.
    files: BTreeSet<String>,
}

impl<'a> Modules<'a> {
    pub fn survey(root: &'a Path) -> Result<Self, Problem> {
        let folders =
            WalkDir::new(root).max_depth(DEEPEST).sort_by_file_name().into_iter().filter_entry(|it| {
                let name = it.file_name().to_string_lossy();
                let is_source = !name.starts_with('.') && !NOT_SOURCE.contains(&&*name);
                it.file_type().is_dir() && (it.depth() == 0 || is_source)
            });
        let (mut own, mut siblings, mut wanted) = (BTreeSet::new(), BTreeMap::new(), BTreeMap::new());
        for folder in folders.take(MOST_FOLDERS).flatten().map(walkdir::DirEntry::into_path) {
            let package = entry::package_json(&folder)?;
            for (name, range) in package.root().get("dependencies").entries()? {
                let range = range.text()?.unwrap_or_default();
                if folder == root {
                    own.insert(name.to_owned());
                } else if !range.starts_with("workspace:") && !folder.join("node_modules").join(name).exists()
                {
                    wanted.entry(name.to_owned()).or_insert(range);
                }
            }
            if let Some(name) = package.root().get("name").text()? {
                siblings.entry(name).or_insert(folder);
            }
        }
        Ok(Self { root, own, siblings, wanted, named: BTreeSet::new(), files: BTreeSet::new() })
    }

    /// What the SDK imports for the entry that `node` names: a file or a package.
    pub fn locate(&mut self, node: &Node<'_>) -> Result<String, Problem> {
        let text = node.required_text()?;
        if GIT_PREFIXES.iter().any(|prefix| text.starts_with(prefix)) {
            let name = format!("git-entry-{}", self.named.len());
            self.wanted.insert(name.clone(), git_address(&text));
            self.named.insert(name.clone());
            return Ok(name);
        }
        if text.starts_with(['.', '/']) || self.root.join(&text).is_file() {
            let place = self.root.join(&text);
            let file = if place.is_dir() { self.main_of(&place)? } else { None };
            let file = file.map_or_else(|| entry::existing(self.root, node, &text), Ok)?;
            return Ok(self.keep(&file));
        }
        let (specifier, range) = match text.rsplit_once('@') {
            Some((specifier, range)) if !specifier.is_empty() => (specifier, Some(range)),
            _ => (text.as_str(), None),
        };
        let name = package_of(specifier).ok_or_else(|| {
            node.problem("is not a file, a package or a git address").with_hint(
                "write it like ./plugin.ts, @scope/name@1.2.0 or https://example.com/plugin.git#v1",
            )
        })?;
        if let Some(folder) = self.siblings.get(specifier) {
            let main = self.main_of(folder)?.ok_or_else(|| {
                node.problem(format!("the package in {} has no main file", folder.display()))
                    .with_hint("build it, or correct `main` in its package.json")
            })?;
            return Ok(self.keep(&main));
        }
        let usual = if name.starts_with(HARNESS.0) { HARNESS.1 } else { "latest" };
        self.wanted.insert(name.clone(), range.unwrap_or(usual).to_owned());
        self.named.insert(name);
        Ok(specifier.to_owned())
    }

    fn keep(&mut self, file: &Path) -> String {
        let file = file.to_string_lossy().into_owned();
        self.files.insert(file.clone());
        file
    }

    /// A package's `main`, or its source if it has not been built.
    fn main_of(&self, folder: &Path) -> Result<Option<PathBuf>, Problem> {
        let Some(folder) = folder.canonicalize().ok().filter(|it| it.starts_with(self.root)) else {
            return Ok(None);
        };
        let main = entry::package_json(&folder)?.root().get("main").text()?;
        let indexes = ["", "src/"].iter().flat_map(|inner| INDEX_FILES.map(|file| format!("{inner}{file}")));
        Ok(main.into_iter().chain(indexes).find_map(|file| entry::inside(&folder, &file).ok()?))
    }

    /// The fields of `entry` that say where modules are.
    pub fn describe(mut self) -> Result<Value, Problem> {
        let libraries = BTreeMap::from(LIBRARIES);
        self.wanted.retain(|name, _| {
            let is_here = self.own.contains(name) || self.root.join("node_modules").join(name).exists();
            !is_here && !self.siblings.contains_key(name) && !libraries.contains_key(name.as_str())
        });
        let mut mains = BTreeMap::new();
        for (name, folder) in &self.siblings {
            mains.extend(self.main_of(folder)?.map(|main| (name, main.to_string_lossy().into_owned())));
        }
        self.files.extend(mains.values().cloned());
        Ok(json!({
            "libraries": libraries,
            "packages": self.wanted,
            "named": self.named,
            "siblings": mains,
            "others": self.files,
        }))
    }
}

/// As npm writes it.
fn git_address(text: &str) -> String {
    match text.split_once(['@', ':']) {
        Some(("git", _)) if text.starts_with("git@") => format!("git+ssh://{text}"),
        Some(("https" | "http" | "ssh", _)) => format!("git+{text}"),
        _ => text.to_owned(),
    }
}

fn package_of(specifier: &str) -> Option<String> {
    let length = if specifier.starts_with('@') { 2 } else { 1 };
    let parts: Vec<_> = specifier.trim_start_matches('@').split('/').take(length).collect();
    let is_name = |part: &&str| {
        part.starts_with(|it: char| it.is_ascii_alphanumeric())
            && part.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it))
    };
    let scope = if length == 2 { "@" } else { "" };
    (parts.len() == length && parts.iter().all(is_name)).then(|| format!("{scope}{}", parts.join("/")))
}
