//! The builder that a plugin's `main` ends in.

use openclaw_protocol::RawValue;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::background::Service;
use crate::registry::Offer;
use crate::{Context, Hook, Host, Result, Route, Tool, Work, json, process};

type Configure<S> = Box<dyn FnOnce(&RawValue, Host) -> Result<Work<S>> + Send>;

/// A plugin whose calls share a state of type `S`.
#[must_use = "a plugin does nothing until `run`"]
pub struct Plugin<S = ()> {
    pub(crate) configure: Option<Configure<S>>,
    pub(crate) offer: Offer<S>,
    pub(crate) services: Vec<Service<S>>,
    pub(crate) load: Callbacks<Host>,
    pub(crate) register: Callbacks<Context<S>>,
    pub(crate) activate: Callbacks<Context<S>>,
    pub(crate) deactivate: Callbacks<Context<S>>,
}

impl Plugin {
    /// A plugin without config or state.
    pub fn new() -> Self {
        Self::configured(async |_: IgnoredAny, _| Ok(()))
    }
}

impl Default for Plugin {
    fn default() -> Self {
        Self::new()
    }
}

impl<S: Send + Sync + 'static> Plugin<S> {
    /// A plugin that makes its state from its config. An error refuses the config.
    pub fn configured<C, F>(make_state: impl FnOnce(C, Host) -> F + Send + 'static) -> Self
    where
        C: DeserializeOwned,
        F: Future<Output = Result<S>> + Send + 'static,
    {
        let configure: Configure<S> =
            Box::new(|config, host| Ok(Box::pin(make_state(json::decode("config", config)?, host))));
        Self {
            configure: Some(configure),
            offer: Offer::new(),
            services: Vec::new(),
            load: Callbacks::default(),
            register: Callbacks::default(),
            activate: Callbacks::default(),
            deactivate: Callbacks::default(),
        }
    }

    /// # Panics
    /// If the plugin has a tool of that name already.
    #[track_caller]
    pub fn tool(mut self, tool: Tool<S>) -> Self {
        let name = tool.definition.name.clone();
        assert!(!self.offer.add_tool(tool), "two tools are named `{name}`");
        self
    }

    /// # Panics
    /// If the plugin provides a service of that name already.
    #[track_caller]
    pub fn provide(mut self, service: crate::Service<S>) -> Self {
        let name = service.name.clone();
        assert!(!self.offer.add_service(service), "two services are named `{name}`");
        self
    }

    pub fn hook(mut self, hook: Hook<S>) -> Self {
        self.offer.add_hook(hook);
        self
    }

    /// # Panics
    /// If the plugin has that route already.
    #[track_caller]
    pub fn route(mut self, route: Route<S>) -> Self {
        let path = route.definition.path.clone();
        assert!(!self.offer.add_route(route), "two routes serve `{path}`");
        self
    }

    /// # Panics
    /// If the plugin has a command of that name already.
    #[track_caller]
    pub fn command(mut self, command: crate::Command<S>) -> Self {
        let name = &command.definition.name;
        assert!(
            self.offer.commands.iter().all(|it| it.definition.name != *name),
            "two commands are named `{name}`"
        );
        self.offer.commands.push(command);
        self
    }

    /// Runs as a task from activation, and is dropped at deactivation. A failure is logged.
    pub fn service<F: Step>(
        mut self,
        name: impl Into<String>,
        work: impl FnOnce(Context<S>) -> F + Send + 'static,
    ) -> Self {
        let name = name.into();
        self.offer.background.push(name.clone());
        self.services.push(Service { name, run: Box::new(|context| Box::pin(work(context))) });
        self
    }

    /// Runs first, before there is a config.
    pub fn on_load<F: Step>(mut self, callback: impl FnOnce(Host) -> F + Send + 'static) -> Self {
        self.load.push(callback);
        self
    }

    /// Runs once the state is made: the place to register what depends on the config.
    pub fn on_register<F: Step>(mut self, callback: impl FnOnce(Context<S>) -> F + Send + 'static) -> Self {
        self.register.push(callback);
        self
    }

    /// Runs when [`Host::registry`] is known, before the services start.
    pub fn on_activate<F: Step>(mut self, callback: impl FnOnce(Context<S>) -> F + Send + 'static) -> Self {
        self.activate.push(callback);
        self
    }

    /// Runs after the last call: the place to save state, since no destructor runs at the exit.
    pub fn on_deactivate<F: Step>(mut self, callback: impl FnOnce(Context<S>) -> F + Send + 'static) -> Self {
        self.deactivate.push(callback);
        self
    }

    /// Serves the host, on a tokio runtime of its own, and ends the process when the host is done.
    pub fn run(self) -> ! {
        process::run(self)
    }
}

/// The future of a lifecycle callback.
pub trait Step: Future<Output = Result> + Send + 'static {}

impl<F: Future<Output = Result> + Send + 'static> Step for F {}

pub(crate) struct Callbacks<A>(Vec<Box<dyn FnOnce(A) -> Work<()> + Send>>);

impl<A> Default for Callbacks<A> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<A: Clone> Callbacks<A> {
    fn push<F: Step>(&mut self, callback: impl FnOnce(A) -> F + Send + 'static) {
        self.0.push(Box::new(|argument| Box::pin(callback(argument))));
    }

    /// In the order in which they were added, up to the first error.
    pub async fn run(self, argument: A) -> Result {
        for callback in self.0 {
            callback(argument.clone()).await?;
        }
        Ok(())
    }
}
