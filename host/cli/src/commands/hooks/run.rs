//! Puts an agent's own tools and prompts to the hooks. Agents go ahead when a hook exits with 1 or is
//! late, so every failure here ends in [`DENY`].

use std::time::Duration;

use clap::ValueEnum;
use openclaw_gateway::control::{ControlClient, Emitted};
use openclaw_manifest::{Context, Paths, Problem};
use openclaw_protocol::events::{AFTER_TOOL_CALL, BEFORE_TOOL_CALL};
use openclaw_protocol::to_json;
use serde_json::{Value, json};

use super::clients::{Client, Moment, Request, Verdict};
use crate::session::{self, Answer};
use crate::{Outcome, client_config, json_argument, output};

/// The exit code that both clients take as a denial, with stderr as the reason.
pub const DENY: u8 = 2;
const DEADLINE_SECONDS: u64 = 45;
/// How much longer than our own deadline the client is told to wait.
const MARGIN_SECONDS: u64 = 15;
const CONTEXT_FIELDS: [&str; 4] =
    ["prependSystemContext", "appendSystemContext", "prependContext", "appendContext"];

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw hooks run --client claude-code --print-config")]
pub struct Args {
    /// The agent that is calling
    #[arg(long)]
    client: Client,
    /// Print the settings that make the client call this command
    #[arg(long)]
    print_config: bool,
    /// Deny when there is no verdict by then; keep it below the client's own timeout
    #[arg(long, value_name = "SECONDS", default_value_t = DEADLINE_SECONDS)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=3600))]
    timeout: u64,
    #[command(flatten)]
    workspace: crate::workspace::Workspace,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        if self.print_config {
            return self.print_config(paths);
        }
        std::panic::set_hook(Box::new(|panic| deny(&Problem::new(panic.to_string()))));
        // A thread, since reading stdin and starting a host both block this one.
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_secs(self.timeout));
            let problem = Problem::new(format!("there was no verdict within {} s", self.timeout));
            deny(&problem.with_hint("`openclaw status` shows the host and its plugins"));
        });
        match answer(paths, self.workspace.dir).await {
            Ok(answer) => output::verbatim(&answer.to_string()),
            Err(problem) => deny(&problem),
        }
        Ok(())
    }

    fn print_config(&self, paths: &Paths) -> Outcome {
        let client = self.client.to_possible_value().expect("no client is hidden");
        let program = client_config::program()?;
        let mut command =
            format!("{} hooks run --client {}", shell_words::quote(&program), client.get_name());
        if self.timeout != DEADLINE_SECONDS {
            command += &format!(" --timeout {}", self.timeout);
        }
        if let Some(dir) = &self.workspace.dir {
            command += &format!(" --workspace {}", shell_words::quote(&dir.to_string_lossy()));
        }
        if let Some(state) = client_config::unusual_state(paths)? {
            command = format!("OPENCLAW_STATE_DIR={} {command}", shell_words::quote(&state));
        }
        // Also when this program has been moved, or is killed.
        command += &format!(" || exit {DENY}");
        let (settings, file) = self.client.settings(&command, self.timeout + MARGIN_SECONDS);
        client_config::print(&settings, file);
        Ok(())
    }
}

fn deny(problem: &Problem) -> ! {
    output::note(format_args!("openclaw could not ask its hooks, so it denies: {problem}"));
    std::process::exit(DENY.into())
}

async fn answer(paths: &Paths, workspace: Option<std::path::PathBuf>) -> Result<Value, Problem> {
    let input = json_argument::parse("-").context("the hook's input")?;
    let Some(request) = Request::read(serde_json::from_str(input.get()).context("the hook's input")?)? else {
        return Ok(json!({}));
    };
    let (payload, context) = (request.payload()?, to_json(&request.context())?);
    let connection = session::connect(paths).await?;
    // The config that cannot be read may be the one that adds a guard.
    connection.problem.clone().map_or(Ok(()), Err)?;
    let host = connection.into_client();
    let emit = async |event: &str, payload: &Value| -> Result<Emitted, Problem> {
        host.emit(
            event.to_owned(),
            Some(to_json(payload)?),
            Some(context.clone()),
            Some(false),
            workspace.clone(),
        )
        .await
        .answer()
    };

    let mut verdict = Verdict::default();
    match request.moment {
        Moment::BeforeTool => {
            let emitted = emit(BEFORE_TOOL_CALL, &payload).await?;
            verdict.question = question(field(&emitted, "requireApproval")?);
            verdict.new_input = field(&emitted, "params")?.filter(|params| *params != payload["params"]);
            verdict.denial = emitted.reason;
        }
        Moment::Prompt => {
            verdict.denial = emit("before_agent_run", &payload).await?.reason;
            if verdict.denial.is_none() {
                emit("message_received", &json!({"content": payload["prompt"], "from": "user"})).await?;
                verdict.context = added_context(&emit("before_prompt_build", &payload).await?);
            }
        }
        Moment::AfterTool => drop(emit(AFTER_TOOL_CALL, &payload).await?),
        Moment::SessionStart => drop(emit("session_start", &payload).await?),
        Moment::SessionEnd => drop(emit("session_end", &payload).await?),
    }
    Ok(request.answer(verdict))
}

fn field(emitted: &Emitted, name: &str) -> Result<Option<Value>, Problem> {
    emitted.result.get(name).map(|json| serde_json::from_str(json.get())).transpose().context(name)
}

/// `requireApproval` is `true`, a text, or upstream's `{title, description}`.
fn question(wanted: Option<Value>) -> Option<String> {
    let wanted = wanted.filter(|wanted| *wanted != false)?;
    let texts: Vec<_> =
        [&wanted, &wanted["title"], &wanted["description"]].into_iter().filter_map(Value::as_str).collect();
    Some(if texts.is_empty() { "a guard wants your approval".to_owned() } else { texts.join(": ") })
}

fn added_context(emitted: &Emitted) -> Option<String> {
    let texts =
        CONTEXT_FIELDS.iter().filter_map(|name| serde_json::from_str(emitted.result.get(*name)?.get()).ok());
    Some(texts.collect::<Vec<String>>().join("\n\n")).filter(|text| !text.is_empty())
}
