//! A request to a plugin that needs no checks of its own.

use std::sync::Arc;

use openclaw_manifest::Limits;
use openclaw_protocol::{Json, RpcError};
use openclaw_supervisor::Call;
use serde::Serialize;

use crate::Caller;
use crate::plugin::Plugin;

impl Plugin {
    /// A request with the plugin's usual deadline. `label` names it in errors.
    pub async fn ask(
        self: &Arc<Self>,
        method: &str,
        params: &(impl Serialize + Sync),
        label: &str,
        caller: &Caller,
    ) -> Result<Json, RpcError> {
        let supervisor = self.supervisor().await?;
        let call = Call {
            method,
            params,
            label: &label.into(),
            timeout: supervisor.plan().limits.call_timeout.unwrap_or(Limits::DEFAULT_CALL_TIMEOUT),
            nested: caller.is_nested(),
            context: Some(caller.inner(None)),
            on_progress: None,
        };
        supervisor.call(call).await
    }
}
