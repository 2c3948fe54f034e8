//! `agent sessions` and `agent usage`.

use openclaw_agent::{Message, SessionSummary, Spending};
use openclaw_gateway::control::AgentApiClient;
use openclaw_manifest::Paths;

use crate::Outcome;
use crate::output::{self, Format};
use crate::session::{self, Answer};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the stored sessions, or show one
    #[command(after_help = "Example:\n  openclaw agent sessions main")]
    Sessions {
        /// The key of an open session, or the id of any
        session: Option<String>,
        /// The agent that the key belongs to
        #[arg(long)]
        agent: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Show the tokens that each plugin and agent has used
    #[command(after_help = "Example:\n  openclaw agent usage --json")]
    Usage {
        #[command(flatten)]
        format: Format,
    },
}

impl Command {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let client = session::client(paths).await?;
        match self {
            Self::Sessions { session: Some(session), agent, format } => {
                let messages = client.transcript(session, agent).await.answer()?;
                format.show(&messages, |messages| messages.iter().for_each(show_message));
            }
            Self::Sessions { format, .. } => {
                format.show(&client.list_sessions().await.answer()?, |sessions| {
                    table(["ID", "AGENT", "KEY", "MESSAGES", "UPDATED"], sessions.iter().map(session_row));
                })
            }
            Self::Usage { format } => format.show(&client.usage().await.answer()?, |usage| {
                table(["DAY", "SPENDER", "REQUESTS", "INPUT", "OUTPUT"], usage.iter().map(usage_row));
            }),
        }
        Ok(())
    }
}

fn show_message(message: &Message) {
    let calls = message.tool_calls.iter().map(|call| format!("\n{}({})", call.name, call.arguments));
    output::field(
        &format!("{:?}", message.role),
        (message.content.clone() + &calls.collect::<String>()).trim(),
    );
}

fn session_row(session: &SessionSummary) -> Vec<String> {
    let SessionSummary { id, agent, key, messages, updated_at, ended } = session.clone();
    vec![id, agent, if ended { key + " (ended)" } else { key }, messages.to_string(), updated_at.to_string()]
}

fn usage_row(spending: &Spending) -> Vec<String> {
    let Spending { day, spender, requests, input, output } = spending.clone();
    vec![day, spender, requests.to_string(), input.to_string(), output.to_string()]
}

fn table(headings: [&str; 5], rows: impl Iterator<Item = Vec<String>>) {
    output::table(&std::iter::once(headings.map(String::from).to_vec()).chain(rows).collect::<Vec<_>>());
}
