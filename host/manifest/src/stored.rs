//! What the operator chose on the command line: `host/settings.json` and `host/secrets.json`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::names::is_upper_case_variable;
use crate::schema::Schema;
use crate::variables::escaped;
use crate::{Paths, Permissions, PluginSpec, Problem, lock, read_versioned, versioned, write_versioned};

const FORMAT: u32 = 1;

/// Not `Debug`, since it holds secrets.
#[derive(Clone, Default, PartialEq)]
pub struct Stored {
    pub plugins: BTreeMap<String, Choices>,
    /// By plugin, then by dotted config key or variable.
    pub secrets: BTreeMap<String, BTreeMap<String, String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    pub config: Map<String, Value>,
    #[serde(skip_serializing_if = "Permissions::is_empty")]
    pub granted: Permissions,
    #[serde(skip_serializing_if = "Permissions::is_empty")]
    pub revoked: Permissions,
}

#[derive(Default, Serialize, Deserialize)]
struct ByPlugin<T> {
    plugins: T,
}

impl Stored {
    /// The settings file, then the secrets file.
    pub fn files(paths: &Paths) -> [PathBuf; 2] {
        ["settings.json", "secrets.json"].map(|name| paths.host().join(name))
    }

    pub fn read(paths: &Paths) -> Result<Self, Problem> {
        let [settings, secrets] = Self::files(paths);
        Ok(Self {
            plugins: read_versioned::<ByPlugin<_>>(&settings, FORMAT)?.plugins,
            secrets: read_versioned::<ByPlugin<_>>(&secrets, FORMAT)?.plugins,
        })
    }

    /// Blocks while another update is under way. Nothing is written if `change` fails.
    pub fn update<R>(
        paths: &Paths,
        change: impl FnOnce(&mut Self) -> Result<R, Problem>,
    ) -> Result<R, Problem> {
        let [settings, secrets] = Self::files(paths);
        versioned::update(
            lock(paths, "settings")?,
            || Self::read(paths),
            change,
            |stored| {
                write_versioned(&secrets, FORMAT, &ByPlugin { plugins: &stored.secrets })?;
                write_versioned(&settings, FORMAT, &ByPlugin { plugins: &stored.plugins })
            },
        )
    }

    pub fn plugin(&mut self, id: &str) -> &mut Choices {
        self.plugins.entry(id.to_owned()).or_default()
    }

    /// Sets the dotted `key`, in place of any secret of that name.
    pub fn set_config(&mut self, id: &str, key: &str, value: Value) {
        self.unset(id, key);
        set_dotted(&mut self.plugin(id).config, key, value);
    }

    /// Sets a dotted config key or a variable, in place of any plain value of that name.
    pub fn set_secret(&mut self, id: &str, name: &str, value: String) {
        self.unset(id, name);
        self.secrets.entry(id.to_owned()).or_default().insert(name.to_owned(), value);
    }

    /// Removes a config value or secret, and says whether there was one.
    pub fn unset(&mut self, id: &str, key: &str) -> bool {
        let secret = self.secrets.get_mut(id).and_then(|secrets| secrets.remove(key));
        let plain = self.plugins.get_mut(id).and_then(|choices| remove_dotted(&mut choices.config, key));
        secret.is_some() || plain.is_some()
    }

    /// Removes all that is stored for a plugin, so that another of the same id inherits nothing.
    pub fn forget(&mut self, id: &str) {
        self.plugins.remove(id);
        self.secrets.remove(id);
    }
}

impl Choices {
    pub fn grant(&mut self, permissions: &Permissions) {
        self.granted = self.granted.union(permissions);
        self.revoked = self.revoked.difference(permissions);
    }

    pub fn revoke(&mut self, permissions: &Permissions) {
        self.granted = self.granted.without(permissions);
        self.revoked = self.revoked.union(permissions);
    }
}

impl PluginSpec {
    /// The value meant by `KEY=TEXT` on a command line: text where the schema takes a string, and
    /// otherwise JSON if it is that.
    pub fn config_value(&self, key: &str, text: &str) -> Value {
        let parsed = serde_json::from_str(text).ok().filter(|_| !Schema::of(self).at(key).allows("string"));
        parsed.unwrap_or_else(|| text.into())
    }

    /// The config value that a stored secret stands for, or `None` if `name` is a variable's.
    pub fn secret_value(&self, name: &str, secret: &str) -> Option<Value> {
        let schema = Schema::of(self);
        let is_variable = is_upper_case_variable(name) && !schema.keys().contains(&name);
        (!is_variable).then(|| schema.at(name).typed(escaped(secret)))
    }
}

pub(crate) fn set_dotted(map: &mut Map<String, Value>, key: &str, value: Value) {
    match key.split_once('.') {
        None => drop(map.insert(key.to_owned(), value)),
        Some((first, rest)) => {
            let mut inner = map.get(first).and_then(Value::as_object).cloned().unwrap_or_default();
            set_dotted(&mut inner, rest, value);
            map.insert(first.to_owned(), inner.into());
        }
    }
}

fn remove_dotted(map: &mut Map<String, Value>, key: &str) -> Option<Value> {
    let Some((first, rest)) = key.split_once('.') else { return map.shift_remove(key) };
    let inner = map.get_mut(first)?.as_object_mut()?;
    let removed = remove_dotted(inner, rest)?;
    if inner.is_empty() {
        map.shift_remove(first);
    }
    Some(removed)
}
