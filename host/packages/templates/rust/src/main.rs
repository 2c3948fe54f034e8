use openclaw_sdk::{Context, Plugin, Result, Tool};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize)]
struct Config {
    greeting: String,
}

/// Greet someone by name.
#[derive(Deserialize, JsonSchema)]
struct Greet {
    /// Who to greet.
    name: String,
}

async fn greet(Greet { name }: Greet, cx: Context<Config>) -> Result<String> {
    cx.store().set("last", &name).await?;
    Ok(format!("{}, {name}!", cx.state().greeting))
}

fn main() {
    let plugin = Plugin::configured(async |config: Config, _| Ok(config));
    plugin.tool(Tool::new("greet", greet)).run()
}
