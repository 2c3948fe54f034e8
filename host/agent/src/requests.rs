//! Serves plugins' requests for a model and for the agent.

use std::sync::Weak;
use std::time::Duration;

use genai::chat::{ChatMessage, ChatOptions, ChatRequest};
use openclaw_core::{Asker, Extension};
use openclaw_manifest::entry_key;
use openclaw_protocol::agent::{GENERATE, Generate, Generated, Incoming, Outgoing, RECEIVE, Speaker, Usage};
use openclaw_protocol::messages::Progress;
use openclaw_protocol::{ErrorKind, Reply, Request, RpcError, parse_params, to_json};

use crate::models::{Model, estimate};
use crate::{Agents, Input, Shared, Watcher};

const USUAL_MAX_TOKENS: u32 = 4096;

pub(crate) struct Requests(pub Weak<Shared>);

impl Extension for Requests {
    fn request(&self, asker: &Asker, request: &Request<'_>) -> Option<Reply> {
        let (agents, asker) = (Agents(self.0.upgrade()?), asker.clone());
        match request.method {
            GENERATE => {
                let params = parse_params(request.params);
                Some(Box::pin(async move { to_json(&generate(&agents.0, &asker, params?).await?) }))
            }
            RECEIVE => {
                let params = parse_params(request.params);
                Some(Box::pin(async move { to_json(&receive(&agents, &asker, params?).await?) }))
            }
            _ => None,
        }
    }
}

async fn generate(shared: &Shared, asker: &Asker, params: Generate) -> Result<Generated, RpcError> {
    let (id, cap) = (asker.plan.id(), asker.plan.limits.model_tokens);
    if !asker.plan.permissions.models {
        let error = RpcError::new(ErrorKind::Denied, format!("plugin `{id}` may not use models"));
        return Err(error.with_hint(format!("run `openclaw plugin grant {id} models`")));
    }
    let mut model = Model::find(&asker.host.settings(), params.model.as_deref(), asker.caller.agent())?;
    if let Some(millis) = params.timeout_ms {
        model.provider.timeout = model.provider.timeout.min(Duration::from_millis(millis));
    }
    let request = chat_request(&params)?;
    let wanted = Usage { input: estimate(&request), output: params.max_tokens.unwrap_or(USUAL_MAX_TOKENS) };
    let reserved = shared.meter.reserve(id, wanted, cap).await?.ok_or_else(|| {
        let message = format!("this request would take plugin `{id}` past its {cap} model tokens a day");
        let hint =
            format!("raise {}.limits.modelTokens in openclaw.yaml, or wait for 00:00 UTC", entry_key(id));
        RpcError::new(ErrorKind::Denied, message).with_hint(hint)
    })?;

    let options = ChatOptions {
        max_tokens: Some(reserved.usage.output),
        temperature: params.temperature,
        ..ChatOptions::default()
    };
    let mut pieces = 0;
    let mut on_text = |text: &str| {
        pieces += 1;
        if params.stream {
            (asker.progress)(Progress {
                progress: pieces.into(),
                total: None,
                message: Some(text.to_owned()),
            });
        }
    };
    let answer = shared.models.ask(&model, request, options, &mut on_text).await;
    match &answer {
        Ok(answer) => shared.meter.settle(reserved, answer.usage).await?,
        // The provider may have charged for a request that it began, so the reservation stands.
        Err(error) if pieces > 0 || error.kind() == ErrorKind::Timeout => {}
        Err(_) => shared.meter.settle(reserved, Usage::default()).await?,
    }
    let answer = answer?;
    Ok(Generated {
        text: answer.text,
        model: model.to_string(),
        truncated: answer.truncated,
        usage: answer.usage,
    })
}

fn chat_request(params: &Generate) -> Result<ChatRequest, RpcError> {
    let earlier = params.messages.iter().map(|said| match said.role {
        Speaker::System => ChatMessage::system(&said.content),
        Speaker::User => ChatMessage::user(&said.content),
        Speaker::Assistant => ChatMessage::assistant(&said.content),
    });
    let messages: Vec<_> = earlier.chain(params.prompt.as_ref().map(ChatMessage::user)).collect();
    if messages.is_empty() || params.max_tokens == Some(0) {
        let message = "a model needs a `prompt` or `messages`, and `maxTokens` above 0";
        return Err(RpcError::new(ErrorKind::InvalidArguments, message));
    }
    Ok(ChatRequest { system: params.system.clone(), ..ChatRequest::new(messages) })
}

/// A channel has the use of its agent's tools, so only the operator can make a plugin one.
async fn receive(agents: &Agents, asker: &Asker, incoming: Incoming) -> Result<Outgoing, RpcError> {
    let (id, settings) = (asker.plan.id(), asker.host.settings());
    let bound = settings.agents.iter().find(|(_, agent)| agent.channels.iter().any(|channel| channel == id));
    let (agent, _) = bound.ok_or_else(|| {
        RpcError::new(ErrorKind::Denied, format!("plugin `{id}` is no agent's channel"))
            .with_hint(format!("add `channels: [{id}]` under agents.default in openclaw.yaml"))
    })?;
    if asker.caller.run.is_some() {
        let message = "a channel cannot hand in a message while it serves a run, which would wait for itself";
        return Err(RpcError::new(ErrorKind::Denied, message));
    }
    let input = Input {
        agent: Some(agent.clone()),
        session: Some(format!("channel:{id}:{}", incoming.conversation)),
        channel: id.to_owned(),
        sender: incoming.sender.unwrap_or(incoming.conversation),
        is_group: incoming.is_group,
        ..Input::new(incoming.text)
    };
    let reply = agents.run(input, Watcher::default()).await?;
    Ok(Outgoing { text: Some(reply.text).filter(|text| !text.is_empty()) })
}
