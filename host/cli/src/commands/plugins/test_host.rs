//! The host behind the SDKs' test harnesses: one plugin, on a state folder that goes with the process.
//!
//! It answers each line of stdin, `{method, params}`, with `{result}` or `{error}` on stdout. The first
//! request is `load`, and the end of stdin ends it.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use jsonrpsee::core::client::Client;
use openclaw_core::Store;
use openclaw_gateway::control::{ControlClient, Tenure};
use openclaw_manifest::{Code, Context, Install, Installed, Paths, Plan, PluginSpec, Problem, has_manifest};
use openclaw_protocol::{Json, to_json};
use openclaw_runtimes::Runtimes;
use openclaw_supervisor::{Launched, Launcher, PluginLog};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::logs::Tail;
use crate::Outcome;
use crate::commands::tools::result_of;
use crate::daemon::{self, Daemon};
use crate::session::{self, Answer};

#[derive(Deserialize)]
struct Request {
    method: String,
    params: Option<Json>,
}

#[derive(Deserialize)]
struct Load {
    folder: Option<PathBuf>,
    /// Runs in place of the plugin's code, so that a test need not build it a second time.
    program: Option<PathBuf>,
    /// The plugin's entry in `openclaw.yaml`.
    settings: Value,
}

#[derive(Deserialize)]
struct Call {
    name: String,
    arguments: Option<Json>,
}

#[derive(Deserialize)]
struct Emit {
    event: String,
    payload: Option<Json>,
    context: Option<Json>,
}

pub async fn run(users: &Paths) -> Outcome {
    let Some(first) = next_request().await? else { return Ok(()) };
    let scratch = tempfile::Builder::new().prefix("openclaw-test-").tempdir();
    let scratch = scratch.context("cannot make a temporary folder")?;
    let paths = Paths { state: scratch.path().join("state"), cache: scratch.path().join("cache") };
    let (daemon, spec) = match start(users, &paths, &first).await {
        Ok(started) => started,
        Err(problem) => return Ok(answer(Err(problem))?),
    };
    let mut served = Ok(());
    daemon.run_beside(async { served = serve(&paths, spec).await }).await;
    Ok(served?)
}

async fn start(users: &Paths, paths: &Paths, request: &Request) -> Result<(Daemon, PluginSpec), Problem> {
    let Load { folder, program, settings } = request.params()?;
    let here = std::env::current_dir().context("cannot open the current folder")?;
    let nearest = here.ancestors().find(|folder| has_manifest(folder)).unwrap_or(&here);
    let spec = PluginSpec::read(folder.as_deref().unwrap_or(nearest))?;
    paths.create_host()?;
    let config = json!({"plugins": {"entries": {&spec.id: settings}}});
    fs::write(paths.config_file(), config.to_string()).context("cannot write the config")?;
    let install = Install { linked: true, ..Install::new(&spec, spec.root.display().to_string()) };
    Installed::update(paths, |index| Ok(index.plugins.insert(spec.id.clone(), install)))?;
    let program = program.map(|it| it.canonicalize().context(it.display())).transpose()?;
    // With the user's own paths, builds are kept from one test to the next.
    let launcher = Prebuilt { runtimes: daemon::runtimes(users), program };
    Ok((Daemon::start_with(paths, Tenure::OnDemand, Arc::new(launcher)).await?, spec))
}

/// The host leaves when the client that this holds is dropped.
async fn serve(paths: &Paths, spec: PluginSpec) -> Result<(), Problem> {
    let plan = Plan::bare(Arc::new(spec), PathBuf::new());
    let plan = Plan { home: paths.plugin_home(plan.id()), ..plan };
    let bench = Bench { host: session::client(paths).await?, log: paths.plugin_log(plan.id()), plan };
    answer(bench.restart().await)?;
    while let Some(request) = next_request().await? {
        answer(bench.handle(&request).await)?;
    }
    Ok(())
}

struct Bench {
    host: Client,
    plan: Plan,
    log: PathBuf,
}

impl Bench {
    async fn handle(&self, request: &Request) -> Result<Value, Problem> {
        match request.method.as_str() {
            "call" => {
                let Call { name, arguments } = request.params()?;
                let result = result_of(self.host.call_tool(name, arguments, None, None).await);
                let mut shown = json!(result);
                shown["text"] = result.to_text().into();
                Ok(shown)
            }
            "emit" => self.emit(request.params()?).await,
            "tools" => Ok(json!(self.host.list_tools(None, None).await.answer()?)["tools"].take()),
            "store" => self.store().await,
            "logs" => self.logs(),
            "restart" => self.restart().await,
            other => Err(Problem::new(format!("there is no method `{other}`"))),
        }
    }

    /// A host goes on after a handler's failure, but a test must not pass over one.
    async fn emit(&self, Emit { event, payload, context }: Emit) -> Result<Value, Problem> {
        let emitted = self.host.emit(event.clone(), payload, context, None, None).await.answer()?;
        match emitted.steps.iter().find_map(|step| step.error.as_ref()) {
            Some(error) => Err(Problem::new(format!("a handler of {event} failed: {error}"))),
            None => Ok(json!(emitted.result)),
        }
    }

    async fn store(&self) -> Result<Value, Problem> {
        let (store, mut all) = (Store::at(self.plan.store_file()), Map::new());
        let keys = json!(store.keys(&to_json(&json!({}))?)?.await?);
        for key in keys["keys"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            let mut entry = json!(store.get(&to_json(&json!({"key": key}))?)?.await?);
            all.insert(key.to_owned(), entry["value"].take());
        }
        Ok(all.into())
    }

    fn logs(&self) -> Result<Value, Problem> {
        Ok(Tail::new(self.log.clone()).new_lines()?.join("\n").into())
    }

    async fn restart(&self) -> Result<Value, Problem> {
        self.host.restart(self.plan.id().to_owned()).await.answer().map(|()| Value::Null)
    }
}

struct Prebuilt {
    runtimes: Runtimes,
    program: Option<PathBuf>,
}

#[async_trait]
impl Launcher for Prebuilt {
    async fn launch(&self, plan: &Plan, log: &PluginLog) -> Result<Launched, Problem> {
        let mut plan = plan.clone();
        if let Some(program) = self.program.clone() {
            Arc::make_mut(&mut plan.spec).code = Code::Command(vec![program.display().to_string()]);
            plan.permissions.read.insert(program);
        }
        self.runtimes.launch(&plan, log).await
    }
}

impl Request {
    fn params<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        let params = self.params.as_ref().map_or("{}", |params| params.get());
        serde_json::from_str(params).context(format_args!("the parameters of `{}`", self.method))
    }
}

async fn next_request() -> Result<Option<Request>, Problem> {
    let line = tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose()).await;
    let line = line.context("cannot read a request")?.context("cannot read a request")?;
    line.map(|line| serde_json::from_str(&line).context("cannot read a request")).transpose()
}

fn answer(outcome: Result<Value, Problem>) -> Result<(), Problem> {
    let answer =
        outcome.map_or_else(|problem| json!({"error": problem.to_string()}), |it| json!({"result": it}));
    writeln!(io::stdout(), "{answer}").context("cannot answer")
}
