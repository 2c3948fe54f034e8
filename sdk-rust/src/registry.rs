//! What the plugin offers, and keeping the host told of it.

use openclaw_protocol::messages::{Registrations, method};
use openclaw_protocol::{ErrorKind, Peer};
use parking_lot::Mutex;

use crate::handler::Handler;
use crate::{Error, Hook, Requirement, Result, Route, Service, Tool};

pub struct Registry<S>(Mutex<Offer<S>>);

pub struct Offer<S> {
    tools: Vec<Tool<S>>,
    hooks: Vec<Hook<S>>,
    routes: Vec<Route<S>>,
    pub commands: Vec<crate::Command<S>>,
    services: Vec<Service<S>>,
    pub requires: Vec<Requirement>,
    pub background: Vec<String>,
    /// What the host last heard.
    announced: Registrations,
    /// Until then, a notification could overtake the answer to `configure`.
    is_active: bool,
}

impl<S> Offer<S> {
    pub fn new() -> Self {
        Self {
            tools: Vec::new(),
            hooks: Vec::new(),
            routes: Vec::new(),
            commands: Vec::new(),
            services: Vec::new(),
            requires: Vec::new(),
            background: Vec::new(),
            announced: Registrations::default(),
            is_active: false,
        }
    }

    /// Says whether it replaced one.
    pub fn add_tool(&mut self, tool: Tool<S>) -> bool {
        let replaced = self.remove_tool(&tool.definition.name);
        self.tools.push(tool);
        replaced
    }

    pub fn remove_tool(&mut self, name: &str) -> bool {
        self.tools.extract_if(.., |tool| tool.definition.name == name).count() > 0
    }

    /// Says whether it replaced one.
    pub fn add_service(&mut self, service: Service<S>) -> bool {
        let replaced = self.remove_service(&service.name);
        self.services.push(service);
        replaced
    }

    pub fn remove_service(&mut self, name: &str) -> bool {
        self.services.extract_if(.., |service| service.name == name).count() > 0
    }

    pub fn add_hook(&mut self, mut hook: Hook<S>) {
        let event = &hook.definition.event;
        let earlier = self.hooks.iter().filter(|other| other.definition.event == *event).count();
        hook.definition.id = format!("{event}#{}", earlier + 1);
        self.hooks.push(hook);
    }

    /// Says whether it replaced one.
    pub fn add_route(&mut self, route: Route<S>) -> bool {
        let replaced = self.routes.extract_if(.., |old| old.definition.id == route.definition.id).count() > 0;
        self.routes.push(route);
        replaced
    }

    fn registrations(&self) -> Registrations {
        Registrations {
            services: self.services.iter().map(Service::definition).collect(),
            requires: self.requires.clone(),
            tools: self.tools.iter().map(|tool| tool.definition.clone()).collect(),
            hooks: self.hooks.iter().map(|hook| hook.definition.clone()).collect(),
            routes: self.routes.iter().map(|route| route.definition.clone()).collect(),
            background: self.background.clone(),
            commands: self.commands.iter().map(|command| command.definition.clone()).collect(),
            ..Registrations::default()
        }
    }
}

impl<S> Registry<S> {
    pub fn new(offer: Offer<S>) -> Self {
        Self(Mutex::new(offer))
    }

    /// The answer to `configure`.
    pub fn announce(&self) -> Registrations {
        let mut offer = self.0.lock();
        offer.announced = offer.registrations();
        offer.announced.clone()
    }

    pub fn activate(&self, peer: &Peer) -> Result {
        self.change(peer, |offer| offer.is_active = true)
    }

    pub fn change<T>(&self, peer: &Peer, edit: impl FnOnce(&mut Offer<S>) -> T) -> Result<T> {
        let mut offer = self.0.lock();
        let outcome = edit(&mut offer);
        if let Some(now) =
            offer.is_active.then(|| offer.registrations()).filter(|now| *now != offer.announced)
        {
            peer.notify(method::REGISTRATIONS_CHANGED, &now)?;
            offer.announced = now;
        }
        Ok(outcome)
    }

    pub fn tool(&self, name: &str) -> Result<Handler<S>> {
        let offer = self.0.lock();
        let tool = offer.tools.iter().find(|tool| tool.definition.name == name);
        tool.map(|tool| tool.handler.clone()).ok_or_else(|| not_found("tool", name))
    }

    pub fn method(&self, name: &str, method: &str) -> Result<Handler<S>> {
        let offer = self.0.lock();
        let service = offer.services.iter().find(|service| service.name == name);
        let handler = service.and_then(|service| service.methods.get(method));
        handler.cloned().ok_or_else(|| not_found("method", &format!("{name}.{method}")))
    }

    pub fn hook(&self, id: &str) -> Result<Handler<S>> {
        let offer = self.0.lock();
        let hook = offer.hooks.iter().find(|hook| hook.definition.id == id);
        hook.map(|hook| hook.handler.clone()).ok_or_else(|| not_found("hook handler", id))
    }

    pub fn command(&self, name: &str) -> Result<Handler<S>> {
        let offer = self.0.lock();
        let command = offer.commands.iter().find(|command| command.definition.name == name);
        command.map(|command| command.handler.clone()).ok_or_else(|| not_found("command", name))
    }

    pub fn route(&self, id: &str) -> Result<Handler<S>> {
        let offer = self.0.lock();
        let route = offer.routes.iter().find(|route| route.definition.id == id);
        route.map(|route| route.handler.clone()).ok_or_else(|| not_found("route", id))
    }
}

fn not_found(kind: &str, name: &str) -> Error {
    Error::new(format!("the plugin has no {kind} `{name}`")).with_kind(ErrorKind::NotFound)
}
