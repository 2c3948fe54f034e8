//! Finds the plugins of a state directory and settles how each is to run.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::dialects::{claimed_id, has_manifest, subfolders};
use crate::names::{id_from_folder, nearest};
use crate::planner::Planner;
use crate::seen::Seen;
use crate::{
    Environment, Installed, Paths, Permissions, Plan, PluginSpec, Problem, file_hooks, find_plugins,
    hook_name,
};

pub struct Discovery {
    pub settings: Settings,
    /// First installed first, which settles clashes of tool names; then the file hooks. Ids are unique.
    pub plugins: Vec<Discovered>,
    /// The host's own hooks, which have no folder and no process.
    pub bundled: Vec<Discovered>,
    /// What is amiss without stopping anything, such as config for a plugin that is not there.
    pub warnings: Vec<Problem>,
}

/// The parts of the operator's config that concern no single plugin.
#[derive(Clone, Default, PartialEq)]
pub struct Settings {
    pub tools: ToolPolicy,
    pub agents: BTreeMap<String, crate::Agent>,
    pub providers: BTreeMap<String, Result<crate::Provider, Problem>>,
    /// For a service, the plugin that is to provide it.
    pub service_providers: BTreeMap<String, String>,
    pub http: crate::HttpSettings,
    pub webhooks: BTreeMap<String, crate::Webhook>,
}

/// Globs, known to be valid. Deny wins; without `allow`, everything is allowed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolPolicy {
    pub allow: Option<Vec<String>>,
    pub deny: Vec<String>,
}

#[derive(Clone, PartialEq)]
pub struct Discovered {
    /// From the index or the folder's name when the manifest cannot be read.
    pub id: String,
    pub origin: Origin,
    pub folder: PathBuf,
    pub enabled: bool,
    /// Its guards let things through when it is down or late.
    pub fails_open: bool,
    pub spec: Option<Arc<PluginSpec>>,
    /// A disabled plugin's config is neither expanded nor checked.
    pub plan: Result<Arc<Plan>, Problem>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Installed,
    /// Installed with `--link`.
    Linked,
    /// Put into the plugins folder by hand.
    Copied,
    /// Named in `plugins.load.paths`.
    LoadPath,
    WorkspaceHook,
    ManagedHook,
    /// A hook folder in a plugin's package.
    PluginHook,
    BundledHook,
}

/// Where a hook comes from. Among equal priorities, the earlier runs first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HookSource {
    Workspace,
    Managed,
    Plugin,
    Bundled,
}

impl Origin {
    pub fn hook_source(self) -> HookSource {
        match self {
            Self::WorkspaceHook => HookSource::Workspace,
            Self::ManagedHook => HookSource::Managed,
            Self::BundledHook => HookSource::Bundled,
            _ => HookSource::Plugin,
        }
    }
}

/// Fails only when the config as a whole, or a stored file, cannot be read. Runs no plugin code.
pub fn discover(paths: &Paths) -> Result<Discovery, Problem> {
    discover_with(paths, &Environment::of_host())
}

/// [`discover`], with variables taken from `environment`.
pub fn discover_with(paths: &Paths, environment: &Environment) -> Result<Discovery, Problem> {
    let planner = Planner::read(paths, environment)?;
    let mut warnings = Vec::new();
    let seen = Seen::read(paths).unwrap_or_else(|problem| {
        warnings.push(problem);
        Seen::default()
    });

    let mut plugins: Vec<Discovered> = Vec::new();
    for candidate in candidates(paths, &planner.config.load_paths, &mut warnings)? {
        let plugin = candidate.examine(&planner, &seen);
        match plugins.iter().find(|winner| winner.id == plugin.id) {
            Some(winner) => warnings.push(shadowed(&plugin, winner)),
            None => plugins.push(plugin),
        }
    }
    // Of those seen for the first time, a load path is the likeliest to be the newcomer.
    plugins.sort_by_cached_key(|plugin| (seen.place(&plugin.id), plugin.origin == Origin::LoadPath));
    plugins.extend(file_hooks::discover(paths, &planner, &seen, &plugins, &mut warnings));
    warnings.extend(seen.record(paths, &plugins).err());
    let bundled = crate::bundled::discover(paths, &planner, &plugins);

    for (section, noun) in [("plugins", "plugin"), ("hooks", "hook")] {
        let named = plugins.iter().chain(&bundled).filter_map(|plugin| match hook_name(&plugin.id) {
            Some(name) => (noun == "hook").then_some((name, plugin)),
            None => (noun == "plugin").then_some((plugin.id.as_str(), plugin)),
        });
        let named: BTreeMap<&str, &Discovered> = named.collect();
        for (name, entry) in planner.config.entries(section) {
            warnings.extend(match named.get(name) {
                Some(plugin) => plugin.spec.as_ref().and_then(|spec| planner.misspelt_config(spec)),
                None => {
                    let hint = match nearest(name, named.keys().copied()) {
                        Some(near) => format!("did you mean `{near}`?"),
                        None => format!("install the {noun}, or remove this entry"),
                    };
                    Some(entry.problem(format!("there is no such {noun}")).with_hint(hint))
                }
            });
        }
    }
    let webhooks = planner.config.settings.webhooks.values();
    warnings.extend(webhooks.filter_map(|webhook| webhook.secret.clone().err()));
    warnings.extend(planner.config.settings.providers.values().filter_map(|it| it.clone().err()));
    warnings.dedup();
    Ok(Discovery { settings: planner.config.settings.clone(), plugins, bundled, warnings })
}

