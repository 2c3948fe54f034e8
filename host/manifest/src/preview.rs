//! What a plan would be, asked before an install or a setting is stored.

use std::sync::Arc;

use serde_json::Value;

use crate::config::Config;
use crate::planner::Planner;
use crate::schema::{Fault, Schema};
use crate::stored::set_dotted;
use crate::{Environment, Paths, Permissions, Plan, PluginSpec, Problem, Stored};

/// The plan that `spec` would have with `stored`, if it were installed with `consent` and enabled.
pub fn plan_with(
    paths: &Paths,
    stored: &Stored,
    spec: Arc<PluginSpec>,
    consent: &Permissions,
) -> Result<Plan, Problem> {
    planner(paths, &Environment::of_host(), stored)?.plan(spec, consent, true)
}

/// Like [`plan_with`], but its config is neither expanded nor checked, and it has no variables.
pub fn draft_plan(
    paths: &Paths,
    stored: &Stored,
    spec: Arc<PluginSpec>,
    consent: &Permissions,
) -> Result<Plan, Problem> {
    planner(paths, &Environment::default(), stored)?.plan(spec, consent, false)
}

fn planner<'a>(
    paths: &'a Paths,
    environment: &'a Environment,
    stored: &Stored,
) -> Result<Planner<'a>, Problem> {
    let mut planner = Planner::read(paths, environment)?;
    planner.stored = stored.clone();
    Ok(planner)
}

/// The plugin's entry in `openclaw.yaml` as it is written, or null.
pub fn config_entry(paths: &Paths, id: &str) -> Result<Value, Problem> {
    Ok(Config::read(paths, &crate::Environment::default())?
        .root()
        .get("plugins")
        .get("entries")
        .get(id)
        .value
        .clone())
}

impl Plan {
    /// Refuses `settings`, by dotted key, that would break the schema. Faults elsewhere are let be, so
    /// that they can be mended one at a time.
    pub fn check_settings(&self, settings: &[(&str, Value)]) -> Result<(), Problem> {
        let mut config = self.config.as_object().cloned().unwrap_or_default();
        for (key, value) in settings {
            if key.split('.').any(|part| part.is_empty() || part.trim() != part) {
                return Err(
                    Problem::new(format!("{key:?} is not a key")).with_hint("write it like units or api.url")
                );
            }
            set_dotted(&mut config, key, value.clone());
        }
        let Some(validator) = self.spec.config_validator()? else { return Ok(()) };
        let config = Value::Object(config);
        for fault in Schema::of(&self.spec).faults(&validator, &config) {
            let Fault::Wrong(path, problem) = fault else { continue };
            let is_set =
                settings.iter().any(|(key, _)| key.split('.').zip(&path).all(|(ours, its)| ours == its));
            // Only the host knows what a variable holds.
            let text = path.iter().fold(&config, |value, key| &value[key]).as_str();
            if is_set && !text.is_some_and(|text| text.replace("$${", "").contains("${")) {
                return Err(problem.about(format_args!("{}: {}", self.id(), path.join(".").escape_debug())));
            }
        }
        Ok(())
    }
}
