use openclaw_core::Step;
use openclaw_gateway::control::ControlClient;
use openclaw_manifest::{Paths, Problem};
use openclaw_protocol::Json;
use serde_json::json;

use crate::output::{self, Format};
use crate::session::{self, Answer};
use crate::{Outcome, json_argument};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  openclaw hooks emit before_tool_call --payload '{\"toolName\": \"exec\"}' --trace"
)]
pub struct Args {
    /// In any of its spellings
    event: String,
    /// A JSON object, @FILE, or - for stdin
    #[arg(long, value_name = "JSON", value_parser = json_argument::parse)]
    payload: Option<Json>,
    /// What handlers get beside it, such as a runId or sessionKey
    #[arg(long, value_name = "JSON", value_parser = json_argument::parse)]
    context: Option<Json>,
    /// Show what each handler did, on stderr
    #[arg(long)]
    trace: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    workspace: crate::workspace::Workspace,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let client = session::client(paths).await?;
        let emitted = client
            .emit(self.event.clone(), self.payload, self.context, None, self.workspace.dir)
            .await
            .answer()?;
        for Step { plugin, handler, duration_ms, result, error, .. } in &emitted.steps {
            if let Some(error) = error {
                output::warning(&Problem::new(format!("{plugin} failed on {}: {error}", self.event)));
            } else if self.trace {
                output::note(format_args!("{plugin}  {handler}  {duration_ms:.1} ms  {}", json!(result)));
            }
        }
        if emitted.steps.is_empty() && !self.format.json {
            output::note(format_args!("No hook listens to {}.", self.event));
        }
        self.format.show(&emitted.result, |result| {
            output::line(serde_json::to_string_pretty(result).expect("it was read from JSON"));
        });
        Ok(())
    }
}
