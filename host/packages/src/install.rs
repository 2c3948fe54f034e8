//! Install, update and rollback.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use openclaw_core::Remembered;
use openclaw_manifest::{
    Audit, Discovered, Install, Installed, Origin, Paths, PluginSpec, Problem, Stored, discover,
    shipped_events,
};
use openclaw_protocol::messages::Registrations;
use openclaw_runtimes::{Language, Workspace, without_web_login};
use serde_json::{Value, json};

use crate::copy::copy_plugin;
use crate::handover::{self, Handover};
use crate::proof::Candidate;
use crate::servers::SOURCE_PREFIX;
use crate::store::{self, Claim};
use crate::{Fetched, Locked, Packages, belongings, off_thread};

#[derive(Clone, Copy, Default)]
pub struct InstallOptions<'a> {
    /// Run it from where it is.
    pub link: bool,
    /// Replace a plugin of this id from another source, or install the same content again.
    pub force: bool,
    /// Hand it the data, config, secrets and grants of the id's last source.
    pub inherit: bool,
    /// Refuse any other content, and take these versions of its dependencies.
    pub locked: Option<&'a Locked>,
    /// Variables to store for it, by name.
    pub secrets: &'a [(String, String)],
}

pub struct Report {
    pub id: String,
    pub version: String,
    /// The version that it updated.
    pub updated: Option<String>,
    /// False if the same content was installed already.
    pub changed: bool,
    /// What must be set before it can run.
    pub needs: Option<Problem>,
    /// The variables that its source reads and that it has not been given.
    pub unset: BTreeSet<String>,
}

impl Report {
    pub(crate) fn unchanged(id: &str, version: &str) -> Self {
        let (id, version) = (id.to_owned(), version.to_owned());
        Self { id, version, updated: None, changed: false, needs: None, unset: BTreeSet::new() }
    }
}

/// Who has an id now.
pub struct Tenancy {
    pub holder: Option<Discovered>,
    pub install: Option<Install>,
    /// The source that the id's data and settings belong to.
    pub owner: Option<String>,
}

impl Tenancy {
    pub fn of(paths: &Paths, newcomer: &PluginSpec) -> Result<Self, Problem> {
        let id = &newcomer.id;
        let holder = discover(paths)?.plugins.into_iter().find(|plugin| plugin.id == *id);
        let install = Installed::read(paths)?.plugins.remove(id);
        let owner = match (&holder, &install) {
            (Some(holder), _) if holder.origin == Origin::LoadPath && holder.folder != newcomer.root => {
                let (old, new) = (holder.folder.display(), newcomer.root.display());
                return Err(Problem::new(format!(
                    "`{id}` is loaded from {old}, which would hide the one in {new}"
                ))
                .with_hint(format!(
                    "take it out of plugins.load.paths in {}",
                    paths.config_file().display()
                )));
            }
            (_, Some(install)) => Some(install.source.clone()),
            (Some(holder), None) => Some(holder.folder.display().to_string()),
            (None, None) => belongings::owner(paths, id)?,
        };
        Ok(Self { holder, install, owner })
    }

    pub fn owner_name(&self) -> &str {
        self.owner.as_deref().unwrap_or("an unknown source")
    }
}

