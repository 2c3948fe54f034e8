//! The tokens that each plugin and agent has used, by UTC day.

use openclaw_core::Database;
use openclaw_protocol::RpcError;
use openclaw_protocol::agent::Usage;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use crate::failed;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spending {
    pub day: String,
    /// A plugin's id, or `agent:NAME`.
    pub spender: String,
    pub requests: i64,
    pub input: i64,
    pub output: i64,
}

pub(crate) struct Meter(pub Database);

/// Tokens that count as used before the request is sent, so that neither requests made side by side nor
/// a crash can get round a cap.
pub(crate) struct Reservation {
    day: String,
    spender: String,
    pub usage: Usage,
}

impl Meter {
    /// The output is cut to what the cap leaves. `None` if that is nothing.
    pub async fn reserve(
        &self,
        spender: &str,
        wanted: Usage,
        cap: u32,
    ) -> Result<Option<Reservation>, RpcError> {
        let (day, spender) = (today(), spender.to_owned());
        let reserved = self.0.run(move |db| {
            let query = "SELECT coalesce(sum(input + output), 0) FROM usage WHERE day = ? AND spender = ?";
            let used: i64 = db.query_row(query, [&day, &spender], |row| row.get(0))?;
            let Ok(left @ 1..) = u32::try_from(i64::from(cap) - used - i64::from(wanted.input)) else {
                return Ok(None);
            };
            let usage = Usage { output: wanted.output.min(left), ..wanted };
            add(db, &day, &spender, [1, usage.input.into(), usage.output.into()])?;
            Ok(Some(Reservation { day, spender, usage }))
        });
        reserved.await.map_err(failed)
    }

    pub async fn settle(&self, reserved: Reservation, used: Usage) -> Result<(), RpcError> {
        let more = |used: u32, reserved: u32| i64::from(used) - i64::from(reserved);
        let change = [0, more(used.input, reserved.usage.input), more(used.output, reserved.usage.output)];
        self.0.run(move |db| add(db, &reserved.day, &reserved.spender, change)).await.map_err(failed)
    }

    pub async fn record(&self, spender: String, used: Usage) -> Result<(), RpcError> {
        let change = [1, used.input.into(), used.output.into()];
        self.0.run(move |db| add(db, &today(), &spender, change)).await.map_err(failed)
    }

    /// The last 30 days, the latest first.
    pub async fn report(&self) -> Result<Vec<Spending>, RpcError> {
        let report = self.0.run(|db| {
            let mut query = db.prepare(
                "SELECT day, spender, requests, input, output FROM usage
                 WHERE day > date('now', '-30 days') ORDER BY day DESC, spender",
            )?;
            let rows = query.query_map([], |row| {
                let (day, spender, requests, input, output) = row.try_into()?;
                Ok(Spending { day, spender, requests, input, output })
            })?;
            rows.collect()
        });
        report.await.map_err(failed)
    }
}

fn today() -> String {
    jiff::Timestamp::now().strftime("%F").to_string()
}

fn add(
    db: &Connection,
    day: &str,
    spender: &str,
    [requests, input, output]: [i64; 3],
) -> rusqlite::Result<()> {
    let upsert = "INSERT INTO usage VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE
                  SET requests = requests + ?3, input = input + ?4, output = output + ?5";
    db.execute(upsert, params![day, spender, requests, input, output]).map(drop)
}
