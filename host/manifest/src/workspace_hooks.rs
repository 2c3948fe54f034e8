//! The hooks of a workspace that a client names.
//!
//! A repository is a stranger's, and plugins may be writing to it. So a hook runs from a copy that is
//! made, out of every plugin's reach, when the user enables it.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::dialects::subfolders;
use crate::file_hooks::{Candidate, hooks_in};
use crate::planner::Planner;
use crate::seen::Seen;
use crate::{Context, Discovered, Environment, Origin, Paths, Problem, hook_name, lock, workspace};

const MOST_FILES: usize = 10_000;
const MOST_BYTES: u64 = 256 << 20;

fn copies(paths: &Paths, workspace: &Path) -> PathBuf {
    paths.host().join("workspace-hooks/1").join(workspace::key(workspace))
}

/// The enabled copies, and then the hooks in the workspace itself, which are all disabled.
fn both(paths: &Paths, workspace: &Path) -> Result<[Vec<Discovered>; 2], Problem> {
    let environment = Environment::of_host();
    let planner = Planner::read(paths, &environment)?;
    let owner = format!("@{}:", workspace::key(workspace));
    let examine = |folder: PathBuf, is_copy: bool| {
        let candidate = Candidate { origin: Origin::WorkspaceHook, folder, shipper: None };
        let hook = candidate.examine_as(&owner, &planner, &Seen::default(), is_copy);
        Discovered { enabled: hook.enabled && is_copy, ..hook }
    };
    let own = hooks_in(&workspace.join("hooks")).filter(|folder| folder.starts_with(workspace));
    let copied = subfolders(&copies(paths, workspace));
    Ok([
        copied.iter().flat_map(|slot| hooks_in(slot)).map(|folder| examine(folder, true)).collect(),
        own.map(|folder| examine(folder, false)).collect(),
    ])
}

/// Each hook once. `workspace` is a real path.
pub fn workspace_hooks(paths: &Paths, workspace: &Path) -> Result<Vec<Discovered>, Problem> {
    let mut ids = std::collections::BTreeSet::new();
    Ok(both(paths, workspace)?.into_iter().flatten().filter(|hook| ids.insert(hook.id.clone())).collect())
}

/// Enables the hook as it now stands in the workspace, or disables it. Gives its id, if it is there.
pub fn switch_workspace_hook(
    paths: &Paths,
    workspace: &Path,
    name: &str,
    enabled: bool,
) -> Result<Option<String>, Problem> {
    let _one_at_a_time = lock(paths, "workspace-hooks")?;
    let [old, own] = both(paths, workspace)?.map(|mut hooks| {
        hooks.retain(|hook| hook_name(&hook.id) == Some(name));
        hooks
    });
    let Some(hook) = own.first().or(old.first().filter(|_| !enabled)) else { return Ok(None) };
    if enabled {
        hook.plan.clone()?;
        let copied = copy(&hook.folder, &copies(paths, workspace), name);
        copied.context(format_args!("cannot enable the hook in {}", hook.folder.display()))?;
    }
    for Discovered { folder, .. } in &old {
        let slot = folder.parent().expect("a copy is in a folder of its own");
        std::fs::remove_dir_all(slot).context(slot.display())?;
    }
    Ok(Some(hook.id.clone()))
}

/// Into a new folder each time, so that a running hook is reloaded.
fn copy(hook: &Path, copies: &Path, name: &str) -> std::io::Result<()> {
    std::fs::create_dir_all(copies)?;
    let staged = tempfile::Builder::new().prefix(".").tempdir_in(copies)?;
    let (copy, mut bytes) = (staged.path().join(name), 0);
    for (count, entry) in WalkDir::new(hook).into_iter().enumerate() {
        let entry = entry?;
        let relative = entry.path().strip_prefix(hook).expect("the walk stays under its root");
        bytes += entry.metadata()?.len();
        if count == MOST_FILES || bytes > MOST_BYTES {
            let limits = format!("it has more than {MOST_FILES} files or {} MiB", MOST_BYTES >> 20);
            return Err(std::io::Error::other(limits));
        }
        match entry.file_type() {
            kind if kind.is_dir() => std::fs::create_dir_all(copy.join(relative))?,
            kind if kind.is_file() => drop(std::fs::copy(entry.path(), copy.join(relative))?),
            _ => return Err(std::io::Error::other(format!("{relative:?} is a link or a special file"))),
        }
    }
    let hidden = staged.path().file_name().unwrap_or_default().to_string_lossy();
    std::fs::rename(staged.path(), copies.join(hidden.trim_start_matches('.')))
}
