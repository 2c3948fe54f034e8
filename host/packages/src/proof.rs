//! Shows that a plugin works and gets the user's consent to it. Until then it runs with no grants.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use openclaw_core::probe;
use openclaw_manifest::{Code, Context, Install, Paths, Permissions, Plan, PluginSpec, Problem, Stored};
use openclaw_manifest::{check_service_name, config_entry, draft_plan, plan_with, shipped_events};
use openclaw_protocol::messages::Registrations;
use openclaw_protocol::{ErrorKind, RpcError};
use openclaw_supervisor::{Depth, PluginLog};
use serde::Serialize;

use crate::store::remove;
use crate::{Packages, off_thread, variables};

/// What the user is asked to agree to. For an update, only what is new.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Proposal {
    pub id: String,
    pub version: String,
    pub description: String,
    pub source: String,
    /// The version that this one updates.
    pub updates: Option<String>,
    pub permissions: Permissions,
    /// The events that it hooks.
    pub hooks: BTreeSet<String>,
    /// Whatever else bears on the decision, a sentence each.
    pub cautions: Vec<String>,
}

impl Proposal {
    pub fn declined(&self) -> Problem {
        Problem::new(format!("{} was declined; nothing has changed", self.id))
    }
}

/// A plugin in its final place that the index does not name yet.
pub struct Candidate<'a> {
    pub spec: Arc<PluginSpec>,
    pub source: &'a str,
    /// The settings that it will have.
    pub stored: Stored,
    /// What the user has agreed to before.
    pub agreed: Option<&'a Install>,
    /// It takes over from a version that has all the config that it needs.
    pub must_run: bool,
    /// The user is asked even if it wants nothing.
    pub always_ask: bool,
    pub cautions: Vec<String>,
    pub scratch: &'a Path,
}

pub struct Proof {
    pub registrations: Registrations,
    /// Those that its code requires, which the user has agreed to.
    pub services: BTreeSet<String>,
    /// What must be set before it can run.
    pub needs: Option<Problem>,
    /// The variables that its source reads and that it has not been given.
    pub unset: BTreeSet<String>,
}

pub fn install_log(paths: &Paths, id: &str) -> PathBuf {
    paths.host().join("logs/install").join(format!("{id}.log"))
}

fn events(hooks: &[openclaw_protocol::messages::HookDefinition]) -> BTreeSet<String> {
    hooks.iter().map(|hook| hook.event.clone()).collect()
}

