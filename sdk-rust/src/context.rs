//! What tools, hooks and callbacks are given.

use std::ops::Deref;
use std::sync::Arc;

use openclaw_protocol::RawValue;
use openclaw_protocol::messages::Progress;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::host::{Call, RunState};
use crate::registry::Registry;
use crate::{Hook, Host, Requirement, Result, Route, Service, Tool, json};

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

    /// What the plugin has kept for the run of this hook's event. It outlasts restarts.
    pub fn run_state<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let state = self.hook_call()?.run_state.lock();
        state.json.as_deref().map(|state| json::decode("run state", state)).transpose()
    }

    /// Keeps up to 64 KiB for the run's later events, if this handler succeeds.
    pub fn set_run_state(&self, value: &impl Serialize) -> Result {
        let new = json::encode(value)?;
        let mut state = self.hook_call()?.run_state.lock();
        if state.json.as_deref().is_none_or(|old| old.get() != new.get()) {
            *state = RunState { json: Some(new), has_changed: true };
        }
        Ok(())
    }

    fn hook_call(&self) -> Result<&Call> {
        let call = self.open_call().filter(|call| call.hook_context.is_some());
        Ok(call.ok_or("a run's state is there only while a hook's handler runs")?)
    }

    /// Offers a tool from now on, in place of any with its name.
    pub fn register_tool(&self, tool: Tool<S>) -> Result {
        self.registry.change(&self.link.peer, |offer| offer.add_tool(tool)).map(drop)
    }

    /// Says whether there was such a tool. Its calls in flight go on.
    pub fn unregister_tool(&self, name: &str) -> Result<bool> {
        self.registry.change(&self.link.peer, |offer| offer.remove_tool(name))
    }

    /// Provides a service from now on, in place of any with its name.
    pub fn provide(&self, service: Service<S>) -> Result {
        self.registry.change(&self.link.peer, |offer| offer.add_service(service)).map(drop)
    }

    /// Says whether there was such a service. Its calls in flight go on.
    pub fn withdraw(&self, name: &str) -> Result<bool> {
        self.registry.change(&self.link.peer, |offer| offer.remove_service(name))
    }

    /// Adds to the manifest's `requires`.
    pub fn require(&self, requirement: Requirement) -> Result {
        self.registry.change(&self.link.peer, |offer| {
            offer.requires.retain(|earlier| earlier.name != requirement.name);
            offer.requires.push(requirement);
        })
    }

    /// In a service's method, the id of the plugin that calls.
    pub fn consumer(&self) -> Option<&str> {
        self.call.as_ref()?.consumer.as_deref()
    }

    /// In a tool or a service's method, the workspace that the caller named.
    pub fn workspace_dir(&self) -> Option<&std::path::Path> {
        self.call.as_ref()?.workspace_dir.as_deref().map(std::path::Path::new)
    }

    pub fn register_hook(&self, hook: Hook<S>) -> Result {
        self.registry.change(&self.link.peer, |offer| offer.add_hook(hook))
    }

    /// Serves a route from now on, in place of the plugin's own of that path.
    pub fn register_route(&self, route: Route<S>) -> Result {
        self.registry.change(&self.link.peer, |offer| offer.add_route(route)).map(drop)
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
