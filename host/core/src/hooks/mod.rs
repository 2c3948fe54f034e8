//! Lets plugins take part in an event: the chain of handlers first, and then the observers.

mod ask;
mod chain;
mod ledger;
mod merge;
mod report;
mod run;

use std::sync::Arc;

use openclaw_manifest::nearest;
use openclaw_protocol::events::{self, Event};
use openclaw_protocol::{ErrorKind, Json, RawValue, RpcError, check_json};
use serde::Serialize;
use tokio::task::JoinHandle;

pub use self::ask::Step;
pub(crate) use self::chain::{Chains, Handler};
pub(crate) use self::ledger::Ledger;
pub use self::merge::Fields;
pub use self::report::HookSummary;
pub(crate) use self::run::BACKLOG_BYTES;
use crate::readiness::Need;
use crate::{Caller, Host};

/// One firing of an event.
pub(crate) struct Occasion {
    pub event: &'static Event,
    /// The event's name, or `webhook.<name>`.
    pub name: Box<str>,
    pub payload: Json,
    pub context: Json,
    /// What handlers keep between events is kept under this.
    pub run: Arc<str>,
    /// Whether it is the last event of `run`.
    pub ends_run: bool,
    pub caller: Caller,
}

pub(crate) const REQUIRE_APPROVAL: &str = "requireApproval";

pub struct Outcome {
    /// The handlers' results, merged by the event's rules.
    pub result: Fields,
    /// Whether a handler blocked, cancelled or claimed the event.
    pub stopped: bool,
    /// Why, if it was stopped.
    pub reason: Option<String>,
    /// The plugin that set [`REQUIRE_APPROVAL`].
    pub(crate) wants_approval: Option<Arc<crate::plugin::Plugin>>,
    observers: Option<JoinHandle<()>>,
}

impl Outcome {
    /// Waits for the observers, which otherwise finish in the background.
    pub async fn observed(&mut self) {
        if let Some(observers) = self.observers.take() {
            // It only fails by a panic, which has been reported.
            let _ = observers.await;
        }
    }
}

/// Who an event or call is for, as the plugin is told.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Context<'a> {
    pub agent_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_key: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace_dir: Option<&'a str>,
}

impl<'a> From<&'a Caller> for Context<'a> {
    fn from(caller: &'a Caller) -> Self {
        Self {
            agent_id: caller.agent(),
            session_key: caller.session.as_deref(),
            run_id: caller.run.as_deref(),
            workspace_dir: caller.workspace_dir(),
        }
    }
}

impl Host {
    /// Fires one of the host's own events in the background.
    pub(crate) fn announce(&self, event: &'static str, payload: serde_json::Value) {
        let host = self.clone();
        self.0.observing.spawn(async move {
            let payload = openclaw_protocol::to_json(&payload)?;
            let occasion = Occasion::new(event, &payload, RawValue::NULL, &Caller::default())?;
            host.0.fire(host.0.ready_for(Need::Registrations).await, occasion).await;
            Ok::<_, RpcError>(())
        });
    }

    /// Whether a handler could change or stop one of these events, given by their own names.
    pub async fn is_intercepted(&self, events: &[&str]) -> bool {
        let catalogue = self.0.ready_for(Need::Hooks).await;
        !catalogue.is_complete
            || events.iter().flat_map(|event| catalogue.chains.of(event)).any(|handler| !handler.observes)
    }

    /// Fires `event`, in any of its spellings. `payload` and `context` are objects, or `null` for empty
    /// ones; the caller's agent, session and run are added to the context.
    pub async fn emit(
        &self,
        event: &str,
        payload: &RawValue,
        context: &RawValue,
        caller: &Caller,
    ) -> Result<Outcome, RpcError> {
        let occasion = Occasion::new(event, payload, context, caller)?;
        let host = &self.seen_by(caller).0;
        Ok(host.fire(host.ready_for(Need::Hooks).await, occasion).await)
    }
}

impl Occasion {
    fn new(event: &str, payload: &RawValue, context: &RawValue, caller: &Caller) -> Result<Self, RpcError> {
        let known = events::find(event).ok_or_else(|| unknown_event(event))?.event;
        let payload = merge::canonical(known, read_object("payload", payload)?);
        let mut whole_context = read_object("context", &openclaw_protocol::to_json(&Context::from(caller))?)?;
        whole_context.extend(read_object("context", context)?);
        let id = |key| [&whole_context, &payload].into_iter().find_map(|fields| merge::text(fields, key));
        // A tool call outside any run is a run of its own.
        let (run, last_event) = match (id("runId"), id("toolCallId")) {
            (None, Some(call)) => (call, events::AFTER_TOOL_CALL),
            (run, _) => (run.unwrap_or_default(), events::AGENT_END),
        };
        Ok(Self {
            event: known,
            name: if known.name == events::WEBHOOK { event } else { known.name }.into(),
            payload: merge::to_object(&payload),
            context: merge::to_object(&whole_context),
            run: run.into(),
            ends_run: known.name == last_event,
            caller: caller.clone(),
        })
    }
}

fn read_object(what: &str, json: &RawValue) -> Result<Fields, RpcError> {
    let fields = check_json(json).and_then(|()| serde_json::from_str::<Option<Fields>>(json.get()));
    fields.map(Option::unwrap_or_default).map_err(|error| {
        RpcError::new(ErrorKind::InvalidArguments, format!("the {what} must be a JSON object: {error}"))
    })
}

/// The error for a name that no event has, with the one that was probably meant.
pub fn unknown_event(name: &str) -> RpcError {
    let name = &name[..name.floor_char_boundary(128)];
    let hint = match nearest(name, events::subscriptions().map(|known| known.spelling)) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "`openclaw hooks events` lists them".to_owned(),
    };
    RpcError::new(ErrorKind::NotFound, format!("there is no event `{name}`")).with_hint(hint)
}
