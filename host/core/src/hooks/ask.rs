//! Puts one event to one handler.

use std::sync::Arc;
use std::time::{Duration, Instant};

use openclaw_protocol::messages::{CallHook, HOOK_STATE, Level, method};
use openclaw_protocol::{ErrorKind, RawValue, RpcError, check_json};
use openclaw_supervisor::{Call, Source};
use serde::{Deserialize, Serialize};

use super::Occasion;
use super::chain::Handler;
use super::merge::{self, Fields};
use crate::host::Inner;

/// No handler's own `timeoutMs` can hold a caller for longer.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(600);

/// What one handler did.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub event: String,
    pub plugin: String,
    /// The handler's id within its plugin.
    pub handler: String,
    pub observer: bool,
    pub duration_ms: f64,
    pub result: Fields,
    pub error: Option<String>,
}

impl Inner {
    /// The handler's result, under the event's own field names. `counts` is false when it is being
    /// shown the same event a second time.
    pub(super) async fn ask(
        &self,
        handler: &Arc<Handler>,
        occasion: &Occasion,
        payload: &RawValue,
        counts: bool,
    ) -> Result<Fields, RpcError> {
        let since = occasion.caller.trace.as_ref().map(|_| Instant::now());
        if counts {
            self.ledger.count(&handler.tally);
        }
        let mut answer = self.call_handler(handler, occasion, payload).await;
        if handler.guards && answer.as_ref().is_err_and(|error| error.kind() == ErrorKind::Crashed) {
            answer = self.call_handler(handler, occasion, payload).await;
        }
        handler.record(occasion, since.map(|since| since.elapsed()).unwrap_or_default(), answer.as_ref());
        answer
    }

    async fn call_handler(
        &self,
        handler: &Arc<Handler>,
        occasion: &Occasion,
        payload: &RawValue,
    ) -> Result<Fields, RpcError> {
        let Handler { plugin, definition, spelling, .. } = &**handler;
        let state = self.ledger.state(&occasion.run, &plugin.id);
        let own_timeout =
            definition.timeout_ms.map(|millis| Duration::from_millis(millis).min(LONGEST_TIMEOUT));
        let call = Call {
            method: method::CALL_HOOK,
            params: &CallHook {
                handler: definition.id.as_str().into(),
                event: (*occasion.name).into(),
                spelling: (**spelling).into(),
                payload,
                context: &occasion.context,
                state: state.as_deref(),
            },
            label: spelling,
            timeout: own_timeout.unwrap_or(occasion.event.timeout()),
            nested: occasion.caller.is_nested(),
            context: Some(occasion.caller.inner(Some(handler))),
            on_progress: None,
        };
        let answer = plugin.supervisor().await?.call(call).await?;
        // Handlers often return whatever their last expression gave. Only an object is an opinion.
        if answer.get() == "{}" || !answer.get().starts_with('{') {
            return Ok(Fields::new());
        }
        let fields = check_json(&answer).and_then(|()| serde_json::from_str::<Fields>(answer.get()));
        let mut fields = fields.map_err(|error| {
            RpcError::new(ErrorKind::BadMessage, format!("the result is not usable JSON: {error}"))
        })?;
        if let Some(state) = fields.shift_remove(HOOK_STATE)
            && let Err(problem) = self.ledger.keep_state(&occasion.run, &plugin.id, state)
        {
            plugin.log.write(Source::Plugin(Level::Warn), &problem.message);
        }
        Ok(merge::canonical(occasion.event, fields))
    }
}

impl Handler {
    /// The handler is too far behind to be told.
    pub(super) fn miss(&self, occasion: &Occasion) {
        let message = format!("`{}` was dropped, as earlier events are still waiting", occasion.name);
        self.plugin.log.write(Source::Plugin(Level::Warn), &message);
        self.record(occasion, Duration::ZERO, Err(&RpcError::new(ErrorKind::Busy, message)));
    }

    fn record(&self, occasion: &Occasion, took: Duration, answer: Result<&Fields, &RpcError>) {
        let Some(trace) = &occasion.caller.trace else { return };
        trace.push(Step {
            event: occasion.name.to_string(),
            plugin: self.plugin.id.clone(),
            handler: self.definition.id.clone(),
            observer: self.observes,
            duration_ms: took.as_secs_f64() * 1000.0,
            result: answer.cloned().unwrap_or_default(),
            error: answer.err().map(RpcError::to_string),
        });
    }
}
