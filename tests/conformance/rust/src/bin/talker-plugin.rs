//! The Rust one of the plugins in `tests/e2e/agent_kit.py`.

use std::sync::Arc;

use openclaw_sdk::{Command, Context, Generate, Incoming, Plugin, Result, Tool, Value, json};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct Words {
    text: String,
}

fn main() {
    Plugin::new()
        .tool(Tool::new("ask", ask))
        .tool(Tool::new("hear", hear))
        .command(Command::new("shout", "Louder", async |text: String, _| Ok(text.to_uppercase())))
        .run()
}

async fn ask(Words { text }: Words, cx: Context) -> Result<Value> {
    let request = Generate {
        model: Some("mock/small".into()),
        system: Some("Be brief".into()),
        prompt: Some(text),
        max_tokens: Some(50),
        ..Generate::default()
    };
    let pieces = Arc::new(Mutex::new(Vec::new()));
    let seen = pieces.clone();
    let answer = cx.generate_streaming(request, move |piece| seen.lock().push(piece.to_owned())).await?;
    Ok(json!({"text": answer.text, "pieces": *pieces.lock(), "output": answer.usage.output}))
}

async fn hear(Words { text }: Words, cx: Context) -> Result<Value> {
    let message = Incoming { conversation: "room".into(), sender: Some("ann".into()), text, is_group: false };
    Ok(json!({"reply": cx.ask_agent(message).await?}))
}
