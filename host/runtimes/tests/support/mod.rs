//! Plays the supervisor for real, sandboxed processes.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::{env, fs, process, thread};

use openclaw_manifest::{Code, Paths, Plan, PluginSpec, Problem};
use openclaw_runtimes::Runtimes;
use openclaw_sandbox::Sandbox;
use openclaw_supervisor::{Launcher, PluginLog};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

pub struct Bench {
    pub folder: TempDir,
    pub runtimes: Runtimes,
    pub log: PluginLog,
}

impl Bench {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let paths = Paths { state: folder.path().join("state"), cache: folder.path().join("cache") };
        let runtimes = Runtimes::new(paths, Sandbox::new(env!("CARGO_BIN_EXE_runtimes-test-helper").into()));
        let bench = Self { log: PluginLog::at(folder.path().join("log")), folder, runtimes };
        fs::create_dir_all(bench.root()).unwrap();
        bench
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn root(&self) -> PathBuf {
        self.path("state/plugins/demo")
    }

    /// Writes one of the plugin's files, or any file if `name` is absolute.
    pub fn write(&self, name: impl AsRef<std::path::Path>, text: &str) -> PathBuf {
        let path = self.root().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    pub fn script(&self, name: impl AsRef<std::path::Path>, text: &str) {
        fs::set_permissions(self.write(name, text), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn logged(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap_or_default()
    }

    pub fn plan(&self, code: Code) -> Plan {
        let spec = PluginSpec {
            id: "demo".into(),
            version: "1.0.0".into(),
            description: String::new(),
            root: self.root(),
            manifest: self.root().join("openclaw_plugin.yaml"),
            code,
            config_schema: None,
            declared: Default::default(),
            translations: Default::default(),
            permissions: Default::default(),
            activation: Default::default(),
        };
        Plan::bare(Arc::new(spec), self.path("state/host/data/demo"))
    }

    pub fn command(&self, words: &[&str]) -> Plan {
        self.plan(Code::Command(words.iter().map(|word| word.to_string()).collect()))
    }

    /// Runs the plugin to its end, and gives what it wrote to descriptor 4.
    pub async fn output(&self, plan: &Plan) -> Result<String, Problem> {
        let mut launched = self.runtimes.launch(plan, &self.log).await?;
        let mut output = Vec::new();
        tokio::io::copy(&mut launched.reader, &mut output).await.unwrap();
        launched.link.exited().await;
        Ok(String::from_utf8(output).unwrap())
    }

    /// Starts the plugin and calls one tool. It gives the result, or the first error.
    pub async fn call(&self, plan: &Plan, tool: &str, arguments: Value) -> Result<Value, String> {
        let mut launched =
            self.runtimes.launch(plan, &self.log).await.map_err(|problem| problem.to_string())?;
        let mut lines = BufReader::new(launched.reader).lines();
        let plugin = json!({"id": "demo", "root": plan.spec.root, "dataDir": plan.data_dir()});
        let start = json!({"protocolVersions": [1], "apiVersion": "1.0.0", "plugin": plugin, "entry": launched.entry});
        let requests = [
            ("initialize", start),
            ("configure", json!({"config": {}})),
            ("activate", json!({"plugins": []})),
            ("tools/call", json!({"name": tool, "arguments": arguments})),
        ];
        let mut answer = Value::Null;
        for (id, (method, params)) in (1..).zip(requests) {
            let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
            launched.writer.write_all(format!("{request}\n").as_bytes()).await.unwrap();
            while answer["id"] != id {
                let Some(line) = lines.next_line().await.unwrap() else {
                    return Err(format!("{}: {}", launched.link.exited().await, self.logged()));
                };
                answer = serde_json::from_str(&line).unwrap();
            }
            if let Some(message) = answer["error"]["message"].as_str() {
                return Err(message.into());
            }
        }
        Ok(answer["result"].take())
    }
}

/// Runs the current test again as a process with these variables. It is true in that process, and
/// false here once that has passed.
pub fn has_environment(variables: &[(&str, &str)]) -> bool {
    const MARK: &str = "RUNTIMES_TEST_CHILD";
    if env::var_os(MARK).is_some() {
        return true;
    }
    let mut test = process::Command::new(env::current_exe().unwrap());
    test.args(["--exact", thread::current().name().unwrap()]).env(MARK, "1").envs(variables.iter().copied());
    let report = String::from_utf8(test.output().unwrap().stdout).unwrap();
    assert!(report.contains("1 passed"), "{report}");
    false
}
