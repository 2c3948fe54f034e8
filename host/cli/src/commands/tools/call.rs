use jsonrpsee::core::ClientError;
use openclaw_gateway::control::{ControlClient, to_error};
use openclaw_manifest::{Paths, Problem};
use openclaw_protocol::{Json, ToolResult};

use crate::output::{self, Format};
use crate::{Failure, Outcome, json_argument, session};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw tools call search_notes --args '{\"query\": \"launch\"}'")]
pub struct Args {
    name: String,
    /// A JSON object, @FILE, or - for stdin
    #[arg(long, value_name = "JSON", value_parser = json_argument::parse)]
    args: Option<Json>,
    /// Call under the tool policy of this agent of openclaw.yaml
    #[arg(long)]
    agent: Option<String>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    workspace: crate::workspace::Workspace,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let called = session::client(paths)
            .await?
            .call_tool(self.name, self.args, self.agent, self.workspace.dir)
            .await;
        let result = result_of(called);
        if self.format.json {
            output::json(&result);
        } else if !result.is_error {
            print(&result);
        }
        if result.is_error { Err(Failure::Problem(Problem::new(result.to_text()))) } else { Ok(()) }
    }
}

/// A refusal becomes a failed result, as it does for an agent.
pub fn result_of(called: Result<Json, ClientError>) -> ToolResult {
    let result = called.map_err(to_error).and_then(ToolResult::from_returned);
    result.unwrap_or_else(|error| ToolResult::error(&error))
}

fn print(result: &ToolResult) {
    let text = result.to_text();
    if !text.is_empty() {
        output::verbatim(&text);
    }
    if !result.is_all_text() {
        output::note("The result has parts that are not text; --json prints them.");
    }
}
