//! The control API's methods for the agent; see `docs/agent.md`.

use std::collections::HashMap;
use std::sync::Arc;

use jsonrpsee::PendingSubscriptionSink;
use jsonrpsee::core::{RpcResult, SubscriptionResult, async_trait};
use jsonrpsee::proc_macros::rpc;
use openclaw_agent::{Agents, Event, Input, Message, Reply, SessionSummary, Spending, Watcher};
use openclaw_core::{Approver, Question};
use openclaw_protocol::messages::CommandDefinition;
use openclaw_protocol::{RpcError, to_json};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot};

use super::api::failed;

/// One notification of `agent.stream`. The last is `done` or `failed`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Update {
    Event(Event),
    Approval { id: String, question: Question },
    Done(Reply),
    Failed(RpcError),
}

#[rpc(server, client)]
pub trait AgentApi {
    #[method(name = "agent.run", param_kind = map)]
    async fn run_agent(&self, input: Input) -> RpcResult<Reply>;

    /// With `approvals`, the client answers each `approval` through `agent.approve`.
    #[subscription(name = "agent.stream" => "agent.update", unsubscribe = "agent.cancel", item = Update, param_kind = map)]
    async fn stream_agent(
        &self,
        input: Input,
        trace: Option<bool>,
        approvals: Option<bool>,
    ) -> SubscriptionResult;

    /// Says whether the question was still open.
    #[method(name = "agent.approve", param_kind = map)]
    async fn approve(&self, id: String, allow: bool) -> RpcResult<bool>;

    #[method(name = "agent.sessions", param_kind = map)]
    async fn list_sessions(&self) -> RpcResult<Vec<SessionSummary>>;

    #[method(name = "agent.transcript", param_kind = map)]
    async fn transcript(&self, session: String, agent: Option<String>) -> RpcResult<Vec<Message>>;

    #[method(name = "agent.usage", param_kind = map)]
    async fn usage(&self) -> RpcResult<Vec<Spending>>;

    #[method(name = "commands.list", param_kind = map)]
    async fn list_commands(&self) -> RpcResult<Vec<CommandDefinition>>;
}

type Questions = Arc<Mutex<HashMap<String, oneshot::Sender<bool>>>>;

#[derive(Clone)]
pub(crate) struct AgentMethods {
    agents: Agents,
    questions: Questions,
}

impl AgentMethods {
    pub fn new(agents: Agents) -> Self {
        Self { agents, questions: Questions::default() }
    }
}

/// The client of one stream.
struct Subscriber {
    updates: mpsc::UnboundedSender<Update>,
    questions: Questions,
}

impl Subscriber {
    /// The queue is bounded by the limits on a run, which stops once its client has gone.
    fn tell(&self, update: Update) {
        let _ = self.updates.send(update);
    }
}

#[async_trait]
impl Approver for Subscriber {
    async fn approve(&self, question: Question) -> bool {
        let (id, (answer, answered)) = (uuid::Uuid::new_v4().to_string(), oneshot::channel());
        self.questions.lock().retain(|_, answer| !answer.is_closed());
        self.questions.lock().insert(id.clone(), answer);
        self.tell(Update::Approval { id, question });
        answered.await == Ok(true)
    }
}

#[async_trait]
impl AgentApiServer for AgentMethods {
    async fn run_agent(&self, input: Input) -> RpcResult<Reply> {
        self.agents.run(input, Watcher::default()).await.map_err(failed)
    }

    async fn stream_agent(
        &self,
        pending: PendingSubscriptionSink,
        input: Input,
        trace: Option<bool>,
        approvals: Option<bool>,
    ) -> SubscriptionResult {
        let sink = pending.accept().await?;
        let (updates, mut queue) = mpsc::unbounded_channel();
        let subscriber = Arc::new(Subscriber { updates, questions: self.questions.clone() });
        let listener = subscriber.clone();
        let watcher = Watcher {
            on_event: Some(Arc::new(move |event| listener.tell(Update::Event(event)))),
            approver: if approvals == Some(true) { Some(subscriber.clone()) } else { None },
            trace: trace == Some(true),
        };
        let run = async {
            subscriber.tell(self.agents.run(input, watcher).await.map_or_else(Update::Failed, Update::Done));
            sink.closed().await;
        };
        let forward = async {
            while let Some(update) = queue.recv().await {
                sink.send(to_json(&update)?).await?;
                if matches!(update, Update::Done(_) | Update::Failed(_)) {
                    break;
                }
            }
            SubscriptionResult::Ok(())
        };
        tokio::select! {
            forwarded = forward => forwarded,
            () = run => Ok(()),
            () = sink.closed() => Ok(()),
        }
    }

    async fn approve(&self, id: String, allow: bool) -> RpcResult<bool> {
        Ok(self.questions.lock().remove(&id).is_some_and(|answer| answer.send(allow).is_ok()))
    }

    async fn list_sessions(&self) -> RpcResult<Vec<SessionSummary>> {
        self.agents.sessions().await.map_err(failed)
    }

    async fn transcript(&self, session: String, agent: Option<String>) -> RpcResult<Vec<Message>> {
        self.agents.transcript(agent.as_deref(), &session).await.map_err(failed)
    }

    async fn usage(&self) -> RpcResult<Vec<Spending>> {
        self.agents.usage().await.map_err(failed)
    }

    async fn list_commands(&self) -> RpcResult<Vec<CommandDefinition>> {
        Ok(self.agents.commands().await)
    }
}
