//! Services that a plugin provides to others.

use std::collections::BTreeMap;

use openclaw_protocol::services::ServiceDefinition;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::handler::{self, Handler};
use crate::{Context, Result};

/// Methods that other plugins can call. Each takes its arguments as a tuple, such as `(String,)`.
#[must_use = "a service does nothing until it is provided"]
pub struct Service<S = ()> {
    pub(crate) name: String,
    version: String,
    pub(crate) methods: BTreeMap<String, Handler<S>>,
}

impl<S: Send + Sync + 'static> Service<S> {
    /// `version` is a semantic version, such as `1.2.0`.
    pub fn new(name: impl Into<String>, version: impl Into<String>) -> Self {
        Self { name: name.into(), version: version.into(), methods: BTreeMap::new() }
    }

    /// An async method, which must not block or compute for long.
    pub fn method<A, R, F>(
        mut self,
        name: impl Into<String>,
        function: impl Fn(A, Context<S>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + Send + 'static,
        R: Serialize,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        self.methods.insert(name.into(), handler::from_async("arguments", function));
        self
    }

    /// A method whose every call has a thread.
    pub fn blocking<A, R>(
        mut self,
        name: impl Into<String>,
        function: impl Fn(A, Context<S>) -> Result<R> + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + Send + 'static,
        R: Serialize + Send + 'static,
    {
        self.methods.insert(name.into(), handler::from_blocking("arguments", function));
        self
    }
}

impl<S> Service<S> {
    pub(crate) fn definition(&self) -> ServiceDefinition {
        let methods = self.methods.keys().cloned().collect();
        ServiceDefinition { name: self.name.clone(), version: self.version.clone(), methods }
    }
}
