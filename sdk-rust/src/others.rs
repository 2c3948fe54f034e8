//! Calls to other plugins' services and tools.

use std::sync::Arc;

use openclaw_protocol::ProgressSink;
use openclaw_protocol::messages::{CallTool, Progress, method};
use openclaw_protocol::services::{CALL_SERVICE, CallService, Provided};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Host, Result, json};

/// Another plugin's service. Dropping a call's future cancels it.
pub struct Remote<'a> {
    host: &'a Host,
    name: &'a str,
    on_progress: Option<ProgressSink>,
}

/// As in MCP.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolOutput {
    pub content: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structured_content: Option<Value>,
    pub is_error: bool,
}

impl Host {
    /// A service that the plugin requires.
    pub fn remote<'a>(&'a self, name: &'a str) -> Remote<'a> {
        Remote { host: self, name, on_progress: None }
    }

    /// Calls another plugin's tool, through its hooks. It needs the `tools` permission.
    pub async fn call_tool(&self, name: &str, arguments: impl Serialize) -> Result<ToolOutput> {
        let arguments = &json::encode(&arguments)?;
        let call = CallTool { name: name.into(), arguments, progress: false, context: None };
        self.request(method::CALL_TOOL, call).await
    }
}

impl Remote<'_> {
    /// Who provides it now. Known from activation on.
    pub fn provider(&self) -> Option<Provided> {
        self.host.link.services.lock().iter().find(|it| it.definition.name == self.name).cloned()
    }

    #[must_use]
    pub fn on_progress(self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { on_progress: Some(Arc::new(listener)), ..self }
    }

    /// `args` is a tuple, such as `("Oslo",)`, or `()` for none.
    pub async fn call<R: DeserializeOwned>(&self, method: &str, args: impl Serialize) -> Result<R> {
        let args = match json::encode(&args)? {
            unit if unit.get() == "null" => json::encode(&[(); 0])?,
            args => args,
        };
        let call = CallService {
            service: self.name.into(),
            method: method.into(),
            args: &args,
            progress: self.on_progress.is_some(),
            consumer: None,
            context: None,
        };
        self.host.request_with_progress(CALL_SERVICE, call, self.on_progress.clone()).await
    }
}
