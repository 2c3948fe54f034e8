//! `list` and `info`.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use openclaw_core::HookSummary;
use openclaw_gateway::control::ControlClient;
use openclaw_manifest::{Paths, Problem, hook_name};
use serde::Serialize;

use super::{no_such_hook, word};
use crate::Outcome;
use crate::output::{self, Format, one_line};
use crate::session::{self, Answer};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw hooks list --json")]
pub struct Args {
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    workspace: crate::workspace::Workspace,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let client = session::client(paths).await?;
        let hooks = client.list_hooks(self.workspace.dir.clone()).await.answer()?;
        self.format.show(&hooks, |hooks| print_table(hooks));
        client.status().await.answer()?.warnings.iter().for_each(output::warning);
        Ok(())
    }
}

fn print_table(hooks: &[HookSummary]) {
    let mut rows = vec![["Name", "Source", "Event", "Status", "Triggers"].map(String::from).to_vec()];
    rows.extend(hooks.iter().map(|hook| {
        let count = hook.trigger_count.to_string();
        vec![hook.name.clone(), word(hook.source), hook.event.clone(), status(hook).into(), count]
    }));
    output::table(&rows);
    let mut faults: Vec<_> =
        hooks.iter().filter_map(|hook| Some((&hook.name, hook.error.as_ref()?))).collect();
    faults.dedup();
    for (name, error) in faults {
        output::line(format_args!("\n{name}"));
        output::field("Error", error);
    }
}

fn status(hook: &HookSummary) -> &'static str {
    match (hook.enabled, &hook.error) {
        (false, _) => "disabled",
        (true, Some(_)) => "error",
        (true, None) => "enabled",
    }
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw hooks info session-memory")]
pub struct InfoArgs {
    /// A file hook's name, or a plugin's id
    name: String,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    workspace: crate::workspace::Workspace,
}

/// All the handlers of one file hook or plugin, taken together.
#[derive(Serialize)]
struct Info {
    #[serde(flatten)]
    total: HookSummary,
    handlers: Vec<HookSummary>,
}

impl InfoArgs {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let hooks = session::client(paths).await?.list_hooks(self.workspace.dir.clone()).await.answer()?;
        self.format.show(&Info::of(&self.name, &hooks)?, Info::describe);
        Ok(())
    }
}

impl Info {
    fn of(name: &str, hooks: &[HookSummary]) -> Result<Self, Problem> {
        let named = hooks.iter().filter(|hook| hook.name == name || hook.plugin == name);
        let first = named.min_by_key(|hook| hook_name(&hook.plugin).is_none());
        let first = first.ok_or_else(|| no_such_hook(name, hooks.iter().map(|hook| hook.name.as_str())))?;
        let handlers: Vec<_> = hooks.iter().filter(|hook| hook.plugin == first.plugin).cloned().collect();
        let total = HookSummary {
            event: handlers.iter().map(|hook| hook.event.as_str()).collect::<Vec<_>>().join(", "),
            trigger_count: handlers.iter().map(|hook| hook.trigger_count).sum(),
            last_triggered: handlers.iter().filter_map(|hook| hook.last_triggered).max(),
            error: handlers.iter().find_map(|hook| hook.error.clone()),
            ..first.clone()
        };
        Ok(Self { total, handlers })
    }

    fn describe(&self) {
        let hook = &self.total;
        let local = |at: Timestamp| at.to_zoned_datetime(TimeZone::system()).strftime("%F %T").to_string();
        for (label, text) in [
            ("Name", hook.name.clone()),
            ("Source", word(hook.source)),
            ("Event", hook.event.clone()),
            ("Status", status(hook).into()),
            ("Description", hook.description.clone()),
            ("Last triggered", hook.last_triggered.map_or_else(|| "never".into(), local)),
            ("Trigger count", hook.trigger_count.to_string()),
        ] {
            output::line(format_args!("{label}: {}", one_line(&text)));
        }
        if let Some(error) = &hook.error {
            output::line(format_args!("Error: {}", error.replace('\n', "\n  ")));
        }
    }
}
