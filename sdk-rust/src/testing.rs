//! Runs the plugin under test on a real host with throwaway state. `docs/authoring.md` is the manual.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Error, Result};

/// A running plugin. Dropping it stops the plugin and deletes its data.
pub struct TestPlugin {
    host: Child,
    answers: BufReader<ChildStdout>,
}

/// MCP's tool result.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult {
    /// The text blocks, joined.
    pub text: String,
    pub content: Vec<Value>,
    pub structured_content: Option<Value>,
    pub is_error: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Answer<T> {
    Result(T),
    Error(String),
}

impl TestPlugin {
    /// Starts `program`, which is `env!("CARGO_BIN_EXE_<name>")` in a test under `tests/`, with the
    /// package's manifest. `settings` is the plugin's entry in `openclaw.yaml`, such as `{"config": {…}}`.
    pub fn load(program: impl AsRef<Path>, settings: Value) -> Result<Self> {
        let binary = std::env::var_os("OPENCLAW_BINARY").unwrap_or_else(|| "openclaw".into());
        let mut command = Command::new(&binary);
        command.args(["plugin", "test-host"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut host = command.spawn().map_err(|error| {
            Error::new(format!("cannot run {}: {error}", binary.display()))
                .with_hint("run the tests with `openclaw plugin test`, or set OPENCLAW_BINARY")
        })?;
        let answers = BufReader::new(host.stdout.take().expect("it was piped"));
        let mut plugin = Self { host, answers };
        plugin.ask::<()>("load", json!({"program": program.as_ref(), "settings": settings}))?;
        Ok(plugin)
    }

    /// A call that fails or is blocked gives a result with `is_error`.
    pub fn call(&mut self, tool: &str, arguments: impl Serialize) -> Result<ToolResult> {
        self.ask("call", json!({"name": tool, "arguments": serde_json::to_value(arguments)?}))
    }

    /// The handlers' merged result, once the observers have finished too.
    pub fn emit(&mut self, event: &str, payload: Value) -> Result<Value> {
        self.emit_in(event, payload, json!({}))
    }

    /// [`TestPlugin::emit`] with a context, such as a `runId`.
    pub fn emit_in(&mut self, event: &str, payload: Value, context: Value) -> Result<Value> {
        self.ask("emit", json!({"event": event, "payload": payload, "context": context}))
    }

    /// The tools as an agent is offered them.
    pub fn tools(&mut self) -> Result<Vec<Value>> {
        self.ask("tools", Value::Null)
    }

    /// All of the key-value store, as an object.
    pub fn store(&mut self) -> Result<Value> {
        self.ask("store", Value::Null)
    }

    pub fn logs(&mut self) -> Result<String> {
        self.ask("logs", Value::Null)
    }

    /// Starts a new process on the same data.
    pub fn restart(&mut self) -> Result {
        self.ask("restart", Value::Null)
    }

    fn ask<T: DeserializeOwned>(&mut self, method: &str, params: Value) -> Result<T> {
        let requests = self.host.stdin.as_mut().expect("it was piped");
        writeln!(requests, "{}", json!({"method": method, "params": params}))?;
        let mut line = String::new();
        if self.answers.read_line(&mut line)? == 0 {
            return Err(Error::new("the test host has gone; its stderr says why"));
        }
        match serde_json::from_str(&line)? {
            Answer::Result(result) => Ok(result),
            Answer::Error(message) => Err(Error::new(message)),
        }
    }
}

impl Drop for TestPlugin {
    fn drop(&mut self) {
        // Waiting closes the host's stdin, which ends it. An error means that it has gone already.
        let _ = self.host.wait();
    }
}
