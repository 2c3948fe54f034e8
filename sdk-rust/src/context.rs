//! What tools, hooks and callbacks are given.

use std::ops::Deref;
use std::sync::Arc;

use openclaw_protocol::RawValue;
use openclaw_protocol::messages::Progress;
use serde::de::DeserializeOwned;

use crate::registry::Registry;
use crate::{Hook, Host, Result, Tool, json};

/// The plugin's state, the call at hand and, through `Deref`, the [`Host`]. It is cheap to clone.
pub struct Context<S = ()> {
    pub(crate) host: Host,
    pub(crate) state: Arc<S>,
    pub(crate) registry: Arc<Registry<S>>,
}

impl<S> Context<S> {
    /// What [`Plugin::configured`](crate::Plugin::configured) made. All calls share it.
    pub fn state(&self) -> &S {
        &self.state
    }

    /// Tells the caller, if it is interested, how far the call has come. That restarts its deadline.
    pub fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        if let Some(call) = self.open_call().filter(|call| call.wants_progress && done.is_finite()) {
            self.link
                .peer
                .progress(call.id, Progress { progress: done, total, message: message.map(Into::into) });
        }
    }

    /// Whether nobody waits for this call any more. A cancelled async handler is dropped at its next
    /// `.await`; a blocking one, or a thread that it started, has to look here.
    pub fn is_cancelled(&self) -> bool {
        self.call.is_some() && self.open_call().is_none()
    }

    /// The `context` that came with a hook's event. Anywhere else it is `null`.
    pub fn hook_context<T: DeserializeOwned>(&self) -> Result<T> {
        let context = self.call.as_ref().and_then(|call| call.hook_context.as_deref());
        json::decode("hook context", context.unwrap_or(RawValue::NULL))
    }

    /// Offers a tool from now on, in place of any with its name.
    pub fn register_tool(&self, tool: Tool<S>) -> Result {
        self.registry.change(&self.link.peer, |offer| offer.add_tool(tool)).map(drop)
    }

    /// Says whether there was such a tool. Its calls in flight go on.
    pub fn unregister_tool(&self, name: &str) -> Result<bool> {
        self.registry.change(&self.link.peer, |offer| offer.remove_tool(name))
    }

    pub fn register_hook(&self, hook: Hook<S>) -> Result {
        self.registry.change(&self.link.peer, |offer| offer.add_hook(hook))
    }
}

impl<S> Clone for Context<S> {
    fn clone(&self) -> Self {
        Self { host: self.host.clone(), state: self.state.clone(), registry: self.registry.clone() }
    }
}

impl<S> Deref for Context<S> {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.host
    }
}
