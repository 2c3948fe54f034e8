//! The placeholders in a server's command, variables, address and headers.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::names::is_variable;
use crate::secrets::store_command;
use crate::variables::substitute;
use crate::{Code, Plan, Problem};

pub const WORKSPACE: &str = "${workspace}";

enum Placeholder<'a> {
    Workspace,
    PluginDir,
    DataDir,
    Config(&'a str),
    Variable { name: &'a str, default: Option<&'a str> },
}

impl<'a> Placeholder<'a> {
    fn read(inside: &'a str) -> Result<Self, Problem> {
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, it)| (name, Some(it)));
        Ok(match (inside, inside.strip_prefix("config.")) {
            ("workspace" | "workspaceFolder", _) => Self::Workspace,
            ("pluginDir", _) => Self::PluginDir,
            ("dataDir", _) => Self::DataDir,
            (_, Some(key)) => Self::Config(key),
            _ if is_variable(name) => Self::Variable { name, default },
            _ => {
                return Err(Problem::new(format!("`${{{}}}` is not a placeholder", inside.escape_debug()))
                    .with_hint("write ${NAME}, ${workspace} or ${config.KEY}, or $${ for a plain ${"));
            }
        })
    }
}

/// The variables that `template` names, and whether it names the workspace.
pub fn variables_in(template: &str) -> Result<(BTreeSet<String>, bool), Problem> {
    let (mut names, mut workspace) = (BTreeSet::new(), false);
    substitute(template, |inside| {
        match Placeholder::read(inside)? {
            Placeholder::Variable { name, .. } => drop(names.insert(name.to_owned())),
            Placeholder::Workspace => workspace = true,
            _ => {}
        }
        Ok(String::new())
    })?;
    Ok((names, workspace))
}

impl Plan {
    /// Fills in `template`. It sees only the variables that the plugin was given.
    pub fn expand(&self, template: &str) -> Result<String, Problem> {
        substitute(template, |inside| match Placeholder::read(inside)? {
            // A server that was refused the workspace still starts, on a folder of its own.
            Placeholder::Workspace => {
                Ok(self.workspace.as_ref().unwrap_or(&self.data_dir()).display().to_string())
            }
            Placeholder::PluginDir => Ok(self.spec.root.display().to_string()),
            Placeholder::DataDir => Ok(self.data_dir().display().to_string()),
            Placeholder::Config(key) => Ok(as_text(key.split('.').fold(&self.config, |it, part| &it[part]))),
            Placeholder::Variable { name, default } => {
                let value = self.env.get(name).map(String::as_str).or(default);
                value.map(str::to_owned).ok_or_else(|| self.lacks_variable(name))
            }
        })
    }

    /// Refuses the plan of a server whose templates name a variable that it has not been given.
    pub(crate) fn check_templates(&self) -> Result<(), Problem> {
        let Code::Mcp(server) = &self.spec.code else { return Ok(()) };
        server.templates().try_for_each(|template| self.expand(template).map(drop))
    }

    fn lacks_variable(&self, name: &str) -> Problem {
        let (id, store) = (self.id(), store_command(self.id(), name));
        let hint = match self.permissions.env.contains(name) {
            true => format!("run `{store}`, or set {name} where the host is started"),
            false => format!("run `{store}`"),
        };
        Problem {
            lacks_config: true,
            ..Problem::new(format!("{id} needs the variable {name}")).with_hint(hint)
        }
    }
}

fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(as_text).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}
