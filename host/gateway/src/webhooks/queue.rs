//! The stored deliveries. Times are in milliseconds since 1970.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use openclaw_core::Database;
use openclaw_manifest::Problem;
use openclaw_protocol::Json;
use parking_lot::Mutex;
use rusqlite::{Connection, Row, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, oneshot};

/// A delivery that every handler has taken leaves only its id behind, in `seen`. `backlogs` keeps
/// the totals of `deliveries`, so that an arrival costs the same however many are queued.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE seen (name TEXT NOT NULL, id TEXT NOT NULL, at INTEGER NOT NULL, UNIQUE (name, id));
    CREATE TABLE deliveries (
        number INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, id TEXT NOT NULL,
        received INTEGER NOT NULL, size INTEGER NOT NULL, state TEXT NOT NULL DEFAULT 'pending',
        due INTEGER NOT NULL DEFAULT 0, attempts INTEGER NOT NULL DEFAULT 0,
        taken_by TEXT NOT NULL DEFAULT '[]', error TEXT, UNIQUE (name, id));
    CREATE INDEX turns ON deliveries (name, state, due, number, size);
    CREATE TABLE payloads (number INTEGER PRIMARY KEY, json TEXT NOT NULL);
    CREATE TRIGGER forget AFTER DELETE ON deliveries BEGIN DELETE FROM payloads WHERE number = old.number; END;
", "
    CREATE TABLE backlogs (name TEXT PRIMARY KEY, count INTEGER NOT NULL, size INTEGER NOT NULL);
    INSERT INTO backlogs SELECT name, count(*), sum(size) FROM deliveries GROUP BY name;
    CREATE TRIGGER arrive AFTER INSERT ON deliveries BEGIN
        INSERT INTO backlogs VALUES (new.name, 1, new.size)
        ON CONFLICT DO UPDATE SET count = count + 1, size = size + new.size; END;
    CREATE TRIGGER leave AFTER DELETE ON deliveries BEGIN
        UPDATE backlogs SET count = count - 1, size = size - old.size WHERE name = old.name; END;
    CREATE INDEX states ON deliveries (state, due);
"];
/// For each webhook.
const MAX_QUEUED_BYTES: i64 = 512 << 20;
/// For each webhook, so that a slow one holds up no other.
const MOST_AT_ONCE: usize = 8;
/// How long ids, and deliveries that have been given up, are kept.
const KEPT_MS: i64 = 14 * 24 * 3600 * 1000;
const MOST_IDS: i64 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// It is being tried, or will be.
    Pending,
    /// For a handler, or for a plugin that is starting and may have one.
    Waiting,
    /// It has had all its attempts.
    Failed,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Waiting => "waiting",
            Self::Failed => "failed",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    pub name: String,
    pub id: String,
    pub state: State,
    pub received_at: Timestamp,
    /// Those that have failed.
    pub attempts: u32,
    pub error: Option<String>,
    /// The plugin and id of each handler that has succeeded.
    pub taken_by: Vec<(String, String)>,
}

pub(super) struct Arrival {
    pub name: String,
    pub id: String,
    pub payload: Json,
    pub max_queued: u32,
}

pub(super) enum Admission {
    Stored,
    Duplicate,
    Full,
}

/// A delivery whose turn has come.
pub(super) struct Turn {
    pub number: i64,
    pub delivery: Delivery,
    pub due: i64,
    pub is_done: bool,
}

type Arrivals = Vec<(Arrival, oneshot::Sender<Admission>)>;

#[derive(Clone)]
pub(super) struct Queue {
    database: Database,
    arrivals: Arc<Mutex<Arrivals>>,
    /// Something may have become due.
    pub stirred: Arc<Notify>,
}

pub(super) fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

impl Queue {
    pub fn at(file: PathBuf) -> Self {
        Self { database: Database::at(file, MIGRATIONS), arrivals: Arc::default(), stirred: Arc::default() }
    }

