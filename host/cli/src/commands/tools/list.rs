use openclaw_gateway::control::ControlClient;
use openclaw_manifest::{Context, Paths};
use serde::Deserialize;

use crate::Outcome;
use crate::output::{self, Format};
use crate::session::{self, Answer};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw tools list --json")]
pub struct Args {
    /// List only what this agent of openclaw.yaml may use
    #[arg(long)]
    agent: Option<String>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    workspace: crate::workspace::Workspace,
}

#[derive(Deserialize)]
struct List {
    tools: Vec<Tool>,
}

#[derive(Deserialize)]
struct Tool {
    name: String,
    #[serde(default)]
    description: String,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let list = session::client(paths).await?.list_tools(self.agent, self.workspace.dir).await.answer()?;
        if self.format.json {
            output::json(&list);
            return Ok(());
        }
        let List { tools } = serde_json::from_str(list.get()).context("the host's answer")?;
        if tools.is_empty() {
            output::note("No tools. `openclaw plugins list` shows the state of each plugin.");
        }
        let summary = |tool: &Tool| tool.description.trim().lines().next().unwrap_or_default().to_owned();
        output::table(&tools.iter().map(|tool| vec![tool.name.clone(), summary(tool)]).collect::<Vec<_>>());
        Ok(())
    }
}
