//! Finds the folders that hold a `HOOK.md`.
//!
//! Each runs as a plugin whose id is `hook:NAME`, or `hook:PLUGIN:NAME` if a plugin ships it. No plugin
//! can have such an id, so a hook and a plugin of one name share nothing that is kept by id.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::dialects::hook::{FILE, FileHook};
use crate::dialects::{claimed_id, entry, subfolders};
use crate::discover::shadowed;
use crate::names::id_from_folder;
use crate::planner::Planner;
use crate::secrets::store_command;
use crate::seen::Seen;
use crate::{Context, Discovered, Origin, Paths, Permissions, Plan, Problem};

pub(crate) const PREFIX: &str = "hook:";

/// The name of the file hook that runs as `id`, or `None` for a plugin's id.
pub fn hook_name(id: &str) -> Option<&str> {
    id.strip_prefix(PREFIX)?.rsplit(':').next()
}

/// Where `openclaw.yaml` has the settings of `id`.
pub fn entry_key(id: &str) -> String {
    hook_name(id).map_or_else(|| format!("plugins.entries.{id}"), |name| format!("hooks.entries.{name}"))
}

/// Of hooks with one name, only that of the highest source.
pub(crate) fn discover(
    paths: &Paths,
    planner: &Planner<'_>,
    seen: &Seen,
    plugins: &[Discovered],
    warnings: &mut Vec<Problem>,
) -> Vec<Discovered> {
    let mut candidates = Vec::new();
    for (origin, folder) in [Origin::WorkspaceHook, Origin::ManagedHook].into_iter().zip(paths.hooks()) {
        candidates.extend(hooks_in(&folder).map(|folder| Candidate { origin, folder, shipper: None }));
    }
    // A disabled plugin's hook must not displace one that would run.
    let (enabled, disabled) = plugins.iter().partition::<Vec<_>, _>(|plugin| plugin.enabled);
    for plugin in enabled.into_iter().chain(disabled) {
        let shipped = shipped_hooks(&plugin.folder, warnings).into_iter();
        candidates.extend(shipped.map(|folder| Candidate {
            origin: Origin::PluginHook,
            folder,
            shipper: Some(plugin),
        }));
    }
    let by_default = start_enabled(paths);
    let mut hooks: Vec<Discovered> = Vec::new();
    for hook in candidates.into_iter().map(|candidate| candidate.examine(planner, seen, by_default)) {
        match hooks.iter().find(|winner| hook_name(&winner.id) == hook_name(&hook.id)) {
            Some(winner) => warnings.push(shadowed(&hook, winner)),
            None => hooks.push(hook),
        }
    }
    hooks
}

/// In a folder that is shared with upstream's gateway, hooks are that gateway's to run.
pub(crate) fn start_enabled(paths: &Paths) -> bool {
    !paths.state.join("openclaw.json").exists()
}

pub(crate) fn hooks_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let real = subfolders(folder).into_iter().filter_map(|folder| folder.canonicalize().ok());
    real.filter(|folder| folder.join(FILE).symlink_metadata().is_ok())
}

/// The hook folders that package.json lists in `openclaw.hooks`, or else those in `hooks/`.
fn shipped_hooks(root: &Path, warnings: &mut Vec<Problem>) -> Vec<PathBuf> {
    // Where a broken package.json matters, the plugin itself reports it.
    let package = entry::package_json(root).unwrap_or_default();
    let list = package.root().get("openclaw").get("hooks");
    let listed = list.items().and_then(|items| items.iter().map(|item| item.required_text()).collect());
    let mut listed: Vec<String> = listed.map_err(|problem| warnings.push(problem)).unwrap_or_default();
    if !list.is_set() {
        listed.push("hooks".to_owned());
    }
    let mut folders = Vec::new();
    for relative in listed {
        let folder = root.join(&relative);
        let found: Vec<_> = match folder.join(FILE).exists() {
            true => folder.canonicalize().into_iter().collect(),
            false => hooks_in(&folder).collect(),
        };
        let before = folders.len();
        folders.extend(found.into_iter().filter(|folder| folder.starts_with(root)));
        if list.is_set() && folders.len() == before {
            warnings.push(list.problem(format!("{relative:?} is no hook inside the plugin's folder")));
        }
    }
    folders
}

/// The events that the hook folders in a plugin's package ask for.
pub fn shipped_events(root: &Path) -> BTreeSet<String> {
    let folders = shipped_hooks(root, &mut Vec::new());
    let hooks = folders.iter().filter_map(|folder| FileHook::read(folder, &folder.join(FILE)).ok());
    hooks.flat_map(|hook| hook.spec.declared.hooks).map(|hook| hook.event).collect()
}

pub(crate) struct Candidate<'a> {
    pub origin: Origin,
    pub folder: PathBuf,
    pub shipper: Option<&'a Discovered>,
}

impl Candidate<'_> {
    fn examine(self, planner: &Planner<'_>, seen: &Seen, by_default: bool) -> Discovered {
        let owner = self.shipper.map(|plugin| format!("{}:", plugin.id)).unwrap_or_default();
        self.examine_as(&owner, planner, seen, by_default)
    }

    /// `owner` goes between the prefix and the name in its id.
    pub fn examine_as(self, owner: &str, planner: &Planner<'_>, seen: &Seen, by_default: bool) -> Discovered {
        let file = entry::inside(&self.folder, FILE).context(self.folder.display());
        let mut hook = file.and_then(|_| FileHook::read(&self.folder, &self.folder.join(FILE)));
        // A broken edit must not rename a guard, which would lift it.
        let name = (hook.as_ref().ok().map(|hook| hook.spec.id.clone()))
            .or_else(|| seen.name_at(&self.folder))
            .or_else(|| claimed_id(&self.folder))
            .unwrap_or_else(|| id_from_folder(&self.folder));
        let id = format!("{PREFIX}{owner}{name}");
        if let Ok(FileHook { spec, .. }) = &mut hook {
            spec.id.clone_from(&id);
            // A shipped hook imports from the rest of its package.
            spec.root.clone_from(self.shipper.map_or(&self.folder, |plugin| &plugin.folder));
        }
        let enabled = self.shipper.is_none_or(|plugin| plugin.enabled)
            && planner.chosen_enabled(&id).unwrap_or(by_default);
        let spec = hook.as_ref().ok().map(|hook| Arc::new(hook.spec.clone()));
        let plan = hook.and_then(|hook| self.plan(planner, hook, enabled)).map(Arc::new);
        let spec = plan.as_ref().map(|plan| plan.spec.clone()).ok().or(spec);
        let fails_open = planner.config.fails_open(&id);
        Discovered { id, origin: self.origin, folder: self.folder, enabled, fails_open, spec, plan }
    }

    fn plan(&self, planner: &Planner<'_>, hook: FileHook, enabled: bool) -> Result<Plan, Problem> {
        hook.runnable?;
        let ceiling = self
            .shipper
            .map(|plugin| plugin.plan.as_ref().map(|plan| plan.permissions.clone()).unwrap_or_default());
        let consent = ceiling.clone().unwrap_or_else(Permissions::defaults);
        let plan = planner.plan_within(Arc::new(hook.spec), &consent, ceiling.as_ref(), enabled)?;
        match hook.variables.iter().find(|name| enabled && !plan.env.contains_key(*name)) {
            None => Ok(plan),
            Some(name) => Err(Problem::new(format!("{} needs the variable {name}", plan.id()))
                .with_hint(format!("run `{}`", store_command(plan.id(), name)))),
        }
    }
}