impl Packages<'_> {
    /// Installs `plugin`, or updates it if it came from the same source before.
    pub async fn install(&self, plugin: &Fetched, options: InstallOptions<'_>) -> Result<Report, Problem> {
        let claim = self.claim(&plugin.spec.id).await?;
        let outcome = self.install_claimed(&claim, plugin, options).await;
        self.sweep(claim).await;
        outcome
    }

    /// Installs `id` again from the source that it came from.
    pub async fn update(&self, id: &str) -> Result<Report, Problem> {
        let claim = self.claim(id).await?;
        let outcome = async {
            let install = self.installed(id)?;
            if install.source.starts_with(SOURCE_PREFIX) {
                // Its manifest is all that there is of it. A new copy fetches its packages anew.
                let plugin = Fetched { source: install.source, ..Fetched::folder(&install.folder)? };
                let options = InstallOptions { force: true, ..InstallOptions::default() };
                return self.install_claimed(&claim, &plugin, options).await;
            }
            let source = install.provenance.as_ref().map_or(&install.source, |it| &it.requested);
            let plugin = self.fetch_one(source, id).await?;
            let options = InstallOptions { link: install.linked, ..InstallOptions::default() };
            self.install_claimed(&claim, &plugin, options).await
        };
        let outcome = outcome.await;
        self.sweep(claim).await;
        outcome
    }

    /// Swaps `id` with what it last updated, and returns what is installed now.
    pub async fn rollback(&self, id: &str) -> Result<Install, Problem> {
        let claim = self.claim(id).await?;
        let current = self.installed(id)?;
        let none = || Problem::new(format!("`{id}` has no earlier version to go back to"));
        let mut earlier = *current.previous.clone().ok_or_else(none)?;
        PluginSpec::read(&earlier.folder)?;
        earlier.previous = Some(Box::new(Install { previous: None, ..current.clone() }));
        put(self.paths, id, Some(earlier.clone()))?;
        let outcome = match self.frontend.apply(id).await {
            Ok(()) => Ok(earlier),
            Err(problem) => Err(self.undo(id, Some(current), problem).await),
        };
        self.sweep(claim).await;
        outcome
    }

    fn installed(&self, id: &str) -> Result<Install, Problem> {
        if let Some(install) = Installed::read(self.paths)?.plugins.remove(id) {
            return Ok(install);
        }
        let folder = self.find(id)?.folder;
        Err(Problem::new(format!("`{id}` was not installed; it runs from {}", folder.display()))
            .with_hint(format!("change it there and run `openclaw plugin reload {id}`")))
    }

    async fn install_claimed(
        &self,
        claim: &Claim,
        plugin: &Fetched,
        options: InstallOptions<'_>,
    ) -> Result<Report, Problem> {
        let (paths, id, source) = (self.paths, &claim.id, &plugin.source);
        if options.link && plugin.scratch.is_some() {
            return Err(Problem::new(format!("{source} is not a folder, so it cannot be linked"))
                .with_hint("leave out --link"));
        }
        let tenancy = Tenancy::of(paths, &plugin.spec)?;
        let is_owner = tenancy.owner.as_ref() == Some(source);
        let rival = tenancy.holder.as_ref().filter(|_| !is_owner);
        if rival.is_some() && !options.force {
            let old = tenancy.owner_name();
            return Err(Problem::new(format!(
                "`{id}` is already here from {old}, and this one is from {source}"
            ))
            .with_hint(
                "--force replaces it; add --inherit if it is the same plugin and should keep its data",
            ));
        }
        let inherits = is_owner || options.inherit;
        let before = tenancy.install.as_ref().filter(|_| inherits);
        let in_place = tenancy.holder.as_ref().filter(|holder| holder.folder == plugin.spec.root);
        // A folder that the host finds by itself would hide a copy, or be hidden by it.
        let linked = options.link || in_place.is_some_and(|holder| holder.origin != Origin::Linked);

        self.frontend.progress(&format!("Preparing {id} {}", plugin.spec.version));
        let slot = claim.new_slot(paths)?;
        let (spec, hash) =
            if linked { (plugin.spec.clone(), None) } else { self.stage(plugin, &slot).await? };
        if let Some(locked) = options.locked {
            if hash.as_ref() != Some(&locked.hash) {
                let (wanted, found) = (&locked.hash, hash.unwrap_or_default());
                return Err(Problem::new(format!(
                    "{id} from {source} has the hash {found}, and the lock file has {wanted}"
                ))
                .with_hint("if you trust the change, install it and run `openclaw plugin lock` again"));
            }
            self.runtimes.pin(&spec.root, &locked.dependencies)?;
        }
        let updated = before.map(|before| before.version.clone());
        let mut report = Report { updated, ..Report::unchanged(id, &spec.version) };
        let is_intact = tenancy.holder.as_ref().is_some_and(|holder| holder.spec.is_some());
        let must_renew = linked || options.force || !options.secrets.is_empty();
        if !must_renew && is_intact && before.is_some_and(|before| before.hash == hash) {
            return Ok(report);
        }

        self.vet(&spec, source, before.is_some()).await?;
        let must_set_aside = !inherits && (rival.is_some() || belongings::exist(paths, id)?);
        let mut cautions = Vec::new();
        if must_set_aside {
            let old = tenancy.owner_name();
            cautions.push(format!(
                "It takes the place of the {id} from {old}, whose data and settings are set aside."
            ));
        } else if !is_owner && options.inherit {
            cautions.push(format!(
                "It gets the data, secrets and grants of the {id} from {}.",
                tenancy.owner_name()
            ));
        }
        let agreed = before.map(|before| shipped_events(&before.folder)).unwrap_or_default();
        let shipped: Vec<_> = (&shipped_events(&spec.root) - &agreed).into_iter().collect();
        if !shipped.is_empty() {
            cautions.push(format!("It ships file hooks on these events: {}.", shipped.join(", ")));
        }
        let add_secrets = |stored: &mut Stored| -> Result<(), Problem> {
            options.secrets.iter().for_each(|(name, value)| stored.set_secret(id, name, value.clone()));
            Ok(())
        };
        let mut stored = if inherits { Stored::read(paths)? } else { Stored::default() };
        add_secrets(&mut stored)?;
        let candidate = Candidate {
            spec: Arc::new(spec.clone()),
            source,
            stored,
            agreed: before,
            must_run: inherits && tenancy.holder.as_ref().is_some_and(|holder| holder.plan.is_ok()),
            always_ask: before.is_none(),
            cautions,
            scratch: &slot,
        };
        let proof = self.prove(candidate).await?;

        let written = slot.clone();
        off_thread(move || store::make_durable(&written)).await?;
        let mut hooks = proof.registrations.hooks.clone();
        if proof.needs.is_some() && hooks.is_empty() {
            // The probe saw too little to show that a guard has stopped being one.
            hooks.extend(before.iter().flat_map(|before| before.hooks.clone()));
        }
        let provenance = plugin.provenance.clone();
        let mut install = Install { provenance, linked, hash, hooks, ..Install::new(&spec, source) };
        install.consent.services.extend(proof.services.iter().cloned());
        if let Some(rival) = rival.filter(|_| before.is_none()) {
            let copied = Some(rival.folder.clone()).filter(|_| rival.origin == Origin::Copied);
            handover::begin(paths, id, &Handover { newcomer: Some(install.clone()), copied, inherits })?;
            self.evict(rival).await?;
        }
        if !inherits && belongings::exist(paths, id)? {
            let attic = belongings::set_aside(paths, id)?;
            self.frontend
                .progress(&format!("Set aside the earlier data and settings in {}", attic.display()));
        }
        for note in &proof.registrations.notes {
            self.frontend.progress(&format!("  note: {}", note.replace(char::is_whitespace, " ")));
        }
        let never_ran = tenancy.holder.as_ref().is_some_and(|holder| holder.plan.is_err());
        // A linked folder is no earlier version of itself. And while an update waits for its config, a
        // host is still running the version before it, whose files must stay.
        let keep_previous =
            before.is_some_and(|old| old.folder == spec.root || (never_ran && old.previous.is_some()));
        if !options.secrets.is_empty() {
            Stored::update(paths, add_secrets)?;
        }
        commit(paths, install, proof.registrations, keep_previous)?;
        handover::end(paths, id)?;

        let mut applied = self.frontend.apply(id).await;
        if linked && proof.needs.is_none() && in_place.is_some_and(|holder| holder.enabled) {
            // Reloading also clears a failure of the code as it was.
            applied = self.frontend.reload(id).await;
        }
        if let (Err(problem), None) = (applied, &proof.needs) {
            return Err(self.undo(id, before.cloned(), problem).await);
        }
        (report.changed, report.needs, report.unset) = (true, proof.needs, proof.unset);
        Ok(report)
    }

    /// Copies the plugin to its final place, and returns it as it is there, with its hash.
    async fn stage(&self, plugin: &Fetched, slot: &Path) -> Result<(PluginSpec, Option<String>), Problem> {
        let (original, folder) = (&plugin.spec, slot.join(&plugin.spec.id));
        let top = plugin.scratch.as_ref().map_or("/".into(), |scratch| scratch.path());
        let workspace = Language::of(original).and_then(|it| Workspace::of(&original.root, it, &top));
        let root = workspace.map_or_else(|| original.root.clone(), |workspace| workspace.root);
        if root != original.root {
            let (id, name) = (&original.id, root.file_name().unwrap_or_default().display());
            self.frontend
                .progress(&format!("{id} is in the workspace {name}, and gets a copy of it to read"));
        }
        let place = folder.join(original.root.strip_prefix(&root).unwrap_or(Path::new("")));
        let (spec, to, paths) = (original.clone(), folder.clone(), self.paths.clone());
        let copied = off_thread(move || copy_plugin(&spec, &root, &to, &paths)).await?;
        if let Some(first) = copied.left_out.first() {
            let (count, first) = (copied.left_out.len(), first.display());
            let message = format!("left out links that lead outside the folder: {first} ({count} in all)");
            self.frontend
                .warn(&Problem::new(message).with_hint("if the plugin needs them, copy the files in"));
        }
        if original.root.join(".venv/pyvenv.cfg").exists() {
            self.frontend.warn(&Problem::new("left out .venv").with_hint("--link runs the plugin with it"));
        }
        let spec = PluginSpec::read(&place)?;
        if spec.id != original.id {
            return Err(Problem::new(format!("{} changed while it was copied", original.manifest.display())));
        }
        Ok((spec, Some(copied.hash)))
    }

    /// Goes back to `before` after the running host has refused a change, and says so in `problem`.
    pub(crate) async fn undo(&self, id: &str, before: Option<Install>, problem: Problem) -> Problem {
        let outcome = match &before {
            Some(before) => format!("{id} stays at {}", before.version),
            None => format!("{id} was not installed"),
        };
        if let Err(stuck) = put(self.paths, id, before) {
            self.frontend.warn(&stuck);
            return problem;
        }
        if let Err(also) = self.frontend.apply(id).await {
            self.frontend.warn(&also);
        }
        problem.about(outcome)
    }
}

