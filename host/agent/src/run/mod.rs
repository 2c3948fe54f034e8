//! One message, from its arrival to the last event of its answer.

mod commands;
mod output;
mod prompt;
mod turns;
mod types;

use std::sync::Arc;
use std::time::{Duration, Instant};

use openclaw_core::{Caller, Outcome, Trace};
use openclaw_manifest::{Agent, Settings};
use openclaw_protocol::events::AGENT_END;
use openclaw_protocol::{ErrorKind, RpcError, to_json};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

pub(crate) use self::commands::commands;
pub use self::types::{Ending, Event, Input, Reply, Watcher};
use crate::{Message, Role, Shared};

const MAIN_SESSION: &str = "main";
const MOST_MESSAGE_BYTES: usize = 1 << 20;
const MOST_KEY_BYTES: usize = 512;
/// How long the last events of a run may wait for plugins that are still starting.
const LAST_EVENTS: Duration = Duration::from_secs(30);

pub(crate) struct Run {
    shared: Arc<Shared>,
    settings: Arc<Settings>,
    agent: Agent,
    input: Input,
    watcher: Watcher,
    caller: Caller,
    stop: CancellationToken,
    /// Empty until the session has been opened.
    session_id: String,
    /// What the model is sent: the end of the session, and then this run's messages.
    messages: Vec<Message>,
    /// Set once hooks have heard that the agent is at work, and must hear of its end.
    began: Option<Instant>,
    reply: Reply,
}

impl Run {
    pub fn new(
        shared: Arc<Shared>,
        input: Input,
        watcher: Watcher,
        stop: CancellationToken,
    ) -> Result<Self, RpcError> {
        let (run_id, session) =
            (uuid::Uuid::new_v4().to_string(), input.session.as_deref().unwrap_or(MAIN_SESSION));
        let invalid = |message: String| Err(RpcError::new(ErrorKind::InvalidArguments, message));
        if input.message.trim().is_empty() && !input.end_session {
            return invalid("the message is empty".to_owned());
        }
        if input.message.len() > MOST_MESSAGE_BYTES {
            return invalid(format!("the message is over the limit of {} MiB", MOST_MESSAGE_BYTES >> 20));
        }
        if session.is_empty() || session.len() > MOST_KEY_BYTES {
            return invalid(format!("a session's key has 1 to {MOST_KEY_BYTES} bytes"));
        }
        let mut caller = Caller::for_agent(input.agent.as_deref());
        shared.host.check_caller(&caller)?;
        (caller.session, caller.run) = (Some(session.into()), Some(run_id.as_str().into()));
        (caller.trace, caller.approver) = (watcher.trace.then(Trace::default), watcher.approver.clone());
        let settings = shared.host.settings();
        Ok(Self {
            agent: settings.agents.get(caller.agent()).cloned().unwrap_or_default(),
            reply: Reply { run_id, session: session.to_owned(), ..Reply::default() },
            shared,
            settings,
            input,
            watcher,
            caller,
            stop,
            session_id: String::new(),
            messages: Vec::new(),
            began: None,
        })
    }

    pub async fn finish(mut self) -> Result<Reply, RpcError> {
        let floor = self.shared.sessions.floor(self.caller.agent(), &self.reply.session);
        let (stop, limit, agent) = (self.stop.clone(), self.agent.timeout, self.caller.agent().to_owned());
        if self.is_stop_command() {
            floor.holder.lock().cancel();
        }
        let mut turn = None;
        let work = async {
            turn = Some(floor.turn.lock().await);
            *floor.holder.lock() = stop.clone();
            self.in_session().await
        };
        let outcome = match stop.run_until_cancelled(tokio::time::timeout(limit, work)).await {
            Some(Ok(outcome)) => outcome,
            Some(Err(_)) => Err(RpcError::new(ErrorKind::Timeout, format!("the run took over {limit:?}"))
                .with_hint(format!("raise agents.{agent}.timeout in openclaw.yaml"))),
            None => Err(RpcError::new(ErrorKind::Cancelled, "the run was stopped")),
        };
        // The run's own outcome matters more than whether its observers could be told.
        let _ = tokio::time::timeout(LAST_EVENTS, self.announce_end(outcome.as_ref().err())).await;
        drop(turn);
        outcome.map(|()| self.reply)
    }

    async fn in_session(&mut self) -> Result<(), RpcError> {
        if self.input.new_session {
            self.end_session("new").await?;
        }
        if !self.input.message.trim().is_empty() {
            self.dispatch().await?;
        }
        if self.input.end_session {
            self.end_session("exit").await?;
        }
        Ok(())
    }

