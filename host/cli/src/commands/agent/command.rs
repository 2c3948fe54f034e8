use openclaw_agent::Input;
use openclaw_gateway::control::AgentApiClient;
use openclaw_manifest::Paths;

use super::conversation::{Conversation, Options};
use crate::session::{self, Answer};
use crate::{Outcome, output};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  openclaw command\n  openclaw command new --session main")]
pub struct Args {
    /// With or without its slash. Leave it out to list the commands
    name: Option<String>,
    /// The command's own text. Put -- before a word that starts with a dash
    args: Vec<String>,
    #[command(flatten)]
    options: Options,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let Some(name) = self.name else {
            let commands = session::client(paths).await?.list_commands().await.answer()?;
            self.options.format.show(&commands, |commands| {
                let rows = commands.iter().map(|it| vec![format!("/{}", it.name), it.description.clone()]);
                output::table(&rows.collect::<Vec<_>>());
            });
            return Ok(());
        };
        let message = format!("/{} {}", name.trim_start_matches('/'), self.args.join(" "));
        let input = Input { command: true, ..Input::new(message.trim_end()) };
        Conversation::open(paths, self.options).await?.say(input).await
    }
}
