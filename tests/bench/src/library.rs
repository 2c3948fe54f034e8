//! Calls through the embedded host.

use std::sync::Arc;
use std::time::Instant;

use futures_util::future::try_join_all;
use openclaw_core::{Caller, Host, ToolCall};
use openclaw_manifest::Paths;
use openclaw_protocol::RawValue;
use openclaw_runtimes::Runtimes;
use openclaw_sandbox::Sandbox;

use crate::load::{Result, Run};

pub async fn call(run: &Run, tool: &str) -> Result<()> {
    let paths = Paths::from_env()?;
    let host = Host::open(paths.clone(), Arc::new(Runtimes::new(paths, Sandbox::with_current_exe()))).await?;
    let (arguments, caller) = (RawValue::from_string(run.template.clone())?, Caller::default());
    let one_after_another = || async {
        loop {
            let sent = Instant::now();
            let result = host
                .call_tool(ToolCall { name: tool, arguments: &arguments, caller: &caller, on_progress: None })
                .await?;
            run.check(result.to_text().as_bytes())?;
            if !run.answered(sent) {
                return Result::Ok(());
            }
        }
    };
    let called = try_join_all((0..run.in_flight).map(|_| one_after_another())).await;
    host.shutdown().await;
    called.map(drop)
}