pub(crate) fn shadowed(loser: &Discovered, winner: &Discovered) -> Problem {
    let (noun, id) = hook_name(&loser.id).map_or(("plugin", &*loser.id), |name| ("hook", name));
    let (loser, winner) = (loser.folder.display(), winner.folder.display());
    Problem::new(format!("the {noun} `{id}` in {loser} is ignored in favour of the one in {winner}"))
        .with_hint("remove one of them, or give it another name")
}

struct Candidate {
    origin: Origin,
    folder: PathBuf,
    /// The id in the index, for an installed plugin.
    installed_as: Option<String>,
    consent: Permissions,
}

/// Every folder that holds a plugin, once, best claim to its id first.
fn candidates(
    paths: &Paths,
    load_paths: &[PathBuf],
    warnings: &mut Vec<Problem>,
) -> Result<Vec<Candidate>, Problem> {
    let index = Installed::read(paths)?;
    let mut listed = Vec::new();
    for path in load_paths {
        let found = find_plugins(path);
        if found.is_empty() {
            let fault = if path.exists() { "holds no plugin" } else { "does not exist" };
            let hint = format!("correct plugins.load.paths in {}", paths.config_file().display());
            warnings.push(Problem::new(format!("the load path {} {fault}", path.display())).with_hint(hint));
        }
        listed.extend(found.into_iter().map(|folder| (Origin::LoadPath, folder)));
    }
    listed.extend(index.in_order().iter().map(|install| (Origin::Installed, install.folder.clone())));
    let copied = subfolders(&paths.plugins()).into_iter().filter(|folder| has_manifest(folder));
    listed.extend(copied.map(|folder| (Origin::Copied, folder)));

    let real = |folder: &PathBuf| folder.canonicalize().unwrap_or_else(|_| folder.clone());
    let installs: BTreeMap<_, _> = index.plugins.values().map(|it| (real(&it.folder), it)).collect();
    let mut taken = std::collections::BTreeSet::new();
    let folders = listed.into_iter().map(|(origin, folder)| (origin, real(&folder)));
    let unique = folders.filter(|(_, folder)| taken.insert(folder.clone()));
    // Consent belongs to the folder that was installed, never to an id.
    let candidate = |(origin, folder): (Origin, PathBuf)| match installs.get(&folder) {
        Some(install) => Candidate {
            origin: if install.linked { Origin::Linked } else { Origin::Installed },
            folder,
            installed_as: Some(install.id.clone()),
            consent: install.consent.clone(),
        },
        None => Candidate { origin, folder, installed_as: None, consent: Permissions::defaults() },
    };
    Ok(unique.map(candidate).collect())
}

impl Candidate {
    fn examine(self, planner: &Planner<'_>, seen: &Seen) -> Discovered {
        let spec = self.read().map(Arc::new);
        // A broken edit must not rename a plugin, or its running process would count as removed.
        let id = (self.installed_as)
            .or_else(|| spec.as_ref().ok().map(|spec| spec.id.clone()))
            .or_else(|| claimed_id(&self.folder))
            .or_else(|| seen.name_at(&self.folder))
            .unwrap_or_else(|| id_from_folder(&self.folder));
        let enabled = planner.chosen_enabled(&id).unwrap_or(true);
        let plan = spec.clone().and_then(|spec| planner.plan(spec, &self.consent, enabled)).map(Arc::new);
        let spec = plan.as_ref().map(|plan| plan.spec.clone()).ok().or(spec.ok());
        let fails_open = planner.config.fails_open(&id);
        Discovered { id, origin: self.origin, folder: self.folder, enabled, fails_open, spec, plan }
    }

    fn read(&self) -> Result<PluginSpec, Problem> {
        let spec = PluginSpec::read(&self.folder);
        let Some(id) = &self.installed_as else { return spec };
        let reinstall = format!("install it again, or run `openclaw plugin uninstall {id}`");
        match spec {
            Ok(spec) if spec.id != *id => {
                let message = format!("installed as `{id}`, but it now calls itself `{}`", spec.id);
                Err(Problem::new(message).about(spec.manifest.display()).with_hint(reinstall))
            }
            Err(problem) if !self.folder.exists() => Err(problem.with_hint(reinstall)),
            other => other,
        }
    }
}
