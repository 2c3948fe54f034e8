//! `agent`, `chat` and `command`.

pub mod chat;
pub mod command;
mod conversation;
mod records;

use openclaw_agent::Input;
use openclaw_manifest::{Context, Paths};

use self::conversation::{Conversation, Options};
use crate::Outcome;

#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    after_help = "Example:\n  openclaw agent --message \"What is in my notes?\" --trace"
)]
pub struct Args {
    /// What to say, or - for stdin
    #[arg(short, long, value_name = "TEXT", required = true, allow_hyphen_values = true)]
    message: Option<String>,
    /// End the session first, and start a new one
    #[arg(long)]
    new: bool,
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    records: Option<records::Command>,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        if let Some(records) = self.records {
            return records.run(paths).await;
        }
        let message = match self.message.unwrap_or_default() {
            dash if dash == "-" => std::io::read_to_string(std::io::stdin()).context("stdin")?,
            message => message,
        };
        let input = Input { new_session: self.new, ..Input::new(message) };
        Conversation::open(paths, self.options).await?.say(input).await
    }
}
