//! Lays what the CLI stored, then `openclaw.yaml`, over a manifest.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::config::{Config, Entry};
use crate::names::{shell_word, suggestion, surely_meant};
use crate::schema::{Fault, Schema};
use crate::secrets::{for_each_leaf, is_sensitive_name, secret_text, store_command};
use crate::stored::set_dotted;
use crate::variables::is_one_variable;
use crate::{Choices, Environment, Operator, Paths, Permissions, Plan, PluginSpec, Problem, Stored};

pub(crate) struct Planner<'a> {
    paths: &'a Paths,
    environment: &'a Environment,
    pub config: Config,
    pub stored: Stored,
}

impl<'a> Planner<'a> {
    pub fn read(paths: &'a Paths, environment: &'a Environment) -> Result<Self, Problem> {
        Ok(Self {
            paths,
            environment,
            config: Config::read(paths, environment)?,
            stored: Stored::read(paths)?,
        })
    }

    pub fn chosen_enabled(&self, id: &str) -> Option<bool> {
        self.config.is_enabled(id).or_else(|| self.stored.plugins.get(id)?.enabled)
    }

    pub fn plan(&self, spec: Arc<PluginSpec>, consent: &Permissions, enabled: bool) -> Result<Plan, Problem> {
        self.plan_within(spec, consent, None, enabled)
    }

    /// No grant goes beyond `ceiling`.
    pub fn plan_within(
        &self,
        mut spec: Arc<PluginSpec>,
        consent: &Permissions,
        ceiling: Option<&Permissions>,
        enabled: bool,
    ) -> Result<Plan, Problem> {
        let entry = self.config.entry(&spec.id)?;
        if let Some(activation) = entry.activation {
            Arc::make_mut(&mut spec).activation = activation;
        }
        let Choices { config, granted, revoked, .. } =
            self.stored.plugins.get(&spec.id).cloned().unwrap_or_default();
        let permissions = consent.still_asked(&spec.permissions).without(&revoked).union(&granted);
        let mut permissions = entry.pinned.apply(permissions);
        if let Some(ceiling) = ceiling {
            permissions = permissions.without(&permissions.difference(ceiling));
        }
        let mut plan = Plan {
            workspace: (permissions.workspace != crate::Access::None).then(|| self.paths.workspace()),
            permissions,
            sandboxed: entry.sandboxed,
            limits: entry.limits.clone(),
            operator: Operator {
                state: Some(self.paths.state.clone()),
                pinned: entry.pinned.clone(),
                revoked,
            },
            ..Plan::bare(spec.clone(), self.paths.plugin_home(&spec.id))
        };

        let schema = Schema::of(&spec);
        let mut stored_config = config;
        let mut stored_env = BTreeMap::new();
        for (name, secret) in self.stored.secrets.get(&spec.id).into_iter().flatten() {
            plan.secrets.push(secret.clone());
            match spec.secret_value(name, secret) {
                Some(value) => set_dotted(&mut stored_config, name, value),
                None => drop(stored_env.insert(name.clone(), secret.clone())),
            }
        }
        plan.config = stored_config.into();
        overlay(&mut plan.config, entry.config.value, schema);

        if enabled {
            self.fill_env(&mut plan, &entry, stored_env)?;
            self.expand_config(&mut plan, &entry)?;
        }
        let given = plan.config.clone();
        schema.fill_defaults(&mut plan.config);
        if enabled && (schema.demands_something() || given != Value::Object(Map::new())) {
            check(&plan, &entry, &given)?;
        }
        if enabled {
            plan.check_templates()?;
        }
        plan.secrets.retain(|secret| !secret.is_empty());
        plan.secrets.sort();
        plan.secrets.dedup();
        Ok(plan)
    }

    fn fill_env(
        &self,
        plan: &mut Plan,
        entry: &Entry<'_>,
        stored: BTreeMap<String, String>,
    ) -> Result<(), Problem> {
        let granted = plan.permissions.env.iter().filter_map(|name| self.environment.0.get_key_value(name));
        plan.env.extend(granted.map(|(name, value)| (name.clone(), value.clone())));
        plan.secrets.extend(plan.env.values().cloned());
        plan.env.extend(stored);
        for (name, (text, node)) in &entry.env {
            let value = self.environment.expand(text, &mut plan.secrets);
            let value = value.map_err(|problem| node.blame(or_store(problem, plan.id(), name)))?;
            if is_sensitive_name(name) {
                plan.secrets.push(value.clone());
            }
            plan.env.insert((*name).to_owned(), value);
        }
        Ok(())
    }

