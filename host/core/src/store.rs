//! One plugin's key-value store.

use std::path::PathBuf;

use openclaw_protocol::messages::{
    Empty, StoreDeleted, StoreKey, StoreKeys, StorePrefix, StoreSet, StoreValue,
};
use openclaw_protocol::{ErrorKind, RawValue, Reply, RpcError, check_json, parse_params, to_json};
use rusqlite::{Connection, ErrorCode, OptionalExtension};
use serde::Serialize;

use crate::database::Database;

const MIGRATIONS: &[&str] = &["CREATE TABLE entries (key TEXT PRIMARY KEY, value TEXT NOT NULL)"];
const MAX_KEY_BYTES: usize = 1 << 10;
const MAX_VALUE_BYTES: usize = 8 << 20;
/// 256 MiB, in SQLite's pages of 4 KiB.
const MAX_PAGES: u32 = 65_536;

pub struct Store(Database);

impl Store {
    pub fn at(file: PathBuf) -> Self {
        Self(Database::at(file, MIGRATIONS))
    }

    pub fn get(&self, params: &RawValue) -> Result<Reply, RpcError> {
        let StoreKey { key } = parse_params(params)?;
        Ok(self.reply(move |store| {
            let mut query = store.prepare_cached("SELECT value FROM entries WHERE key = ?")?;
            let text = query.query_row([key], |row| row.get(0)).optional()?;
            let value = text.map(RawValue::from_string).transpose();
            Ok(value.map(|value| StoreValue { value }).map_err(|_| failed("the stored value is damaged")))
        }))
    }

    pub fn set(&self, params: &RawValue) -> Result<Reply, RpcError> {
        let StoreSet { key, value } = parse_params(params)?;
        if key.len() > MAX_KEY_BYTES || value.get().len() > MAX_VALUE_BYTES {
            return Err(too_large("the store takes keys of up to 1 KiB and values of up to 8 MiB"));
        }
        check_json(&value).map_err(|error| RpcError::new(ErrorKind::InvalidArguments, error.to_string()))?;
        Ok(self.reply(move |store| {
            store.pragma_update(None, "max_page_count", MAX_PAGES)?;
            match store.prepare_cached("REPLACE INTO entries VALUES (?, ?)")?.execute((key, value.get())) {
                Err(error) if error.sqlite_error_code() == Some(ErrorCode::DiskFull) => {
                    Ok(Err(too_large("the store has reached its limit of 256 MiB, or the disk is full")))
                }
                written => written.map(|_| Ok(Empty {})),
            }
        }))
    }

    pub fn delete(&self, params: &RawValue) -> Result<Reply, RpcError> {
        let StoreKey { key } = parse_params(params)?;
        Ok(self.reply(move |store| {
            let rows = store.prepare_cached("DELETE FROM entries WHERE key = ?")?.execute([key])?;
            Ok(Ok(StoreDeleted { deleted: rows > 0 }))
        }))
    }

    pub fn keys(&self, params: &RawValue) -> Result<Reply, RpcError> {
        let prefix =
            parse_params::<Option<StorePrefix>>(params)?.and_then(|params| params.prefix).unwrap_or_default();
        Ok(self.reply(move |store| {
            let mut query = store.prepare_cached("SELECT key FROM entries WHERE key >= ? ORDER BY key")?;
            let keys = query.query_map([&prefix], |row| row.get::<_, String>(0))?;
            let keys = keys.take_while(|key| key.as_ref().map_or(true, |key| key.starts_with(&prefix)));
            Ok(Ok(StoreKeys { keys: keys.collect::<Result<_, _>>()? }))
        }))
    }

    fn reply<T: Serialize + Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<Result<T, RpcError>> + Send + 'static,
    ) -> Reply {
        let database = self.0.clone();
        Box::pin(async move {
            to_json(&database.run(work).await.map_err(|problem| problem.into_error(ErrorKind::Failed))??)
        })
    }
}

fn failed(message: &str) -> RpcError {
    RpcError::new(ErrorKind::Failed, message)
}

fn too_large(message: &str) -> RpcError {
    RpcError::new(ErrorKind::TooLarge, message).with_hint("keep large data in files, in the data folder")
}
