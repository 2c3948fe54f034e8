use openclaw_core::PluginSummary;
use openclaw_gateway::control::ControlClient;
use openclaw_manifest::Paths;
use openclaw_supervisor::Stage;

use crate::Outcome;
use crate::output::{self, Format, one_line};
use crate::session::{self, Answer};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw plugins list --json")]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let plugins = session::client(paths).await?.list_plugins().await.answer()?;
        self.format.show(&plugins, |plugins| {
            if plugins.is_empty() {
                output::note("No plugins. `openclaw plugin install SOURCE` adds one.");
            }
            plugins.iter().for_each(describe);
        });
        Ok(())
    }
}

pub fn describe(plugin: &PluginSummary) {
    let mut heading = plugin.id.clone();
    if !plugin.version.is_empty() {
        heading += &format!(" (v{})", plugin.version);
    }
    if !plugin.description.is_empty() {
        heading += &format!(" — {}", plugin.description);
    }
    output::line(one_line(&heading));
    for (label, names) in [
        ("Tools", &plugin.tools),
        ("Hooks", &plugin.hooks),
        ("Commands", &plugin.commands),
        ("Services", &plugin.services),
        ("Waiting for", &plugin.waiting_for),
    ] {
        if !names.is_empty() {
            output::field(label, one_line(&names.join(", ")));
        }
    }
    match (plugin.state, plugin.pid) {
        (Stage::Discovered, _) => output::field("State", "discovered, starts when needed"),
        (state, Some(pid)) => output::field("State", format_args!("{state}, process {pid}")),
        (state, None) => output::field("State", state),
    }
    describe_trouble(plugin);
}

pub fn describe_trouble(plugin: &PluginSummary) {
    match (&plugin.error, &plugin.last_failure) {
        (Some(error), _) => output::field("Error", error),
        (None, Some(failure)) => {
            output::field(
                "Last failure",
                format_args!("{:.0}, {}", failure.at, failure.to_problem(&plugin.id)),
            );
        }
        (None, None) => {}
    }
}
