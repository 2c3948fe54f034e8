//! A handler for one of the host's events.

use std::time::Duration;

use openclaw_protocol::messages::HookDefinition;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::events::{Event, Webhook};
use crate::handler::{self, Handler};
use crate::{Context, Result, Step};

pub struct Hook<S = ()> {
    pub(crate) definition: HookDefinition,
    pub(crate) handler: Handler<S>,
}

impl<S: Send + Sync + 'static> Hook<S> {
    /// A handler of the [event](crate::events) that is its first argument.
    pub fn on<E: Event, F>(function: impl Fn(E, Context<S>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<E::Verdict>> + Send + 'static,
    {
        Self::new(E::NAME, function)
    }

    /// A handler of the one webhook at `/hooks/<name>`.
    pub fn webhook<F: Step>(
        name: &str,
        function: impl Fn(Webhook, Context<S>) -> F + Send + Sync + 'static,
    ) -> Self {
        Self::new(format!("{}.{name}", Webhook::NAME), function)
    }

    /// A handler of any event, in any spelling.
    ///
    /// The payload is read into any type, such as [`Value`](crate::Value). A result of `None` or `()`
    /// is no opinion.
    pub fn new<P, R, F>(
        event: impl Into<String>,
        function: impl Fn(P, Context<S>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        P: DeserializeOwned + Send + 'static,
        R: Serialize,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        let definition = HookDefinition { event: event.into(), ..HookDefinition::default() };
        Self { definition, handler: handler::from_async("payload", function) }
    }

    /// Higher runs first; 0 by default.
    #[must_use]
    pub fn priority(mut self, priority: i32) -> Self {
        self.definition.priority = priority.into();
        self
    }

    /// The handler only watches: its answer is not awaited, and its failure denies nothing.
    #[must_use]
    pub fn observer(mut self) -> Self {
        self.definition.observer = true;
        self
    }

    /// Replaces the event's deadline.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.definition.timeout_ms = timeout.as_millis().try_into().ok();
        self
    }
}