    /// To a plugin that claims the message, to a command, or to the agent.
    async fn dispatch(&mut self) -> Result<(), RpcError> {
        let Input { message, channel, sender, is_group, .. } = &self.input;
        let arrival = json!({
            "from": sender, "senderId": sender, "content": message, "channel": channel, "isGroup": is_group,
        });
        self.fire("message_received", &arrival).await?;
        if self.agent.channels.contains(&self.input.channel)
            && self.is_claimed("inbound_claim", &arrival).await?
        {
            return Ok(());
        }
        if self.is_claimed("before_dispatch", &arrival).await? || self.run_command().await? {
            return Ok(());
        }
        self.open_session().await?;
        if self.is_claimed("before_agent_reply", &json!({"cleanedBody": self.input.message})).await? {
            return Ok(());
        }
        match self.prepare().await? {
            Some(prompt) => self.take_turns(prompt).await,
            None => Ok(()),
        }
    }

    async fn is_claimed(&mut self, event: &str, payload: &Value) -> Result<bool, RpcError> {
        let outcome = self.fire(event, payload).await?;
        if outcome.stopped {
            let reply: Value = field(&outcome, "reply").unwrap_or_default();
            let text = reply["text"].as_str().or(reply.as_str()).map(str::to_owned);
            self.say(&text.or_else(|| field(&outcome, "text")).unwrap_or_default()).await?;
        }
        Ok(outcome.stopped)
    }

    async fn open_session(&mut self) -> Result<(), RpcError> {
        let (sessions, agent, key) = (&self.shared.sessions, self.caller.agent(), &self.reply.session);
        if let Some(id) = sessions.find(agent, key).await? {
            self.messages = sessions.latest(&id, self.agent.history_size).await?;
            let whole_exchange = self.messages.iter().position(|message| message.role == Role::User);
            self.messages.drain(..whole_exchange.unwrap_or(self.messages.len()));
            self.session_id = id;
        } else {
            self.session_id = sessions.start(agent, key).await?;
            self.fire("session_start", &json!({"sessionId": self.session_id, "sessionKey": key})).await?;
        }
        Ok(())
    }

    async fn end_session(&mut self, reason: &str) -> Result<(), RpcError> {
        let (sessions, key) = (&self.shared.sessions, &self.reply.session);
        let Some(id) = sessions.find(self.caller.agent(), key).await? else { return Ok(()) };
        if reason != "exit" {
            let messages = sessions.latest(&id, self.agent.history_size).await?;
            self.fire("before_reset", &json!({"messages": messages, "reason": reason})).await?;
        }
        let count = sessions.end(&id).await?;
        let ended = json!({"sessionId": id, "sessionKey": key, "messageCount": count, "reason": reason});
        self.fire("session_end", &ended).await.map(drop)
    }

    async fn announce_end(&self, error: Option<&RpcError>) -> Result<(), RpcError> {
        let error = error.map(|error| &error.message);
        if error.is_some() && !self.session_id.is_empty() {
            self.fire("agent_error", &json!({"error": error})).await?;
        }
        let Some(began) = self.began else { return Ok(()) };
        let ended = json!({
            "messages": self.messages,
            "success": error.is_none() && self.reply.ending != Ending::Blocked,
            "error": error,
            "durationMs": began.elapsed().as_secs_f64() * 1000.0,
        });
        self.fire(AGENT_END, &ended).await.map(drop)
    }

    async fn fire(&self, event: &str, payload: &Value) -> Result<Outcome, RpcError> {
        let mut context = json!({
            "channelId": self.input.channel,
            "senderId": self.input.sender,
            "workspaceDir": self.shared.host.paths().workspace().to_string_lossy(),
        });
        if !self.session_id.is_empty() {
            context["sessionId"] = self.session_id.as_str().into();
        }
        let (payload, context) = (to_json(payload)?, to_json(&context)?);
        let mut outcome = self.shared.host.emit(event, &payload, &context, &self.caller).await?;
        if self.watcher.trace {
            outcome.observed().await;
            self.report_hooks(event);
        }
        // Observers are told by a task of their own, which must go before the next event does.
        tokio::task::yield_now().await;
        Ok(outcome)
    }
}

/// A field of the hooks' merged result. One of the wrong type is no opinion.
fn field<T: DeserializeOwned>(outcome: &Outcome, name: &str) -> Option<T> {
    serde_json::from_str(outcome.result.get(name)?.get()).ok()
}
