//! npm, pnpm, uv and Cargo workspaces, through which a repository's plugins share code.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use serde_json::Value;
use walkdir::WalkDir;

use super::{Language, read_data};

const DEEPEST: usize = 5;
const MOST_ENTRIES: usize = 50_000;

pub struct Workspace {
    pub root: PathBuf,
    language: Language,
    included: GlobSet,
    excluded: GlobSet,
}

impl Workspace {
    /// The workspace that names `folder` as a member, or has it as its root. Nothing above `top` counts.
    pub fn of(folder: &Path, language: Language, top: &Path) -> Option<Self> {
        let mut roots = folder.ancestors().take_while(|root| root.starts_with(top));
        roots.find_map(|root| Self::at(root, language).filter(|it| root == folder || it.has(folder)))
    }

    fn at(root: &Path, language: Language) -> Option<Self> {
        let read = |name| read_data(&root.join(name)).unwrap_or_default();
        let file = read(language.project_file());
        let (members, excluded) = match language {
            Language::Python => members_of(&file["tool"]["uv"]["workspace"]),
            Language::Rust => members_of(&file["workspace"]),
            Language::Node => {
                let pnpm = read("pnpm-workspace.yaml");
                let lists = [&pnpm["packages"], &file["workspaces"], &file["workspaces"]["packages"]];
                lists.into_iter().flat_map(texts).partition(|glob| !glob.starts_with('!'))
            }
        };
        let (included, excluded) = (globs(&members)?, globs(&excluded)?);
        (!members.is_empty()).then(|| Self { root: root.to_owned(), language, included, excluded })
    }

    fn has(&self, folder: &Path) -> bool {
        let is_named = |name| self.included.is_match(name) && !self.excluded.is_match(name);
        folder.strip_prefix(&self.root).is_ok_and(is_named)
            && folder.join(self.language.project_file()).is_file()
    }

    /// Without the root.
    pub fn members(&self) -> Vec<PathBuf> {
        let walk = WalkDir::new(&self.root).min_depth(1).max_depth(DEEPEST).sort_by_file_name().into_iter();
        let folders = walk.filter_entry(|entry| {
            let name = entry.file_name().to_string_lossy();
            entry.file_type().is_dir() && !name.starts_with('.') && name != "node_modules" && name != "target"
        });
        folders.take(MOST_ENTRIES).flatten().map(|it| it.into_path()).filter(|it| self.has(it)).collect()
    }
}

fn members_of(workspace: &Value) -> (Vec<String>, Vec<String>) {
    (texts(&workspace["members"]), texts(&workspace["exclude"]))
}

pub fn texts(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}

fn globs(patterns: &[String]) -> Option<GlobSet> {
    let mut set = GlobSet::builder();
    for pattern in patterns {
        let pattern = pattern.trim_start_matches('!').trim_start_matches("./").trim_end_matches('/');
        set.add(GlobBuilder::new(pattern).literal_separator(true).build().ok()?);
    }
    set.build().ok()
}
