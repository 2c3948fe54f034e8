//! One plugin's call to another's service or tool.

use std::sync::Arc;
use std::time::Duration;

use openclaw_manifest::{Limits, nearest};
use openclaw_protocol::messages::CallTool;
use openclaw_protocol::services::{CALL_SERVICE, CallService, Requirement};
use openclaw_protocol::{ErrorKind, Json, RequestError, RpcError, check_json, to_json};
use openclaw_supervisor::Call;
use tokio::time::{Instant, timeout_at};

use super::{Service, check_grant};
use crate::hooks::Context;
use crate::plugin::Plugin;
use crate::{Asker, Caller, ToolCall};

/// How long a call to a required service waits for another provider when there is none.
const BETWEEN_PROVIDERS: Duration = Duration::from_secs(10);

impl Asker {
    pub(crate) async fn call_tool(&self, call: CallTool<'_>) -> Result<Json, RpcError> {
        let mut caller: Caller = self.caller.clone();
        caller.granted = Some(self.plan.clone());
        let on_progress = call.progress.then(|| self.progress.clone());
        let call = ToolCall { name: &call.name, arguments: call.arguments, caller: &caller, on_progress };
        to_json(&self.host.call_tool(call).await?)
    }

    /// A call that no provider has seen goes to the next one. One that may have run is never repeated.
    pub(crate) async fn call_service(&self, call: CallService<'_>) -> Result<Json, RpcError> {
        check_grant(&self.plan, &call.service).map_err(|problem| problem.into_error(ErrorKind::Denied))?;
        if !call.args.get().starts_with('[') || check_json(call.args).is_err() {
            return Err(RpcError::new(ErrorKind::InvalidArguments, "`args` must be an array of JSON values"));
        }
        let call = CallService {
            consumer: Some(self.plan.id().into()),
            context: Some(to_json(&Context::from(&self.caller))?),
            ..call
        };
        let (host, required) = (&self.host.0, self.requirement(&call.service));
        let (mut progressed, mut last_moment) = (host.progressed.subscribe(), None);
        loop {
            let catalogue = host.catalogue();
            let refusal = match catalogue.provider(&self.plan, &required) {
                Ok((member, service)) => {
                    check_method(service, &call.method)?;
                    match self.put_to(&member.plugin, &call).await {
                        Err(RequestError::Undelivered(refusal)) => refusal,
                        outcome => return Ok(outcome?),
                    }
                }
                Err(problem) => problem.into_error(ErrorKind::Unavailable),
            };
            let last_moment = *last_moment.get_or_insert_with(|| Instant::now() + BETWEEN_PROVIDERS);
            let may_come = !required.optional || host.may_offer_more(&self.plugin);
            let may_have_come = !Arc::ptr_eq(&catalogue, &host.catalogue());
            let changed = host.closing.run_until_cancelled(timeout_at(last_moment, progressed.changed()));
            if Instant::now() >= last_moment
                || !(may_come || may_have_come)
                || !matches!(changed.await, Some(Ok(_)))
            {
                return Err(refusal);
            }
        }
    }

    /// A service that is granted and not required is as good as optional.
    fn requirement(&self, name: &str) -> Requirement {
        let state = self.plugin.state.lock();
        let mut all = self.plan.spec.declared.requires.iter().chain(&state.offer.registrations.requires);
        let required = all.find(|required| required.name == name).cloned();
        required.unwrap_or_else(|| Requirement { name: name.to_owned(), version: None, optional: true })
    }

    async fn put_to(&self, provider: &Arc<Plugin>, call: &CallService<'_>) -> Result<Json, RequestError> {
        let supervisor = provider.supervisor().await.map_err(RequestError::Undelivered)?;
        let call = Call {
            method: CALL_SERVICE,
            // Progress restarts the deadline, whether or not the consumer listens.
            params: &CallService { progress: true, ..call.clone() },
            label: &format!("{}.{}", call.service, call.method).into(),
            timeout: supervisor.plan().limits.call_timeout.unwrap_or(Limits::DEFAULT_CALL_TIMEOUT),
            nested: self.caller.is_nested(),
            context: Some(self.caller.inner(None)),
            on_progress: call.progress.then(|| self.progress.clone()),
        };
        let result = supervisor.attempt(call).await?;
        check_json(&result).map(|()| result).map_err(|error| {
            let message = format!("the result of plugin `{}` is not usable JSON: {error}", provider.id);
            RequestError::Link(RpcError::new(ErrorKind::BadMessage, message))
        })
    }
}

fn check_method(Service { definition, .. }: &Service, method: &str) -> Result<(), RpcError> {
    if definition.methods.iter().any(|known| known == method) {
        return Ok(());
    }
    let method = &method[..method.floor_char_boundary(256)];
    let message = format!("the service `{}` has no method `{method}`", definition.name);
    let hint = match nearest(method, definition.methods.iter().map(String::as_str)) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "`openclaw services list` shows its methods".to_owned(),
    };
    Err(RpcError::new(ErrorKind::NotFound, message).with_hint(hint))
}