    /// Answers after the commit, which those that arrived during the one before share. `None` if it failed.
    pub async fn admit(&self, arrival: Arrival) -> Option<Admission> {
        let (answer, admission) = oneshot::channel();
        self.arrivals.lock().push((arrival, answer));
        let Self { database, arrivals, stirred } = self.clone();
        // A task, so that a sender who hangs up leaves nothing behind.
        tokio::spawn(async move {
            let waiting = arrivals.clone();
            let stored = database.run(move |queue| {
                let batch = std::mem::take(&mut *waiting.lock());
                store_all(queue, batch)
            });
            match stored.await {
                Ok(()) => stirred.notify_one(),
                Err(problem) => {
                    tracing::error!("cannot store a webhook: {problem}");
                    arrivals.lock().clear();
                }
            }
        });
        admission.await.ok()
    }

    /// Records how `ended` went, and gives those that are due apart from the `running`, with their
    /// payloads, and when the next will be.
    pub async fn exchange(
        &self,
        ended: Vec<Turn>,
        running: Vec<(i64, String)>,
        wake_waiting: bool,
    ) -> Result<(Vec<(Turn, String)>, Option<i64>), Problem> {
        let exchange = move |queue: &mut Connection| {
            let (queue, now) = (queue.transaction()?, now());
            ended.iter().try_for_each(|turn| record(&queue, turn))?;
            if wake_waiting {
                queue.execute("UPDATE deliveries SET state = 'pending' WHERE state = 'waiting'", [])?;
            }
            let due = due(&queue, &running, now)?;
            let soonest = "SELECT min(due) FROM deliveries WHERE state = 'pending' AND due > ?";
            let next = queue.prepare_cached(soonest)?.query_row([now], |row| row.get(0))?;
            queue.commit()?;
            Ok((due, next))
        };
        self.database.run(exchange).await
    }

    pub async fn list(&self, name: Option<String>) -> Result<Vec<Delivery>, Problem> {
        let all = "SELECT * FROM deliveries WHERE name = ifnull(?, name) ORDER BY number";
        self.database.run(move |queue| queue.prepare(all)?.query_map([name], delivery)?.collect()).await
    }

    pub async fn replay(&self, name: Option<String>, id: Option<String>) -> Result<usize, Problem> {
        let again = "UPDATE deliveries SET state = 'pending', due = 0, attempts = 0
            WHERE attempts > 0 AND name = ifnull(?, name) AND id = ifnull(?, id)";
        let count = self.database.run(move |queue| queue.execute(again, [name, id])).await?;
        self.stirred.notify_one();
        Ok(count)
    }

    pub async fn prune(&self) -> Result<(), Problem> {
        let old_ids = "DELETE FROM seen WHERE at < ? OR rowid <= (SELECT max(rowid) FROM seen) - ?";
        let prune = move |queue: &mut Connection| {
            queue.execute(old_ids, [now() - KEPT_MS, MOST_IDS])?;
            queue.execute("DELETE FROM deliveries WHERE state = 'failed' AND due < ?", [now() - KEPT_MS])
        };
        self.database.run(prune).await.map(drop)
    }
}

fn store_all(queue: &mut Connection, arrivals: Arrivals) -> rusqlite::Result<()> {
    let queue = queue.transaction()?;
    let admissions: Vec<_> =
        arrivals.iter().map(|(arrival, _)| store(&queue, arrival)).collect::<Result<_, _>>()?;
    queue.commit()?;
    for ((_, answer), admission) in arrivals.into_iter().zip(admissions) {
        // Its sender may have hung up.
        let _ = answer.send(admission);
    }
    Ok(())
}

