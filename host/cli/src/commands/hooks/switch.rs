//! `enable` and `disable`.

use std::path::Path;

use openclaw_manifest::{
    Discovered, Origin, Paths, Problem, Stored, discover, entry_key, hook_name, switch_workspace_hook,
    workspace_hooks,
};

use super::no_such_hook;
use crate::{Outcome, output, session};

#[derive(clap::Args)]
pub struct Args {
    name: String,
    #[command(flatten)]
    workspace: crate::workspace::Workspace,
}

impl Args {
    pub async fn run(self, paths: &Paths, enabled: bool) -> Outcome {
        let named = self.workspace.dir.as_ref().map(|dir| paths.named_workspace(dir)).transpose()?;
        let id = match named.flatten() {
            Some(workspace) => self.switch_in(paths, &workspace, enabled)?,
            None => self.switch(paths, enabled)?,
        };
        output::note(format_args!("{} {}", if enabled { "Enabled" } else { "Disabled" }, self.name));
        session::apply(paths, &id).await?;
        Ok(())
    }

    /// Gives the hook's id.
    fn switch_in(&self, paths: &Paths, workspace: &Path, enabled: bool) -> Result<String, Problem> {
        let name = &self.name;
        let id = switch_workspace_hook(paths, workspace, name, enabled)?;
        let hooks = workspace_hooks(paths, workspace)?;
        let id = id.ok_or_else(|| no_such_hook(name, hooks.iter().filter_map(|it| hook_name(&it.id))))?;
        if enabled && !hooks.iter().any(|hook| hook.id == id && hook.enabled) {
            let hint = format!("remove {}.enabled from {}", entry_key(&id), paths.config_file().display());
            return Err(Problem::new(format!("the hook `{name}` stays disabled")).with_hint(hint));
        }
        Ok(id)
    }

    fn switch(&self, paths: &Paths, enabled: bool) -> Result<String, Problem> {
        let (name, hook) = (&self.name, self.find(paths)?);
        let choose = |choice| {
            Stored::update(paths, |stored| {
                Ok(std::mem::replace(&mut stored.plugin(&hook.id).enabled, choice))
            })
        };
        let before = choose(Some(enabled))?;
        if self.find(paths)?.enabled != enabled {
            choose(before)?;
            let mut hint =
                format!("remove {}.enabled from {}", entry_key(&hook.id), paths.config_file().display());
            if enabled && hook.origin == Origin::PluginHook {
                hint = format!("enable the plugin that ships it, or {hint}");
            }
            let state = if enabled { "disabled" } else { "enabled" };
            return Err(Problem::new(format!("the hook `{name}` stays {state}")).with_hint(hint));
        }
        Ok(hook.id)
    }

    fn find(&self, paths: &Paths) -> Result<Discovered, Problem> {
        let found = discover(paths)?;
        let (name, all) = (self.name.as_str(), [found.plugins, found.bundled].concat());
        let hook = all.iter().find(|it| hook_name(&it.id).is_some_and(|own| own == name || it.id == name));
        match hook {
            Some(hook) => Ok(hook.clone()),
            None if all.iter().any(|plugin| plugin.id == name) => {
                Err(Problem::new(format!("`{name}` is a plugin, whose hooks go on and off with it"))
                    .with_hint(format!(
                        "run `openclaw plugins enable {name}` or `openclaw plugins disable {name}`"
                    )))
            }
            None => Err(no_such_hook(name, all.iter().filter_map(|it| hook_name(&it.id)))),
        }
    }
}
