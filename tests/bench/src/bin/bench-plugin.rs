//! The benchmarks' plugin in Rust; see `plugins/` for its twins.

use openclaw_sdk::events::{BeforeToolCall, ToolVerdict};
use openclaw_sdk::{Context, Hook, Plugin, Result, Tool};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Deserialize, JsonSchema)]
struct Echo {
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct EchoJson {
    value: Map<String, Value>,
}

async fn guard(call: BeforeToolCall, _: Context) -> Result<ToolVerdict> {
    Ok(if call.tool_name == "exec" { ToolVerdict::Block("no".into()) } else { ToolVerdict::Allow })
}

fn count(variable: &str) -> usize {
    std::env::var(variable).map_or(0, |count| count.parse().expect("a number"))
}

fn main() {
    let echo = |name: String| Tool::new(name, |args: Echo, _: Context| async { Ok(args.text) });
    let plugin = Plugin::new()
        .tool(echo("echo".to_owned()))
        .tool(Tool::new("echo_json", |args: EchoJson, _: Context| async { Ok(args.value) }));
    let plugin =
        (0..count("EXTRA_TOOLS")).fold(plugin, |plugin, number| plugin.tool(echo(format!("extra_{number}"))));
    (0..count("GUARDS")).fold(plugin, |plugin, _| plugin.hook(Hook::on(guard))).run()
}