    fn expand_config(&self, plan: &mut Plan, entry: &Entry<'_>) -> Result<(), Problem> {
        let (id, mut outcome) = (&plan.spec.id, Ok(()));
        for_each_leaf(&mut plan.config, Schema::of(&plan.spec), &mut |leaf, value| {
            if let Some(text) = value.as_str() {
                match self.environment.expand(text, &mut plan.secrets) {
                    Ok(expanded) if is_one_variable(text) => *value = leaf.schema.typed(expanded),
                    Ok(expanded) => *value = expanded.into(),
                    Err(problem) => {
                        outcome =
                            Err(blame(id, entry, leaf.path, or_store(problem, id, &leaf.path.join("."))));
                    }
                }
            }
            plan.secrets.extend(secret_text(value).filter(|_| leaf.sensitive));
        });
        outcome
    }

    /// A config key that an open schema lets through, though it looks like one of the schema's own.
    pub fn misspelt_config(&self, spec: &PluginSpec) -> Option<Problem> {
        let schema = Schema::of(spec);
        let (known, config) = (schema.keys(), self.config.entry(&spec.id).ok()?.config);
        let is_open = !schema.possible("additionalProperties").any(|allowed| allowed == false);
        config.entries().ok()?.into_iter().filter(|(key, _)| is_open && !known.contains(key)).find_map(
            |(key, node)| {
                let meant = surely_meant(key, known.iter().copied())?;
                Some(node.problem("the plugin has no such setting").with_hint(suggestion(key, &[meant])))
            },
        )
    }
}

/// Mappings merge, and anything else replaces. An empty key sets nothing unless `null` is allowed.
fn overlay(below: &mut Value, above: &Value, schema: Schema<'_>) {
    let (Value::Object(below), Value::Object(above)) = (below, above) else { return };
    for (key, value) in above {
        let schema = schema.child(key);
        if value.is_object() {
            let inner = below.entry(key).or_insert(Value::Null);
            if !inner.is_object() {
                *inner = Map::new().into();
            }
            overlay(inner, value, schema);
        } else if !value.is_null() || schema.allows("null") {
            below.insert(key.clone(), value.clone());
        }
    }
}

fn check(plan: &Plan, entry: &Entry<'_>, given: &Value) -> Result<(), Problem> {
    let Some(validator) = plan.spec.config_validator()? else { return Ok(()) };
    let mut missing = Vec::new();
    for fault in Schema::of(&plan.spec).faults(&validator, &plan.config) {
        match fault {
            Fault::Missing(path) => missing.push(path.join(".")),
            // A default that breaks its own schema is not for the operator to mend.
            Fault::Wrong(path, _) if path.first().is_some_and(|key| given.get(key).is_none()) => {}
            Fault::Wrong(path, problem) => return Err(blame(plan.id(), entry, &path, problem)),
        }
    }
    if missing.is_empty() { Ok(()) } else { Err(lacks_config(&plan.spec, &missing)) }
}

fn lacks_config(spec: &PluginSpec, keys: &[String]) -> Problem {
    let mut wanted = Map::new();
    keys.iter().for_each(|key| set_dotted(&mut wanted, key, Value::Null));
    let mut commands = Vec::new();
    for_each_leaf(&mut wanted.into(), Schema::of(spec), &mut |leaf, _| {
        let key = leaf.path.join(".");
        commands.push(if leaf.sensitive {
            format!("`{}`", store_command(&spec.id, &key))
        } else {
            format!("`openclaw plugin config {} {}=VALUE`", spec.id, shell_word(&key))
        });
    });
    let problem = Problem::new(format!("{} needs config: {}", spec.id, keys.join(", ").escape_debug()));
    Problem { lacks_config: true, ..problem.with_hint(format!("run {}", commands.join(" and "))) }
}

/// Says where the config value at `path` was set.
fn blame(id: &str, entry: &Entry<'_>, path: &[String], problem: Problem) -> Problem {
    let node = entry.config.at(path);
    if node.is_set() {
        return node.blame(problem);
    }
    let problem = problem.about(format_args!("the stored config of {id}: {}", path.join(".").escape_debug()));
    let change = format!("change it with `openclaw plugin config {id}`");
    let hint = problem.hint.as_ref().map_or_else(|| change.clone(), |hint| format!("{hint} ({change})"));
    problem.with_hint(hint)
}

fn or_store(problem: Problem, id: &str, name: &str) -> Problem {
    let hint = problem.hint.clone().unwrap_or_default();
    problem.with_hint(format!("{hint}; or remove this key and run `{}`", store_command(id, name)))
}
