use openclaw_sdk::testing::TestPlugin;
use openclaw_sdk::{Result, json};

const PROGRAM: &str = env!("CARGO_BIN_EXE_plugin");

#[test]
fn greet_uses_the_configured_greeting_and_remembers_the_name() -> Result {
    let mut plugin = TestPlugin::load(PROGRAM, json!({"config": {"greeting": "Hi"}}))?;
    let result = plugin.call("greet", json!({"name": "Ada"}))?;
    assert_eq!(result.text, "Hi, Ada!");
    assert_eq!(plugin.store()?, json!({"last": "Ada"}));
    Ok(())
}
