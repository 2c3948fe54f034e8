//! Slash commands: the host's own, and the events around every one.

use openclaw_core::Host;
use openclaw_protocol::RpcError;
use openclaw_protocol::messages::{CommandDefinition, CommandReply};
use serde_json::json;

use super::Run;

const OWN: [(&str, &str); 4] = [
    ("new", "End this session and start another"),
    ("reset", "The same as /new"),
    ("stop", "Stop the run that is under way in this session"),
    ("help", "List the commands"),
];

pub(crate) async fn commands(host: &Host) -> Vec<CommandDefinition> {
    let own = OWN.map(|(name, description)| CommandDefinition {
        name: name.to_owned(),
        description: description.to_owned(),
        accepts_args: false,
    });
    let mut commands = Vec::from(own);
    for command in host.commands().await {
        if !commands.iter().any(|earlier| earlier.name.eq_ignore_ascii_case(&command.name)) {
            commands.push(command);
        }
    }
    commands
}

/// The name, in lower case, and the rest.
fn parse(message: &str) -> Option<(String, &str)> {
    let line = message.trim().strip_prefix('/')?;
    let (name, args) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    Some((name.to_lowercase(), args.trim()))
}

impl Run {
    pub(super) fn is_stop_command(&self) -> bool {
        parse(&self.input.message).is_some_and(|(name, _)| name == "stop")
    }

    /// Says whether the message was a command that leaves nothing for the agent to do. One that only looks
    /// like a command, such as a path, is the agent's.
    pub(super) async fn run_command(&mut self) -> Result<bool, RpcError> {
        let message = self.input.message.clone();
        let Some((name, args)) = parse(&message) else { return Ok(false) };
        let is_known = commands(&self.shared.host).await.iter().any(|it| it.name.eq_ignore_ascii_case(&name));
        if !is_known && !self.input.command {
            return Ok(false);
        }
        let mut payload = json!({
            "command": name, "args": args, "commandSource": self.input.channel, "senderId": self.input.sender,
        });
        self.fire("before_command", &payload).await?;
        if matches!(&*name, "new" | "reset" | "stop") {
            self.fire(&format!("command_{name}"), &payload).await?;
        }
        let reply = self.perform(&name, args).await;
        payload["success"] = reply.is_ok().into();
        payload["error"] = json!(reply.as_ref().err().map(|error| &error.message));
        self.fire("after_command", &payload).await?;
        let reply = reply?;
        self.say(&reply.text).await?;
        Ok(!reply.continue_agent)
    }

    async fn perform(&mut self, name: &str, args: &str) -> Result<CommandReply, RpcError> {
        let (text, continue_agent) = match name {
            "new" | "reset" => {
                self.end_session(name).await?;
                // What follows the command is the new session's first message.
                self.input.message = args.to_owned();
                ("Started a new session.".to_owned(), !args.is_empty())
            }
            "stop" => ("Stopped.".to_owned(), false),
            "help" => {
                let commands = commands(&self.shared.host).await;
                let lines =
                    commands.iter().map(|command| format!("/{}  {}", command.name, command.description));
                (lines.collect::<Vec<_>>().join("\n"), false)
            }
            _ => return self.shared.host.run_command(name, args, &self.caller).await,
        };
        Ok(CommandReply { text, continue_agent })
    }
}
