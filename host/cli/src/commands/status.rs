use bytesize::ByteSize;
use openclaw_gateway::control::{Connection, ControlClient, HostStatus, Tenure};
use openclaw_manifest::Paths;
use serde_json::json;

use crate::Outcome;
use crate::output::{self, Format};
use crate::session::Answer;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw status --json")]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        match Connection::open(paths).await? {
            Some(connection) => {
                self.format.show(&connection.into_client().status().await.answer()?, describe)
            }
            None => self.format.show(
                &json!({"pid": null, "url": null, "stateDir": paths.state, "plugins": []}),
                |_| {
                    output::line(format_args!("No host is running on {}", paths.state.display()));
                    output::note("One starts when a command needs it; `openclaw serve` keeps one running.");
                },
            ),
        }
        Ok(())
    }
}

fn name(plugin: &openclaw_core::PluginSummary) -> String {
    let place = plugin.workspace.as_ref().map(|dir| format!(" in {}", dir.display()));
    format!("{}{}", plugin.id, place.unwrap_or_default())
}

fn describe(status: &HostStatus) {
    let HostStatus { pid, version, started_at, state_dir, .. } = status;
    let (tenure, starter) = match status.tenure {
        Tenure::Serve => ("serving", "`openclaw serve`"),
        Tenure::OnDemand => ("started on demand", "the command that started the host"),
    };
    output::line(format_args!("openclaw {version}, process {pid}, {tenure} since {started_at:.0}"));
    output::field("State", state_dir.display());
    status.url.iter().for_each(|url| output::field("URL", url));
    output::field("Variables", format_args!("${{VAR}} comes from the environment of {starter}"));
    output::line("");

    let mut rows = vec![["PLUGIN", "STATE", "PID", "CPU", "MEMORY", "RESTARTS"].map(String::from).to_vec()];
    rows.extend(status.plugins.iter().map(|plugin| {
        let if_running = |figure: String| if plugin.pid.is_some() { figure } else { "-".to_owned() };
        vec![
            name(plugin),
            plugin.state.to_string(),
            if_running(plugin.pid.unwrap_or_default().to_string()),
            if_running(format!("{:.1}s", plugin.cpu_seconds)),
            if_running(ByteSize(plugin.memory_bytes).to_string()),
            plugin.restarts.to_string(),
        ]
    }));
    output::table(&rows);
    for plugin in
        status.plugins.iter().filter(|plugin| plugin.error.is_some() || plugin.last_failure.is_some())
    {
        output::line(format_args!("\n{}", name(plugin)));
        super::plugins::describe_trouble(plugin);
    }
    status.warnings.iter().for_each(output::warning);
}
