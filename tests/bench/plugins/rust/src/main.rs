//! The benchmarks' plugin in Rust; see `plugins/` for its twins.

use openclaw_sdk::events::{BeforeToolCall, ToolVerdict};
use openclaw_sdk::{Context, Hook, Plugin, Request, Response, Result, Route, Service, Tool};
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

async fn remote_echo(args: Echo, cx: Context) -> Result<String> {
    cx.remote("mirror").call("echo", (args.text,)).await
}

async fn remote_echo_json(args: EchoJson, cx: Context) -> Result<Value> {
    cx.remote("mirror").call("echo", (args.value,)).await
}

fn with_services(plugin: Plugin) -> Plugin {
    if std::env::var("OPENCLAW_PLUGIN_ID").is_ok_and(|id| id == "bench") {
        plugin
            .tool(Tool::new("remote_echo", remote_echo))
            .tool(Tool::new("remote_echo_json", remote_echo_json))
    } else {
        plugin
            .provide(Service::new("mirror", "1.0.0").method("echo", async |(value,): (Value,), _| Ok(value)))
    }
}

fn count(variable: &str) -> usize {
    std::env::var(variable).map_or(0, |count| count.parse().expect("a number"))
}

fn main() {
    let echo = |name: String| Tool::new(name, |args: Echo, _: Context| async { Ok(args.text) });
    let plugin = Plugin::new()
        .tool(echo("echo".to_owned()))
        .tool(Tool::new("echo_json", |args: EchoJson, _: Context| async { Ok(args.value) }))
        .route(Route::new("/echo", async |request: Request, _| Ok(Response::new(request.body))));
    let plugin = if count("SERVICES") > 0 { with_services(plugin) } else { plugin };
    let plugin =
        (0..count("EXTRA_TOOLS")).fold(plugin, |plugin, number| plugin.tool(echo(format!("extra_{number}"))));
    (0..count("GUARDS")).fold(plugin, |plugin, _| plugin.hook(Hook::on(guard))).run()
}
