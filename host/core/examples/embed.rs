//! Runs the host inside this program, on the plugins of `$OPENCLAW_STATE_DIR`.
//!
//! ```sh
//! cargo run --example embed -- save_note '{"title": "Launch", "text": "14 March"}'
//! ```

use std::error::Error;
use std::sync::Arc;

use openclaw_core::{Caller, Host, ToolCall};
use openclaw_manifest::Paths;
use openclaw_protocol::{RawValue, to_json};
use openclaw_runtimes::Runtimes;
use openclaw_sandbox::Sandbox;
use serde_json::json;

type Fallible = Result<(), Box<dyn Error>>;

fn main() -> Fallible {
    // The sandbox starts this program again as each plugin's keeper, so this comes before any thread.
    openclaw_runtimes::run_helper_if_asked();
    let mut words = std::env::args().skip(1);
    let tool = words.next().ok_or("usage: embed TOOL [ARGUMENTS_AS_JSON]")?;
    let arguments = RawValue::from_string(words.next().unwrap_or_else(|| "{}".into()))?;

    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let paths = Paths::from_env()?;
        let runtimes = Runtimes::new(paths.clone(), Sandbox::with_current_exe());
        let host = Host::open(paths, Arc::new(runtimes)).await?;
        let outcome = one_turn(&host, &tool, &arguments).await;
        host.shutdown().await;
        outcome
    })
}

/// What an agent does with a model's choice of tool: calls it, and lets the hooks see the reply.
async fn one_turn(host: &Host, name: &str, arguments: &RawValue) -> Fallible {
    let caller = Caller::default();
    for tool in host.tools(&caller).await {
        println!("tool: {} (from {})", tool.name(), tool.plugin());
    }

    let reply = match host.call_tool(ToolCall { name, arguments, caller: &caller, on_progress: None }).await {
        Ok(result) => result.to_text(),
        Err(error) => format!("{}: {}", error.kind().name(), error.message),
    };

    let message = to_json(&json!({"content": reply}))?;
    let outcome = host.emit("message_sending", &message, RawValue::NULL, &caller).await?;
    if outcome.stopped {
        println!("withheld: {}", outcome.reason.unwrap_or_default());
    } else {
        let rewritten = outcome.result.get("content").map(|content| serde_json::from_str(content.get()));
        println!("reply: {}", rewritten.transpose()?.unwrap_or(reply));
    }
    Ok(())
}