impl Packages<'_> {
    pub(crate) async fn prove(&self, candidate: Candidate<'_>) -> Result<Proof, Problem> {
        let (spec, id) = (&candidate.spec, &candidate.spec.id);
        spec.config_validator()?;
        let (mut plan, needs) =
            match plan_with(self.paths, &candidate.stored, spec.clone(), &spec.permissions) {
                Ok(plan) => (plan, None),
                Err(problem) if candidate.must_run && !problem.lacks_config => return Err(problem),
                Err(problem) => (
                    draft_plan(self.paths, &candidate.stored, spec.clone(), &spec.permissions)?,
                    Some(problem),
                ),
            };
        plan.home = candidate.scratch.join(".data");
        let unset = self.unset_variables(&plan, &candidate.stored).await?;
        let log = self.prepare(&plan).await?;

        if matches!(spec.code, Code::Mcp(_)) {
            // It can have no hooks, so there is nothing to find out before the user has agreed.
            let proposal = self.proposal(&candidate, &plan)?;
            if candidate.always_ask || !proposal.permissions.is_empty() || !candidate.cautions.is_empty() {
                self.frontend.consent(&proposal).await?;
            }
            if needs.is_some() {
                return Ok(Proof {
                    registrations: Registrations::default(),
                    services: BTreeSet::new(),
                    needs,
                    unset,
                });
            }
            let seen = probe(&plan, Depth::Activate, &self.runtimes, &log).await;
            return self.conclude(seen, &candidate, &plan, needs, unset, &log).await;
        }
        let confined = Plan {
            permissions: Permissions::default(),
            env: BTreeMap::new(),
            sandboxed: true,
            ..plan.clone()
        };
        let mut seen = probe(&confined, Depth::Activate, &self.runtimes, &log).await;
        let may_yet_work = confined != plan;
        let mut proposal = self.proposal(&candidate, &plan)?;
        let mut known = candidate.agreed.map(|agreed| events(&agreed.hooks)).unwrap_or_default();
        let hooks_of = |seen: &Result<Registrations, RpcError>| {
            &events(&spec.declared.hooks) | &seen.as_ref().map(|it| events(&it.hooks)).unwrap_or_default()
        };
        proposal.hooks = &hooks_of(&seen) - &known;
        let mut services = BTreeSet::new();
        for required in seen.iter().flat_map(|seen| &seen.requires) {
            services.extend(check_service_name(&required.name).ok().map(|()| required.name.clone()));
        }
        let is_new = |name: &&String| candidate.agreed.is_none_or(|it| !it.consent.services.contains(*name));
        proposal.permissions.services.extend(services.iter().filter(is_new).cloned());
        let has_news = !proposal.permissions.is_empty() || !proposal.hooks.is_empty();
        let must_ask = candidate.always_ask || has_news || !candidate.cautions.is_empty();
        if let Err(error) = &seen {
            if !may_yet_work {
                self.excuse(error, &candidate, &plan, needs.as_ref(), &unset, &log).await?;
            }
            let reason = error.message.lines().next().unwrap_or_default();
            proposal
                .cautions
                .push(format!("It did not start without grants, so it may have more hooks: {reason}"));
        }
        if must_ask {
            self.frontend.consent(&proposal).await?;
        }

        if seen.is_err() && may_yet_work {
            // The version that is running holds the port.
            let depth = if candidate.must_run && plan.permissions.listen {
                Depth::Configure
            } else {
                Depth::Activate
            };
            seen = probe(&plan, depth, &self.runtimes, &log).await;
            known.extend(proposal.hooks);
            let hooks = &hooks_of(&seen) - &known;
            if !hooks.is_empty() {
                let cautions = vec![format!("These came to light when {id} started with its permissions.")];
                let permissions = Permissions::default();
                self.frontend.consent(&Proposal { hooks, cautions, permissions, ..proposal }).await?;
            }
        }
        Ok(Proof { services, ..self.conclude(seen, &candidate, &plan, needs, unset, &log).await? })
    }

    async fn conclude(
        &self,
        seen: Result<Registrations, RpcError>,
        candidate: &Candidate<'_>,
        plan: &Plan,
        needs: Option<Problem>,
        unset: BTreeSet<String>,
        log: &PluginLog,
    ) -> Result<Proof, Problem> {
        match seen {
            Ok(registrations) => Ok(Proof { registrations, services: BTreeSet::new(), needs, unset }),
            Err(error) => {
                let needs = Some(self.excuse(&error, candidate, plan, needs.as_ref(), &unset, log).await?);
                Ok(Proof {
                    registrations: plan.spec.declared.clone(),
                    services: BTreeSet::new(),
                    needs,
                    unset,
                })
            }
        }
    }

    /// What to set, if that is all that keeps the plugin from starting. Nothing can be set for a plugin
    /// before it is installed, so that must not stop the install.
    async fn excuse(
        &self,
        error: &RpcError,
        candidate: &Candidate<'_>,
        plan: &Plan,
        needs: Option<&Problem>,
        unset: &BTreeSet<String>,
        log: &PluginLog,
    ) -> Result<Problem, Problem> {
        let mut words = error.message.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let wants_setting =
            error.kind() == ErrorKind::InvalidConfig || words.any(|word| unset.contains(word));
        match needs {
            Some(needs) if wants_setting => Ok(needs.clone()),
            Some(needs) => Ok(probe(plan, Depth::Load, &self.runtimes, log).await.map(|_| needs.clone())?),
            None if wants_setting && !candidate.must_run => Ok(error.clone().into()),
            None => Err(error.clone().into()),
        }
    }

    async fn prepare(&self, plan: &Plan) -> Result<PluginLog, Problem> {
        let root = &plan.spec.root;
        let work = async |log: &PluginLog| {
            let claims = || PluginSpec::read(root).map(|it| (it.id, it.permissions, shipped_events(root)));
            let before = claims()?;
            self.runtimes.install_dependencies(plan, log).await?;
            if claims()? != before {
                return Err(Problem::new(format!(
                    "the build of {} changed its manifest or its hooks",
                    plan.id()
                )));
            }
            self.runtimes.prepare(plan, log).await
        };
        Ok(self.logged(plan, install_log(self.paths, plan.id()), work).await?.1)
    }

    /// Does `work` with a fresh log in `file`, which the user sees grow.
    pub(crate) async fn logged<T>(
        &self,
        plan: &Plan,
        file: PathBuf,
        work: impl AsyncFnOnce(&PluginLog) -> Result<T, Problem>,
    ) -> Result<(T, PluginLog), Problem> {
        remove(&file)?;
        std::fs::create_dir_all(file.with_file_name("")).context(file.display())?;
        let log = PluginLog::at(file.clone()).for_process(plan);
        let show = async {
            self.frontend.follow(&file).await;
            std::future::pending().await
        };
        let outcome = tokio::select! {
            outcome = work(&log) => outcome,
            never = show => never,
        };
        Ok((outcome?, log))
    }

    async fn unset_variables(&self, plan: &Plan, stored: &Stored) -> Result<BTreeSet<String>, Problem> {
        let (root, entry) = (plan.spec.root.clone(), config_entry(self.paths, plan.id())?);
        let mut names = off_thread(move || Ok(variables::read_by(&root))).await?;
        names.retain(|name| {
            !plan.permissions.env.contains(name)
                && !matches!(&plan.spec.code, Code::Mcp(server) if server.env.contains_key(name))
                && entry["env"].get(name).is_none()
                && !stored.secrets.get(plan.id()).is_some_and(|secrets| secrets.contains_key(name))
        });
        Ok(names)
    }

    fn proposal(&self, candidate: &Candidate<'_>, plan: &Plan) -> Result<Proposal, Problem> {
        let (spec, mut cautions) = (&candidate.spec, candidate.cautions.clone());
        if candidate.agreed.is_none() && !config_entry(self.paths, &spec.id)?.is_null() {
            cautions.push(format!("The entry for {} in openclaw.yaml will apply to it.", spec.id));
        }
        if !plan.sandboxed {
            cautions.push("The sandbox is off for it, so it can do anything that you can.".to_owned());
        }
        let before = candidate.agreed.map(|agreed| agreed.consent.clone()).unwrap_or_default();
        Ok(Proposal {
            id: spec.id.clone(),
            version: spec.version.clone(),
            description: spec.description.clone(),
            source: candidate.source.to_owned(),
            updates: candidate.agreed.map(|agreed| agreed.version.clone()),
            permissions: spec.permissions.difference(&before),
            hooks: BTreeSet::new(),
            cautions,
        })
    }
}