fn store(queue: &Connection, arrival: &Arrival) -> rusqlite::Result<Admission> {
    let (Arrival { name, id, payload, max_queued }, size) = (arrival, arrival.payload.get().len() as i64);
    let known = "SELECT 1 FROM seen WHERE name = ?1 AND id = ?2
        UNION ALL SELECT 1 FROM deliveries WHERE name = ?1 AND id = ?2";
    if queue.prepare_cached(known)?.exists([name, id])? {
        return Ok(Admission::Duplicate);
    }
    let full = "SELECT total(count) >= ? OR total(size) > ? FROM backlogs WHERE name = ?";
    let limits = params![max_queued, MAX_QUEUED_BYTES - size, name];
    if queue.prepare_cached(full)?.query_row(limits, |row| row.get(0))? {
        return Ok(Admission::Full);
    }
    let add = "INSERT INTO deliveries (name, id, received, size) VALUES (?, ?, ?, ?)";
    let number = queue.prepare_cached(add)?.insert(params![name, id, now(), size])?;
    queue.prepare_cached("INSERT INTO payloads VALUES (?, ?)")?.execute(params![number, payload.get()])?;
    Ok(Admission::Stored)
}

fn record(queue: &Connection, turn: &Turn) -> rusqlite::Result<()> {
    let Turn { number, due, delivery: Delivery { name, id, state, attempts, error, taken_by, .. }, .. } =
        turn;
    if turn.is_done {
        queue.prepare_cached("INSERT OR REPLACE INTO seen VALUES (?, ?, ?)")?.execute(params![
            name,
            id,
            now()
        ])?;
        return queue.prepare_cached("DELETE FROM deliveries WHERE number = ?")?.execute([number]).map(drop);
    }
    let update =
        "UPDATE deliveries SET state = ?, due = ?, attempts = ?, error = ?, taken_by = ? WHERE number = ?";
    let taken_by = serde_json::json!(taken_by).to_string();
    queue
        .prepare_cached(update)?
        .execute(params![state.name(), due, attempts, error, taken_by, number])
        .map(drop)
}

fn due(queue: &Connection, running: &[(i64, String)], now: i64) -> rusqlite::Result<Vec<(Turn, String)>> {
    let mut names = queue.prepare_cached("SELECT name FROM backlogs WHERE count > 0")?;
    let mut first = queue.prepare_cached(
        "SELECT * FROM deliveries JOIN payloads USING (number)
        WHERE name = ? AND state = 'pending' AND due <= ? AND number NOT IN (SELECT value FROM json_each(?))
        ORDER BY due, number LIMIT ?",
    )?;
    let turn = |row: &Row<'_>| {
        let turn = Turn { number: row.get("number")?, delivery: delivery(row)?, due: now, is_done: false };
        Ok((turn, row.get("json")?))
    };
    let mut turns = Vec::new();
    for name in names.query_map([], |row| row.get::<_, String>(0))? {
        let name = name?;
        let busy: Vec<i64> =
            running.iter().filter(|(_, of)| *of == name).map(|(number, _)| *number).collect();
        let (room, busy) = ((MOST_AT_ONCE - busy.len()) as i64, serde_json::json!(busy).to_string());
        turns.extend(first.query_map(params![name, now, busy, room], turn)?.collect::<Result<Vec<_>, _>>()?);
    }
    Ok(turns)
}

fn delivery(row: &Row<'_>) -> rusqlite::Result<Delivery> {
    Ok(Delivery {
        name: row.get("name")?,
        id: row.get("id")?,
        state: parsed(&format!("\"{}\"", row.get::<_, String>("state")?))?,
        received_at: Timestamp::from_millisecond(row.get("received")?).unwrap_or_default(),
        attempts: row.get("attempts")?,
        error: row.get("error")?,
        taken_by: parsed(&row.get::<_, String>("taken_by")?)?,
    })
}

fn parsed<T: DeserializeOwned>(json: &str) -> rusqlite::Result<T> {
    serde_json::from_str(json).map_err(|error| rusqlite::types::FromSqlError::Other(error.into()).into())
}
