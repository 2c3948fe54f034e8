use std::io::{self, IsTerminal};

use openclaw_agent::Input;
use openclaw_manifest::Paths;

use super::conversation::{Conversation, Options};
use crate::{Failure, Outcome, output};

#[derive(clap::Args)]
#[command(after_help = "Without --session, the chat has a session of its own, which ends with it.\n\n\
                        Example:\n  openclaw chat --session main")]
pub struct Args {
    #[command(flatten)]
    options: Options,
}

impl Args {
    pub async fn run(mut self, paths: &Paths) -> Outcome {
        let is_own_session = self.options.session.is_none();
        let own_key = || format!("chat-{}-{}", jiff::Timestamp::now().as_second(), std::process::id());
        let key = self.options.session.get_or_insert_with(own_key).clone();
        let mut conversation = Conversation::open(paths, self.options).await?;
        let is_typed = io::stdin().is_terminal();
        if is_typed {
            output::note(format_args!("Session {key}. /help lists the commands; Ctrl-D or /exit leaves."));
        }
        let mut outcome = Ok(());
        while let Some(line) = conversation.read_line("> ").await? {
            let said = match line.trim() {
                "" => continue,
                "/exit" | "/quit" => break,
                line => conversation.say(Input::new(line)).await,
            };
            if let Err(Failure::Problem(problem)) = &said {
                output::error(problem);
            }
            // A person has seen the error and gone on; a script has not.
            if said.is_err() && !is_typed {
                outcome = Err(Failure::Reported);
            }
        }
        if is_own_session {
            conversation.end().await?;
        }
        outcome
    }
}
