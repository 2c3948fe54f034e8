//! Chooses the files that go into an archive.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use openclaw_manifest::{Code, Context, McpServer, PluginSpec, Problem, Transport};
use serde::Serialize;
use walkdir::WalkDir;

use super::secrets::is_secret;
use crate::copy::is_clutter;

const MOST_FILES: usize = 50_000;
const MOST_BYTES: u64 = 256 << 20;
const ARCHIVES: [&str; 4] = [".tar.gz", ".tgz", ".whl", ".zip"];

#[derive(Serialize)]
pub struct LeftOut {
    pub path: PathBuf,
    pub reason: Reason,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reason {
    Secret,
    /// By a `.gitignore`.
    Ignored,
    /// Version control, caches, dependencies, the SDK's copy and earlier archives.
    Generated,
    /// A pipe or socket, or a link to anything but a file of the plugin.
    Special,
}

/// The files to pack, by their paths from the root and in order, and what is left out.
pub fn select(spec: &PluginSpec) -> Result<(Vec<PathBuf>, Vec<LeftOut>), Problem> {
    let rules = Rules::of(spec);
    let (mut files, mut left_out, mut bytes) = (Vec::new(), Vec::new(), 0);
    let mut walk = WalkDir::new(&spec.root).min_depth(1).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        let entry = entry.context("cannot pack the plugin")?;
        let name = entry.path().strip_prefix(&spec.root).context(entry.path().display())?;
        if name.to_str().is_none() {
            return Err(Problem::new(format!("the name {name:?} is not UTF-8")).with_hint("rename it"));
        }
        if let Some(reason) = rules.refusal(entry.path(), name) {
            left_out.push(LeftOut { path: name.to_owned(), reason });
            if entry.file_type().is_dir() {
                walk.skip_current_dir();
            }
        } else if !entry.file_type().is_dir() {
            bytes += entry.path().metadata().context(entry.path().display())?.len();
            files.push(name.to_owned());
        }
        if files.len() > MOST_FILES || bytes > MOST_BYTES {
            let (root, mib) = (spec.root.display(), MOST_BYTES >> 20);
            return Err(Problem::new(format!(
                "{root} has more than {MOST_FILES} files or {mib} MiB to pack"
            ))
            .with_hint("name what the plugin does not need in .gitignore"));
        }
    }
    Ok((files, left_out))
}

struct Rules<'a> {
    spec: &'a PluginSpec,
    /// What `.gitignore` lets through.
    tracked: HashSet<PathBuf>,
    /// The files that the manifest names, which are packed wherever they lie.
    named: Vec<PathBuf>,
    /// Folders of built code that the plugin runs.
    built: Vec<PathBuf>,
}

impl<'a> Rules<'a> {
    fn of(spec: &'a PluginSpec) -> Self {
        let (root, tracked, mut named) = (&spec.root, tracked(&spec.root), entry_files(spec));
        let tops = named.iter().filter_map(|file| file.strip_prefix(root).ok()?.iter().next());
        let mut built: Vec<_> = tops.map(|top| root.join(top)).collect();
        built.retain(|top| !tracked.contains(top) && !is_generated(top));
        if let Code::Node { main, .. } = &spec.code {
            let mentions = |file: &PathBuf| fs::read_to_string(file).is_ok_and(|text| text.contains("dist/"));
            if main.starts_with(root.join("dist"))
                || [main, &root.join("package.json")].into_iter().any(mentions)
            {
                built.push(root.join("dist"));
            }
        }
        named.push(spec.manifest.clone());
        Self { spec, tracked, named, built }
    }

    fn refusal(&self, path: &Path, name: &Path) -> Option<Reason> {
        let root = &self.spec.root;
        let real = path.canonicalize().unwrap_or_default();
        let is_packable = real.is_file() || (real.is_dir() && !path.is_symlink());
        let mut lineage = path.ancestors().take_while(|it| it != root);
        if self.named.iter().any(|file| file.starts_with(path)) && is_packable && real.starts_with(root) {
            None
        } else if lineage.any(is_generated) || self.is_archive(name) {
            Some(Reason::Generated)
        } else if is_secret(root, name)
            || real.strip_prefix(root).is_ok_and(|to| to != name && is_secret(root, to))
        {
            Some(Reason::Secret)
        } else if !self.tracked.contains(path) && !self.is_built(path) {
            Some(Reason::Ignored)
        } else {
            (!is_packable || !real.starts_with(root)).then_some(Reason::Special)
        }
    }

    fn is_built(&self, path: &Path) -> bool {
        // Where `*.js` is ignored, the entry's neighbours were compiled along with it.
        let is_like = |entry: &PathBuf| {
            !self.tracked.contains(entry)
                && entry.extension().is_some_and(|extension| path.extension() == Some(extension))
                && path.starts_with(entry.with_file_name(""))
        };
        self.built.iter().any(|folder| path.starts_with(folder))
            || matches!(&self.spec.code, Code::Node { main, .. } if is_like(main))
    }

    /// One that an earlier pack or build left.
    fn is_archive(&self, name: &Path) -> bool {
        let file = name.file_name().unwrap_or_default().to_string_lossy();
        let is_output = name.with_file_name("") == Path::new("dist")
            || file.strip_prefix(&self.spec.id).and_then(|rest| rest.strip_prefix('-')).is_some_and(|rest| {
                rest.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit())
            });
        is_output && ARCHIVES.iter().any(|ending| file.ends_with(ending))
    }
}

fn is_generated(path: &Path) -> bool {
    is_clutter(path) || path.ends_with("node_modules") || path.extension().is_some_and(|it| it == "egg-info")
}

/// The user's global ignore file and `.git/info/exclude` do not count: they differ between machines.
fn tracked(root: &Path) -> HashSet<PathBuf> {
    let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    let mut walk = WalkBuilder::new(root);
    walk.standard_filters(false).git_ignore(true).parents(in_repository).require_git(in_repository);
    walk.filter_entry(|entry| !is_generated(entry.path()));
    // The walk in `select` reports what cannot be read.
    walk.build().flatten().map(ignore::DirEntry::into_path).collect()
}

fn entry_files(spec: &PluginSpec) -> Vec<PathBuf> {
    let names = match &spec.code {
        Code::Node { main, entry } => {
            let others = entry["others"].as_array().into_iter().flatten().filter_map(|it| it.as_str());
            others.map(PathBuf::from).chain([main.clone()]).collect()
        }
        Code::Python { entry } => entry["main"].as_str().map(PathBuf::from).into_iter().collect(),
        Code::Command(words) | Code::Mcp(McpServer { transport: Transport::Stdio(words), .. }) => {
            words.iter().map(PathBuf::from).collect()
        }
        Code::Mcp(McpServer { transport: Transport::Factory(main), .. }) => vec![main.clone()],
        _ => Vec::new(),
    };
    // An argument may be `.env`.
    let is_code = |file: &PathBuf| {
        file.is_file() && file.strip_prefix(&spec.root).is_ok_and(|name| !is_secret(&spec.root, name))
    };
    names.iter().map(|name| spec.root.join(name).components().collect()).filter(is_code).collect()
}
