//! Model providers, a small agent loop and the bundled hooks; see `docs/agent.md` and `docs/models.md`.

mod bundled;
mod history;
mod models;
mod requests;
mod run;
mod sessions;
mod workspace;

use std::sync::Arc;

use openclaw_core::{Caller, Database, Host};
use openclaw_protocol::{ErrorKind, RpcError};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::bundled::WithBundledHooks;
pub use self::history::{Message, Role};
pub use self::models::Spending;
pub use self::run::{Ending, Event, Input, Reply, Watcher};
pub use self::sessions::SessionSummary;

use self::models::{Meter, Models};
use self::run::Run;
use self::sessions::Sessions;

/// Running, or waiting for their session.
const MOST_RUNS: usize = 256;

const MIGRATIONS: &[&str] = &["
    CREATE TABLE sessions (
        id TEXT PRIMARY KEY, agent TEXT NOT NULL, key TEXT NOT NULL,
        updated INTEGER NOT NULL, ended INTEGER NOT NULL DEFAULT 0);
    CREATE UNIQUE INDEX open_sessions ON sessions (agent, key) WHERE NOT ended;
    CREATE TABLE messages (
        number INTEGER PRIMARY KEY, session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        message TEXT NOT NULL);
    CREATE INDEX messages_of_session ON messages (session);
    CREATE TABLE usage (
        day TEXT NOT NULL, spender TEXT NOT NULL, requests INTEGER NOT NULL,
        input INTEGER NOT NULL, output INTEGER NOT NULL, PRIMARY KEY (day, spender));"];

/// A cheap handle to a host's agents. Nothing is opened until one of them, or a model, is used.
#[derive(Clone)]
pub struct Agents(Arc<Shared>);

struct Shared {
    host: Host,
    models: Models,
    meter: Meter,
    sessions: Sessions,
    runs: TaskTracker,
    closing: CancellationToken,
}

impl Agents {
    /// From now on the host's plugins are served models and channels. `launcher` is the host's own.
    pub fn new(host: Host, launcher: &WithBundledHooks) -> Self {
        let database = Database::at(host.paths().host().join("agent.sqlite"), MIGRATIONS);
        let shared = Arc::new(Shared {
            host,
            models: Models::default(),
            meter: Meter(database.clone()),
            sessions: Sessions::new(database),
            runs: TaskTracker::new(),
            closing: CancellationToken::new(),
        });
        shared.host.extend(Arc::new(requests::Requests(Arc::downgrade(&shared))));
        launcher.serve(&shared);
        Self(shared)
    }

    /// Answers one message. Dropping the future stops the run, which still fires its last events.
    pub async fn run(&self, input: Input, watcher: Watcher) -> Result<Reply, RpcError> {
        if self.0.runs.len() >= MOST_RUNS {
            return Err(RpcError::new(ErrorKind::Busy, format!("{MOST_RUNS} runs are under way already")));
        }
        let stop = self.0.closing.child_token();
        let _stop_if_dropped = stop.clone().drop_guard();
        let run = Run::new(self.0.clone(), input, watcher, stop)?;
        let finished = self.0.runs.spawn(run.finish()).await;
        finished.map_err(|error| RpcError::new(ErrorKind::Failed, error.to_string()))?
    }

    /// The host's own slash commands, and then the plugins'.
    pub async fn commands(&self) -> Vec<openclaw_protocol::messages::CommandDefinition> {
        run::commands(&self.0.host).await
    }

    /// The most recently used first.
    pub async fn sessions(&self) -> Result<Vec<SessionSummary>, RpcError> {
        self.0.sessions.list().await
    }

    /// The messages of the session with this id, or of the agent's open one with this key.
    pub async fn transcript(&self, agent: Option<&str>, session: &str) -> Result<Vec<Message>, RpcError> {
        let open = self.0.sessions.find(Caller::for_agent(agent).agent(), session).await?;
        let id = open.as_deref().unwrap_or(session);
        let messages = self.0.sessions.latest(id, openclaw_protocol::MAX_FRAME_BYTES as u64 / 2).await?;
        if open.is_none() && messages.is_empty() {
            let error = RpcError::new(ErrorKind::NotFound, format!("there is no session `{session}`"));
            return Err(error.with_hint("`openclaw agent sessions` lists them"));
        }
        Ok(messages)
    }

    pub async fn usage(&self) -> Result<Vec<Spending>, RpcError> {
        self.0.meter.report().await
    }

    /// Stops the runs. Call it before [`Host::shutdown`], so that hooks hear of their end.
    pub async fn shutdown(&self) {
        self.0.closing.cancel();
        self.0.runs.close();
        self.0.runs.wait().await;
    }
}

fn failed(problem: openclaw_manifest::Problem) -> RpcError {
    problem.into_error(ErrorKind::Failed)
}

/// `text`, or its first `bytes` and a note that the rest is missing.
pub fn clipped(mut text: String, bytes: usize) -> String {
    let (whole, end) = (text.len(), text.floor_char_boundary(bytes));
    if end < whole {
        text.truncate(end);
        text += &format!("\n[{} more bytes are left out]", whole - end);
    }
    text
}
