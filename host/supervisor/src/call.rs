//! A call's way from the caller to the pipe, and its deadline.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use humantime::format_duration;
use openclaw_manifest::entry_key;
use openclaw_protocol::messages::Level;
use openclaw_protocol::{ErrorKind, Json, ProgressSink, RequestError, RpcError};
use serde::Serialize;
use tokio::time::{Instant, sleep};
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::gate::{CallTag, Gate, Session};
use crate::{CallContext, Source, Supervisor};

pub struct Call<'a, P: ?Sized> {
    pub method: &'a str,
    pub params: &'a P,
    /// Names the call in errors and in the status, such as the tool's name.
    pub label: &'a Arc<str>,
    /// Counts from now, and again from each report of progress.
    pub timeout: Duration,
    /// Made while serving another call. It passes the limits on calls, or that call could never end.
    pub nested: bool,
    pub context: Option<CallContext>,
    pub on_progress: Option<ProgressSink>,
}

impl Supervisor {
    /// Waits for the plugin to run, starting it if need be, and then for its answer. A call that the
    /// plugin may have read is never sent again. Dropping the future cancels the call.
    pub async fn call<P: Serialize + ?Sized>(&self, call: Call<'_, P>) -> Result<Json, RpcError> {
        Ok(self.attempt(call).await?)
    }

    /// [`Supervisor::call`], for a caller that has others to turn to: [`RequestError::Undelivered`]
    /// means that the plugin is not going to run, and never saw the call.
    pub async fn attempt<P: Serialize + ?Sized>(&self, call: Call<'_, P>) -> Result<Json, RequestError> {
        let (timeout, longest, capacity) = {
            let plan = &self.shared.status.borrow().plan;
            let capacity = plan.limits.calls_in_flight.saturating_add(plan.limits.calls_waiting);
            (plan.deadline(call.timeout), plan.deadline(plan.limits.max_call_time), capacity)
        };
        let (_place, ahead) = Place::take(&self.shared.callers);
        if ahead >= capacity && !call.nested {
            let message = format!("plugin `{}` is busy with {capacity} other calls", self.id());
            let hint = "try again shortly, or raise its limits.callsInFlight and limits.callsWaiting";
            return Err(RequestError::Link(RpcError::new(ErrorKind::Busy, message).with_hint(hint)));
        }
        let mut deadline = pin!(sleep(timeout));
        let last_moment = deadline.deadline() + longest.saturating_sub(timeout);
        loop {
            let (session, _admitted) = tokio::select! {
                biased;
                admitted = self.pass_gate(call.context.as_ref()) => admitted?,
                () = &mut deadline => return Err(self.late(&call, "was not ready for")),
            };
            let _turn = tokio::select! {
                biased;
                turn = session.turn(call.nested) => turn,
                () = &mut deadline => return Err(self.late(&call, "did not get round to")),
            };
            session.calls_sent.fetch_add(1, Relaxed);
            let tag = Some(CallTag { label: call.label.clone(), context: call.context.clone() });
            let outcome = match session.peer.send(call.method, call.params, tag, call.on_progress.clone()) {
                Err(error) => Err(error),
                Ok(mut pending) => loop {
                    tokio::select! {
                        biased;
                        outcome = &mut pending => break outcome,
                        () = &mut deadline => match pending.last_progress().map(|at| last_moment.min(at + timeout)) {
                            Some(extended) if extended > Instant::now() => deadline.as_mut().reset(extended),
                            Some(extended) if extended == last_moment => {
                                return Err(RequestError::Link(self.overran(&call, longest.max(timeout))));
                            }
                            _ => return Err(self.late(&call, "did not finish")),
                        },
                    }
                },
            };
            match outcome {
                Ok(result) => {
                    session.has_answered.store(true, Relaxed);
                    return Ok(result);
                }
                Err(RequestError::Answered(error)) => {
                    return Err(RequestError::Answered(session.report(error, call.label)));
                }
                Err(error @ RequestError::Link(_)) => return Err(error),
                // The gate moves on before the link closes, so this waits for the next process.
                Err(RequestError::Undelivered(_)) => {}
            }
        }
    }

    async fn pass_gate(
        &self,
        context: Option<&CallContext>,
    ) -> Result<(Arc<Session>, TaskTrackerToken), RequestError> {
        let (mut gate, mut is_awaited) = (self.shared.gate.subscribe(), false);
        loop {
            match &*gate.borrow_and_update() {
                Gate::Open(way) => return Ok((way.session.clone(), way.admitted.token())),
                Gate::Held(way) if is_awaited => return Ok((way.session.clone(), way.admitted.token())),
                Gate::Closed(error) => return Err(RequestError::Undelivered(error.clone())),
                Gate::Waiting if is_awaited => {
                    let message = format!("plugin `{}` cannot start before its caller has", self.id());
                    let error = RpcError::new(ErrorKind::Unavailable, message);
                    return Err(RequestError::Link(error.with_hint("make the call after activation")));
                }
                Gate::Idle => self.shared.wanted.notify_one(),
                Gate::Waiting | Gate::Held(_) => {}
            }
            let awaited = async {
                match context {
                    Some(context) => self.shared.owner.awaits(context).await,
                    None => std::future::pending().await,
                }
            };
            is_awaited = tokio::select! {
                biased;
                _ = gate.changed() => false,
                () = awaited => true,
            };
        }
    }

    fn late<P: ?Sized>(&self, call: &Call<'_, P>, what_happened: &str) -> RequestError {
        let (id, label, timeout) = (self.id(), call.label, format_duration(call.timeout));
        let message = format!("plugin `{id}` {what_happened} `{label}`, which timed out after {timeout}");
        RequestError::Link(self.timed_out(message).with_hint(format!("see `openclaw plugins logs {id}`")))
    }

    fn overran<P: ?Sized>(&self, call: &Call<'_, P>, longest: Duration) -> RpcError {
        let (id, label, longest) = (self.id(), call.label, format_duration(longest));
        self.timed_out(format!(
            "plugin `{id}` was still at work on `{label}`, which timed out after {longest}"
        ))
        .with_hint(format!("if it needs longer, raise {}.limits.maxCallTime", entry_key(id)))
    }

    fn timed_out(&self, message: String) -> RpcError {
        self.shared.log.write(Source::Plugin(Level::Warn), &message);
        RpcError::new(ErrorKind::Timeout, message)
    }
}

impl Session {
    async fn turn(&self, nested: bool) -> Option<tokio::sync::SemaphorePermit<'_>> {
        let permit = if nested { None } else { self.in_flight.acquire().await.ok() };
        if !nested && !*self.responsive.borrow() {
            self.responsive.subscribe().wait_for(|responsive| *responsive).await.expect("the session lives");
        }
        self.peer.outbox().room().await;
        permit
    }
}

/// One caller's place in the count of callers.
struct Place<'a>(&'a AtomicUsize);

impl<'a> Place<'a> {
    fn take(callers: &'a AtomicUsize) -> (Self, usize) {
        (Self(callers), callers.fetch_add(1, Relaxed))
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}
