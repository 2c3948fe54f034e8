//! Plugins' slash commands. On a clash of names, the first installed plugin's is the one that runs.

use openclaw_manifest::nearest;
use openclaw_protocol::messages::{CallCommand, CommandDefinition, CommandReply, method};
use openclaw_protocol::{ErrorKind, RpcError, parse_params, to_json};

use crate::catalogue::{Catalogue, Member};
use crate::hooks::Context;
use crate::readiness::Need;
use crate::{Caller, Host};

impl Catalogue {
    fn commands(&self) -> impl Iterator<Item = (&Member, &CommandDefinition)> {
        self.members
            .iter()
            .flat_map(|member| member.offer.registrations.commands.iter().map(move |it| (member, it)))
    }
}

impl Host {
    pub async fn commands(&self) -> Vec<CommandDefinition> {
        self.0.ready_to_list(Need::Offer).await.commands().map(|(_, command)| command.clone()).collect()
    }

    /// `name` is without its slash, in any case. [`ErrorKind::NotFound`] means that no plugin has it.
    pub async fn run_command(
        &self,
        name: &str,
        args: &str,
        caller: &Caller,
    ) -> Result<CommandReply, RpcError> {
        let catalogue = self.seen_by(caller).0.ready_to_list(Need::Offer).await;
        let (member, command) =
            catalogue.commands().find(|(_, it)| it.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
                let error = RpcError::new(ErrorKind::NotFound, format!("there is no command `/{name}`"));
                match nearest(name, catalogue.commands().map(|(_, command)| command.name.as_str())) {
                    Some(near) => error.with_hint(format!("did you mean `/{near}`?")),
                    None => error,
                }
            })?;
        if !command.accepts_args && !args.trim().is_empty() {
            return Err(RpcError::new(ErrorKind::InvalidArguments, format!("`/{name}` takes no arguments")));
        }
        let context = to_json(&Context::from(caller))?;
        let call = CallCommand { name: command.name.clone(), args: args.trim().to_owned(), context };
        let reply =
            member.plugin.ask(method::CALL_COMMAND, &call, &format!("/{}", command.name), caller).await?;
        Ok(parse_params::<Option<CommandReply>>(&reply)?.unwrap_or_default())
    }
}
