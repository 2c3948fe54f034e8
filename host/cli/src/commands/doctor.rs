use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use openclaw_gateway::control::ControlClient;
use openclaw_manifest::{Code, Context, Discovered, Paths, Permissions, Plan, PluginSpec, Problem};
use openclaw_manifest::{discover, plaintext_secrets};
use openclaw_runtimes::Runtimes;
use openclaw_sandbox::{Support, support};
use serde::Serialize;

use crate::output::{self, Format};
use crate::session::{self, Answer};
use crate::{Failure, Outcome, daemon};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw doctor")]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Findings {
    sandbox: Support,
    interpreters: Vec<Interpreter>,
    /// What stops plugins from running.
    problems: Vec<Problem>,
    warnings: Vec<Problem>,
}

#[derive(Serialize)]
struct Interpreter {
    name: &'static str,
    path: Option<PathBuf>,
    version: Option<String>,
    error: Option<Problem>,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let (runtimes, nobody) = (daemon::runtimes(paths), nobody(paths));
        let interpreters = tokio::task::spawn_blocking(move || {
            ["python", "node", "cargo"].map(|name| Interpreter::find(name, &runtimes, &nobody)).into()
        });
        let interpreters = interpreters.await.context("cannot look for interpreters")?;
        let mut findings = Findings { sandbox: support(), interpreters, problems: vec![], warnings: vec![] };
        if let Err(problem) = findings.examine(paths).await {
            findings.problems.push(problem);
        }
        self.format.show(&findings, describe);
        if findings.problems.is_empty() { Ok(()) } else { Err(Failure::Reported) }
    }
}

/// A plugin with no files, which therefore gets the user's own interpreters.
fn nobody(paths: &Paths) -> Plan {
    let spec = PluginSpec {
        id: "doctor".to_owned(),
        version: String::new(),
        description: String::new(),
        root: paths.host(),
        manifest: paths.host(),
        code: Code::Command(Vec::new()),
        config_schema: None,
        declared: Default::default(),
        translations: Default::default(),
        permissions: Permissions::default(),
        activation: Default::default(),
    };
    Plan::bare(Arc::new(spec), paths.host())
}

impl Interpreter {
    fn find(name: &'static str, runtimes: &Runtimes, plan: &Plan) -> Self {
        let found = match name {
            "python" => runtimes.python(plan).map(|program| program.path),
            "node" => runtimes.node(plan).map(|program| program.path),
            _ => runtimes
                .find_program(plan, name)
                .ok_or_else(|| Problem::new(format!("`{name}` is not on PATH"))),
        };
        let version = found.as_ref().map_err(Problem::clone).and_then(|path| version_of(path));
        Self { name, path: found.ok(), version: version.clone().ok(), error: version.err() }
    }
}

/// A version manager's shim is on `PATH` even when it has no version to run.
fn version_of(program: &Path) -> Result<String, Problem> {
    let said = Command::new(program).arg("--version").current_dir("/").output().context(program.display())?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    match said.status.success() {
        true => Ok(text(&said.stdout)),
        false => Err(Problem::new(text(&said.stderr)).about(program.display())),
    }
}

impl Findings {
    async fn examine(&mut self, paths: &Paths) -> Result<(), Problem> {
        let discovery = discover(paths)?;
        self.warnings.extend(discovery.warnings);
        self.warnings.extend(plaintext_secrets(paths)?);
        let enabled: Vec<_> = discovery.plugins.into_iter().filter(|plugin| plugin.enabled).collect();
        let is_confined = |plugin: &Discovered| plugin.plan.as_ref().map_or(true, |plan| plan.sandboxed);
        if let Some(refusal) = &self.sandbox.refusal
            && (enabled.is_empty() || enabled.iter().any(is_confined))
        {
            self.problems.push(Problem::new(refusal.clone()));
        }
        if enabled.is_empty() {
            return Ok(());
        }
        // The host's word counts, since its environment may differ from this one.
        let host = session::client(paths).await?;
        for plugin in &enabled {
            let id = &plugin.id;
            let details = host.inspect(id.clone()).await.answer()?;
            let error = match (details.summary.error, &plugin.plan) {
                (Some(error), _) => Some(Problem::new(error)),
                // A host lists what it remembers of a plugin without starting it.
                (None, Ok(plan)) if details.summary.pid.is_none() => try_loading(paths, plan).await.err(),
                (None, _) => None,
            };
            self.problems.extend(error.map(|problem| problem.about(id)));
            self.warnings.extend(details.warnings.into_iter().map(|text| Problem::new(text).about(id)));
            let Ok(plan) = &plugin.plan else { continue };
            let withheld = plan.spec.permissions.difference(&plan.permissions).words().join(" ");
            if !plan.sandboxed {
                let problem =
                    Problem::new(format!("{id} runs without the sandbox, and can do anything that you can"));
                self.warnings.push(problem.with_hint("remove `sandbox: off` from openclaw.yaml"));
            } else if !withheld.is_empty() {
                let problem = Problem::new(format!("{id} asks for permissions that it does not have"));
                self.warnings
                    .push(problem.with_hint(format!("`openclaw plugin grant {id} {withheld}` gives them")));
            }
        }
        Ok(())
    }
}

async fn try_loading(paths: &Paths, plan: &Plan) -> Result<(), Problem> {
    let (depth, log) = (openclaw_supervisor::Depth::Configure, openclaw_supervisor::PluginLog::default());
    Ok(openclaw_core::probe(plan, depth, &daemon::runtimes(paths), &log).await.map(drop)?)
}

fn describe(findings: &Findings) {
    output::line(format_args!("Sandbox ({})", findings.sandbox.mechanism));
    for it in &findings.sandbox.protections {
        let note = if it.note.is_empty() { String::new() } else { format!(" ({})", it.note) };
        output::field(if it.enforced { "enforced" } else { "OPEN" }, format_args!("{}{note}", it.protection));
    }
    output::line("Interpreters");
    for Interpreter { name, path, version, error } in &findings.interpreters {
        let found = version
            .as_ref()
            .zip(path.as_ref())
            .map(|(version, path)| format!("{version}, {}", path.display()));
        output::field(name, found.or(error.as_ref().map(Problem::to_string)).unwrap_or_default());
    }
    output::line("Plugins and config");
    findings.problems.iter().for_each(|problem| output::field("error", problem));
    findings.warnings.iter().for_each(|problem| output::field("warning", problem));
    if findings.problems.is_empty() {
        output::line("  Nothing stops plugins from running.");
    }
}
