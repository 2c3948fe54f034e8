//! Stored conversations, and whose turn it is in each.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use jiff::Timestamp;
use openclaw_core::Database;
use openclaw_protocol::RpcError;
use parking_lot::Mutex;
use rusqlite::{OptionalExtension, params};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::{Message, failed};

/// How long an ended session is kept.
const KEPT_SECONDS: i64 = 30 * 24 * 3600;
const MOST_LISTED: u32 = 1000;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionSummary {
    pub id: String,
    pub agent: String,
    pub key: String,
    pub messages: u32,
    pub updated_at: Timestamp,
    pub ended: bool,
}

pub(crate) struct Sessions {
    database: Database,
    floors: Mutex<HashMap<(String, String), Weak<Floor>>>,
}

/// The right to speak in one session.
#[derive(Default)]
pub(crate) struct Floor {
    pub turn: tokio::sync::Mutex<()>,
    /// Stops the run that has it.
    pub holder: Mutex<CancellationToken>,
}

impl Sessions {
    pub fn new(database: Database) -> Self {
        Self { database, floors: Mutex::default() }
    }

    pub fn floor(&self, agent: &str, key: &str) -> Arc<Floor> {
        let mut floors = self.floors.lock();
        floors.retain(|_, floor| floor.strong_count() > 0);
        let entry = floors.entry((agent.to_owned(), key.to_owned())).or_default();
        let floor = entry.upgrade().unwrap_or_default();
        *entry = Arc::downgrade(&floor);
        floor
    }

    /// The id of the open session with this key.
    pub async fn find(&self, agent: &str, key: &str) -> Result<Option<String>, RpcError> {
        let names = [agent.to_owned(), key.to_owned()];
        let query = "SELECT id FROM sessions WHERE agent = ? AND key = ? AND NOT ended";
        self.database
            .run(move |db| db.query_row(query, names, |row| row.get(0)).optional())
            .await
            .map_err(failed)
    }

    pub async fn start(&self, agent: &str, key: &str) -> Result<String, RpcError> {
        let (id, agent, key) = (uuid::Uuid::new_v4().to_string(), agent.to_owned(), key.to_owned());
        let started = self.database.run(move |db| {
            let insert = "INSERT INTO sessions (id, agent, key, updated) VALUES (?, ?, ?, unixepoch())";
            db.execute(insert, params![id, agent, key]).map(|_| id)
        });
        started.await.map_err(failed)
    }

    /// Returns how many messages it had.
    pub async fn end(&self, id: &str) -> Result<u32, RpcError> {
        let id = id.to_owned();
        let ended = self.database.run(move |db| {
            db.execute("UPDATE sessions SET ended = 1, updated = unixepoch() WHERE id = ?", [&id])?;
            db.execute("DELETE FROM sessions WHERE ended AND updated < unixepoch() - ?", [KEPT_SECONDS])?;
            db.query_row("SELECT count(*) FROM messages WHERE session = ?", [&id], |row| row.get(0))
        });
        ended.await.map_err(failed)
    }

    pub async fn append(&self, id: &str, message: &Message) -> Result<(), RpcError> {
        let (id, message) = (id.to_owned(), openclaw_protocol::to_json(message)?);
        let appended = self.database.run(move |db| {
            let both = db.transaction()?;
            both.execute("INSERT INTO messages (session, message) VALUES (?, ?)", [&id, message.get()])?;
            both.execute("UPDATE sessions SET updated = unixepoch() WHERE id = ?", [&id])?;
            both.commit()
        });
        appended.await.map_err(failed)
    }

    /// The last messages that fit into `bytes`, oldest first.
    pub async fn latest(&self, id: &str, mut bytes: u64) -> Result<Vec<Message>, RpcError> {
        let id = id.to_owned();
        let read = self.database.run(move |db| {
            let mut query =
                db.prepare("SELECT message FROM messages WHERE session = ? ORDER BY number DESC")?;
            let mut messages = Vec::new();
            for text in query.query_map([id], |row| row.get::<_, String>(0))? {
                let text = text?;
                let Some(left) = bytes.checked_sub(text.len() as u64) else { break };
                bytes = left;
                // One that cannot be read must not cost the session its other messages.
                messages.extend(serde_json::from_str::<Message>(&text));
            }
            messages.reverse();
            Ok(messages)
        });
        read.await.map_err(failed)
    }

    pub async fn list(&self) -> Result<Vec<SessionSummary>, RpcError> {
        let listed = self.database.run(|db| {
            let mut query = db.prepare(
                "SELECT id, agent, key, (SELECT count(*) FROM messages WHERE session = id), updated, ended
                 FROM sessions ORDER BY updated DESC, rowid DESC LIMIT ?",
            )?;
            let rows = query.query_map([MOST_LISTED], |row| {
                Ok(SessionSummary {
                    id: row.get(0)?,
                    agent: row.get(1)?,
                    key: row.get(2)?,
                    messages: row.get(3)?,
                    updated_at: Timestamp::from_second(row.get(4)?).unwrap_or_default(),
                    ended: row.get(5)?,
                })
            })?;
            rows.collect()
        });
        listed.await.map_err(failed)
    }
}
