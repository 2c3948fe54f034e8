//! The plugin's key-value store, which the host keeps.

use openclaw_protocol::messages::{
    StoreDeleted, StoreKey, StoreKeys, StorePrefix, StoreSet, StoreValue, method,
};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::{Host, Result, json};

/// It outlasts crashes, restarts and updates.
#[derive(Clone, Copy)]
pub struct Store<'a>(pub(crate) &'a Host);

impl Store<'_> {
    pub async fn get<T: DeserializeOwned>(self, key: &str) -> Result<Option<T>> {
        let StoreValue { value } = self.0.request(method::STORE_GET, StoreKey { key: key.into() }).await?;
        value.map(|value| json::decode(&format!("value under `{key}`"), &value)).transpose()
    }

    /// Resolves once the value is on disk.
    pub async fn set(self, key: &str, value: impl Serialize) -> Result {
        let params = StoreSet { key: key.into(), value: json::encode(&value)? };
        self.0.request::<IgnoredAny>(method::STORE_SET, params).await.map(drop)
    }

    /// Says whether the key was there.
    pub async fn delete(self, key: &str) -> Result<bool> {
        let StoreDeleted { deleted } =
            self.0.request(method::STORE_DELETE, StoreKey { key: key.into() }).await?;
        Ok(deleted)
    }

    /// The keys that begin with `prefix`, sorted.
    pub async fn keys(self, prefix: &str) -> Result<Vec<String>> {
        let StoreKeys { keys } =
            self.0.request(method::STORE_KEYS, StorePrefix { prefix: Some(prefix.into()) }).await?;
        Ok(keys)
    }
}