/// The write of the index is the one step that installs. What comes before it harms no old version.
pub fn commit(
    paths: &Paths,
    install: Install,
    mut registrations: Registrations,
    keep_previous: bool,
) -> Result<(), Problem> {
    belongings::set_owner(paths, &install.id, &install.source)?;
    store::link(paths, &install)?;
    let audited = audit_details(&install);
    Installed::update(paths, |index| {
        let old = index.plugins.get(&install.id).cloned();
        // The guards of both versions count until one of the two has loaded.
        let dropped = old.iter().flat_map(|old| &old.hooks).filter(|hook| !install.hooks.contains(hook));
        registrations.hooks = install.hooks.iter().chain(dropped).cloned().collect();
        Remembered::keep(paths, &install.id, "", &registrations)?;
        match old.filter(|_| keep_previous) {
            Some(Install { order, previous, .. }) => {
                index.plugins.insert(install.id.clone(), Install { order, previous, ..install })
            }
            None => index.record(install),
        };
        Ok(())
    })?;
    Audit::Changes.record(paths, "installed", audited);
    Ok(())
}

fn audit_details(install: &Install) -> Value {
    let hooks: Vec<_> = install.hooks.iter().map(|hook| &hook.event).collect();
    // An address may carry a login or a signature.
    let source = without_web_login(install.source.split('?').next().unwrap_or_default());
    json!({"plugin": install.id, "pluginVersion": install.version, "source": source, "permissions": install.consent.words(), "hooks": hooks})
}

/// Sets the index's entry for `id`, and with it the record of its hooks.
pub fn put(paths: &Paths, id: &str, install: Option<Install>) -> Result<(), Problem> {
    let (is_removal, audited) =
        (install.is_none(), install.as_ref().map_or(json!({"plugin": id}), audit_details));
    Installed::update(paths, |index| {
        let Some(install) = install else { return Ok(index.plugins.remove(id)) };
        let registrations = Registrations { hooks: install.hooks.clone(), ..Registrations::default() };
        Remembered::keep(paths, id, "", &registrations)?;
        Ok(index.plugins.insert(id.to_owned(), install))
    })?;
    Audit::Changes.record(paths, if is_removal { "uninstalled" } else { "restored" }, audited);
    // A plugin that was copied in or is on a load path may still be a guard.
    let is_gone = || discover(paths).is_ok_and(|found| found.plugins.iter().all(|plugin| plugin.id != id));
    if is_removal && is_gone() { store::remove(&Remembered::file(paths, id)) } else { Ok(()) }
}
