//! Runs a plugin's tests with its language's own runner. Like `cargo test`, they run as the user.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;

use openclaw_manifest::{Context, Paths, Plan, PluginSpec, Problem};
use openclaw_packages::{copy_sdk, own_files};
use openclaw_runtimes::Language;
use openclaw_supervisor::PluginLog;
use serde_json::json;

use crate::{Outcome, daemon};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw plugin test ./my-plugin -- -k greeting")]
pub struct Args {
    /// The plugin's folder
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// For pytest, unittest, `node --test` or `cargo test`
    #[arg(last = true)]
    args: Vec<OsString>,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let spec = PluginSpec::read(&self.folder)?;
        let language = Language::of_project(&spec.root).ok_or_else(|| {
            Problem::new(format!("{} is not in Python, TypeScript, JavaScript or Rust", spec.id))
                .with_hint("run its tests with their own runner")
        })?;
        let sdk = copy_sdk(&spec.root, language)?;
        let status =
            Run { root: &spec.root, sdk: &sdk, args: &self.args }.all(language, &spec, paths).await?;
        std::process::exit(status.code().unwrap_or(1))
    }
}

struct Run<'a> {
    root: &'a Path,
    sdk: &'a Path,
    args: &'a [OsString],
}

impl Run<'_> {
    async fn all(&self, language: Language, spec: &PluginSpec, paths: &Paths) -> Result<ExitStatus, Problem> {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let plan = Plan::bare(Arc::new(spec.clone()), scratch.path().join("data"));
        let (runtimes, log) = (daemon::runtimes(paths), PluginLog::at(scratch.path().join("log")));
        runtimes.install_dependencies(&plan, &log).await?;
        match language {
            Language::Python => self.python(),
            Language::Node => {
                self.node(&runtimes.compile_typescript(&plan, Vec::new(), &log).await?.copies, scratch.path())
            }
            Language::Rust => self.cargo(),
        }
    }

    fn command(&self, program: impl Into<OsString>) -> Result<Command, Problem> {
        let mut command = Command::new(program.into());
        command.current_dir(self.root);
        command.env("OPENCLAW_BINARY", std::env::current_exe().context("cannot find this program")?);
        Ok(command)
    }

    fn python(&self) -> Result<ExitStatus, Problem> {
        let own = Some(self.root.join(".venv/bin/python")).filter(|python| python.exists());
        let mut python = self.command(own.unwrap_or_else(|| "python3".into()))?;
        // Relative, since the folder's own path may hold a colon.
        let sdk = self.sdk.strip_prefix(self.root).unwrap_or(self.sdk);
        let mut path = OsString::from(format!("{}:src", sdk.display()));
        path.extend(std::env::var_os("PYTHONPATH").into_iter().flat_map(|theirs| [":".into(), theirs]));
        python.env("PYTHONPATH", path).args(["-m", "openclaw.testing"]).args(self.args);
        python.status().context("cannot run python3")
    }

    fn node(&self, compiled: &BTreeMap<PathBuf, PathBuf>, scratch: &Path) -> Result<ExitStatus, Problem> {
        let layout = scratch.join("layout.json");
        std::fs::write(&layout, json!({"root": self.root, "compiled": compiled}).to_string())
            .context(layout.display())?;

        let preload = self.sdk.strip_prefix(self.root).unwrap_or(self.sdk).join("testing/preload.cjs");
        let mut node = self.command("node")?;
        node.env("OPENCLAW_TEST_LAYOUT", layout).args(["--expose-internals", "--test", "--import"]);
        node.arg(Path::new(".").join(preload)).args(self.args);
        if !self.args.iter().any(|arg| is_node_test(Path::new(arg)) && self.root.join(arg).is_file()) {
            node.args(self.node_tests()?);
        }
        node.status().context("cannot run node")
    }

    /// Node 20 finds no TypeScript by itself.
    fn node_tests(&self) -> Result<Vec<PathBuf>, Problem> {
        let files = own_files(self.root).filter(|entry| entry.file_type().is_file());
        let mut tests: Vec<_> = files.map(|file| file.into_path()).collect();
        tests.retain(|file| is_node_test(file) && !file.starts_with(self.root.join("dist")));
        tests.sort();
        if tests.is_empty() { Err(no_test("test/plugin.test.ts")) } else { Ok(tests) }
    }

    fn cargo(&self) -> Result<ExitStatus, Problem> {
        let patch = format!("patch.crates-io.openclaw-sdk.path={}", json!(self.sdk.join("sdk-rust")));
        let mut cargo = self.command("cargo")?;
        cargo.args(["--config", &patch, "test"]).args(self.args).stdout(Stdio::piped());
        let mut cargo = cargo.spawn().context("cannot run cargo")?;
        // Cargo succeeds when there is nothing to run.
        let mut is_empty = None;
        for line in BufReader::new(cargo.stdout.take().expect("it was piped")).split(b'\n') {
            let line = line.context("cannot read cargo's output")?;
            io::stdout().write_all(&[&line[..], b"\n"].concat()).context("cannot write the output")?;
            if let Some(counts) = line.strip_prefix(b"test result: ") {
                let none_passed = String::from_utf8_lossy(counts).contains(" 0 passed;");
                is_empty = Some(is_empty.unwrap_or(true) && none_passed);
            }
        }
        let status = cargo.wait().context("cannot wait for cargo")?;
        if status.success() && is_empty == Some(true) { Err(no_test("tests/plugin.rs")) } else { Ok(status) }
    }
}

fn is_node_test(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let mut endings = name.rsplit('.');
    matches!(endings.next(), Some("ts" | "mts" | "cts" | "js" | "mjs" | "cjs"))
        && matches!(endings.next(), Some("test" | "spec"))
}

fn no_test(example: &str) -> Problem {
    Problem::new("no test ran").with_hint(format!("add one, such as {example}"))
}
