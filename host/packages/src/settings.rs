//! Enabling, config and grants. Each change is stored first, and then handed to a running host.

use openclaw_manifest::{
    Audit, Discovered, Installed, Origin, Permissions, Plan, Problem, Stored, config_entry, draft_plan,
    entry_key,
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::Packages;

/// One change to a plugin's config. Keys are dotted.
pub enum Edit {
    /// The text is typed by the schema.
    Set {
        key: String,
        text: String,
    },
    /// The name of a config key or a variable.
    Secret {
        name: String,
        value: String,
    },
    Unset(String),
}

#[derive(Serialize)]
pub struct Grants {
    pub sandboxed: bool,
    /// What is in effect.
    pub granted: Permissions,
    /// What the plugin asks for and does not have.
    pub withheld: Permissions,
}

impl Packages<'_> {
    pub async fn set_enabled(&self, id: &str, enabled: bool) -> Result<(), Problem> {
        self.find(id)?;
        self.choose_enabled(id, Some(enabled))?;
        Audit::Changes.record(
            self.paths,
            if enabled { "enabled" } else { "disabled" },
            json!({"plugin": id}),
        );
        if self.find(id)?.enabled != enabled {
            return Err(self.overridden(id, "enabled"));
        }
        self.take_effect(id).await
    }

    pub(crate) fn choose_enabled(&self, id: &str, enabled: Option<bool>) -> Result<(), Problem> {
        Stored::update(self.paths, |stored| {
            stored.plugin(id).enabled = enabled;
            Ok(())
        })
    }

    /// With defaults filled in, secrets masked, and variables as they are written.
    pub fn config(&self, id: &str) -> Result<Value, Problem> {
        Ok(self.draft(&self.find(id)?, &Stored::read(self.paths)?)?.masked_config())
    }

    /// Stores all of `edits`, or none if one breaks the schema. Returns how many were not in vain.
    pub async fn configure(&self, id: &str, edits: &[Edit]) -> Result<usize, Problem> {
        let (found, entry) = (self.find(id)?, config_entry(self.paths, id)?);
        let mut made = edits.len();
        let values = Stored::update(self.paths, |stored| {
            let spec = self.draft(&found, stored)?.spec;
            let mut values = Vec::new();
            for edit in edits {
                match edit {
                    Edit::Set { key, text } => {
                        values.push((key.as_str(), spec.config_value(key, text)));
                        stored.set_config(id, key, spec.config_value(key, text));
                    }
                    Edit::Secret { name, value } => {
                        values.extend(spec.secret_value(name, value).map(|value| (name.as_str(), value)));
                        stored.set_secret(id, name, value.clone());
                    }
                    Edit::Unset(key) if stored.unset(id, key) => {}
                    Edit::Unset(key) => {
                        made -= 1;
                        self.frontend.warn(&Problem::new(format!("nothing is stored for {key}")));
                    }
                }
            }
            self.draft(&found, stored)?.check_settings(&values)?;
            Ok(values)
        })?;
        let keys = edits
            .iter()
            .map(|(Edit::Set { key, .. } | Edit::Secret { name: key, .. } | Edit::Unset(key))| key);
        Audit::Changes.record(
            self.paths,
            "configured",
            json!({"plugin": id, "keys": keys.collect::<Vec<_>>()}),
        );
        for (key, _) in values {
            if !key.split('.').fold(&entry["config"], |value, part| &value[part]).is_null() {
                self.frontend.warn(&self.overridden(id, &format!("config.{key}")));
            }
        }
        self.take_effect(id).await.map(|()| made)
    }

    /// The names of the environment variables that are stored as secrets.
    pub fn secret_variables(&self, id: &str) -> Result<Vec<String>, Problem> {
        let mut stored = Stored::read(self.paths)?;
        let spec = self.draft(&self.find(id)?, &stored)?.spec;
        let secrets = stored.secrets.remove(id).unwrap_or_default().into_iter();
        Ok(secrets
            .filter(|(name, value)| spec.secret_value(name, value).is_none())
            .map(|(name, _)| name)
            .collect())
    }

    pub fn grants(&self, id: &str) -> Result<Grants, Problem> {
        let found = self.find(id)?;
        let plan = match &found.plan {
            // A draft knows nothing of the plugin whose grants bound these.
            Ok(plan) if found.origin == Origin::PluginHook => Plan::clone(plan),
            _ => self.draft(&found, &Stored::read(self.paths)?)?,
        };
        let withheld = plan.spec.permissions.difference(&plan.permissions);
        Ok(Grants { sandboxed: plan.sandboxed, granted: plan.permissions, withheld })
    }

    pub async fn grant(&self, id: &str, permissions: &Permissions, revoke: bool) -> Result<(), Problem> {
        let before = self.grants(id)?.granted;
        Stored::update(self.paths, |stored| {
            let choices = stored.plugin(id);
            if revoke {
                choices.revoke(permissions)
            } else {
                choices.grant(permissions)
            }
            Ok(())
        })?;
        let audited = json!({"plugin": id, "permissions": permissions.words()});
        Audit::Changes.record(self.paths, if revoke { "revoked" } else { "granted" }, audited);
        let after = self.grants(id)?;
        let besides = before.difference(&after.granted).difference(permissions);
        if !besides.is_empty() {
            let words = besides.words().join(" ");
            self.frontend
                .warn(&Problem::new(format!("{words} went too: a part cannot be cut out of a path")));
        }
        if !after.sandboxed {
            self.frontend.warn(&Problem::new(format!("the sandbox is off for {id}, so nothing confines it")));
        }
        self.take_effect(id).await?;
        let took = match revoke {
            true => after.granted.without(permissions) == after.granted,
            false => permissions.difference(&after.granted).is_empty(),
        };
        if !took && !revoke && self.find(id)?.origin == Origin::PluginHook {
            return Err(Problem::new("a hook gets no more than the plugin that ships it")
                .with_hint("grant it to that plugin too"));
        }
        if took { Ok(()) } else { Err(self.overridden(id, "permissions")) }
    }

    fn draft(&self, found: &Discovered, stored: &Stored) -> Result<Plan, Problem> {
        let spec = found.spec.clone().map_or_else(|| found.plan.clone().map(|plan| plan.spec.clone()), Ok)?;
        let install = Installed::read(self.paths)?.plugins.remove(&found.id);
        let consent = install.filter(|install| install.folder == found.folder).map(|install| install.consent);
        draft_plan(self.paths, stored, spec, &consent.unwrap_or_else(Permissions::defaults))
    }

    /// Config is often set a key at a time, so it is no failure that some is still missing.
    pub(crate) async fn take_effect(&self, id: &str) -> Result<(), Problem> {
        let (applied, found) = (self.frontend.apply(id).await, self.find(id)?);
        match found.plan {
            Err(problem) if problem.lacks_config => self.frontend.warn(&problem),
            _ => applied.map_err(|problem| problem.about("the change is stored, but not in effect"))?,
        }
        Ok(())
    }

    fn overridden(&self, id: &str, key: &str) -> Problem {
        Problem::new(format!("{} overrides this", self.paths.config_file().display()))
            .with_hint(format!("change or remove {}.{key} there", entry_key(id)))
    }
}
