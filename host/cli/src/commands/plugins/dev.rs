use std::path::PathBuf;
use std::time::Instant;

use jsonrpsee::core::client::Client;
use openclaw_gateway::control::ControlClient;
use openclaw_manifest::{Code, Context, Paths, PluginSpec, Problem};
use openclaw_packages::{Edits, Fetched, Packages};
use tokio::signal::unix::{SignalKind, signal};

use super::install::say_what_to_set;
use super::logs::Tail;
use super::terminal::Terminal;
use crate::session::{self, Answer};
use crate::{Outcome, output};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw plugin dev ./my-plugin --debug")]
pub struct Args {
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Let a debugger attach (by default on 5678 for Python, 9229 for Node), and suspend deadlines
    #[arg(long, value_name = "PORT", value_parser = clap::value_parser!(u16).range(1..))]
    debug: Option<Option<u16>>,
    /// Agree to the permissions and hooks without being asked
    #[arg(short, long)]
    yes: bool,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let (terminal, plugin) = (Terminal::new(paths).agreeing(self.yes), Fetched::folder(&self.folder)?);
        let (packages, spec) = (terminal.packages(), &plugin.spec);
        let port = self.debug.map(|port| debug_port(spec, port)).transpose()?;
        let mut edits = Edits::watch(&spec.root, paths)?;
        let mut log = Tail::new(paths.plugin_log(&spec.id));
        log.new_lines()?;
        let host = session::client(paths).await?;

        let lent = packages.begin_dev(&plugin).await?;
        let listen = |kind| signal(kind).context("cannot handle signals");
        let (mut interrupt, mut terminate, mut hangup) = (
            listen(SignalKind::interrupt())?,
            listen(SignalKind::terminate())?,
            listen(SignalKind::hangup())?,
        );
        say_what_to_set(&lent.report);
        let outcome = tokio::select! {
            _ = interrupt.recv() => Ok(()),
            _ = terminate.recv() => Ok(()),
            _ = hangup.recv() => Ok(()),
            _ = host.on_disconnect() => Err(Problem::new("the host has gone")),
            problem = log.follow(|line| output::note(line)) => Err(problem),
            outcome = serve(&packages, &host, spec, port, &mut edits) => outcome,
        };
        if port.is_some() {
            // The port is given up even if the code, as it was left, does not load.
            let _ = host.debug(spec.id.clone(), None).await;
        }
        packages.end_dev(lent).await?;
        terminal.done("Stopped developing", 1, "plugin");
        Ok(outcome?)
    }
}

fn debug_port(spec: &PluginSpec, chosen: Option<u16>) -> Result<u16, Problem> {
    let port = chosen.unwrap_or(if matches!(spec.code, Code::Node { .. }) { 9229 } else { 5678 });
    // Node would go on without its inspector.
    let free =
        std::net::TcpListener::bind(("127.0.0.1", port)).context(format_args!("cannot debug on port {port}"));
    free.map(|_| port).map_err(|problem| problem.with_hint("choose another with --debug PORT"))
}

/// Ends only if the plugin is disabled, cannot be debugged or cannot be watched.
async fn serve(
    packages: &Packages<'_>,
    host: &Client,
    spec: &PluginSpec,
    port: Option<u16>,
    edits: &mut Edits,
) -> Result<(), Problem> {
    let id = &spec.id;
    let mut since = Instant::now();
    let mut loaded = host.reload(id.clone()).await.answer();
    if !packages.find(id)?.enabled {
        return loaded;
    }
    if let Some(port) = port {
        host.debug(id.clone(), Some(port)).await.answer()?;
        output::note(match spec.code {
            Code::Python { .. } => format!("Attach debugpy to 127.0.0.1:{port}"),
            Code::Node { .. } => format!("Attach Node's inspector to 127.0.0.1:{port}"),
            _ => format!("Attach a debugger to the pid that `openclaw plugin inspect {id}` shows"),
        });
    }
    output::note(format_args!("Watching {}; Ctrl-C ends it", spec.root.display()));
    let mut verb = "Loaded";
    loop {
        match loaded {
            Ok(()) => output::note(format_args!("{verb} {id} in {:.0?}", since.elapsed())),
            Err(problem) => output::error(&problem),
        }
        edits.next().await?;
        (since, verb) = (Instant::now(), "Reloaded");
        loaded = host.reload(id.clone()).await.answer();
        if let Some(grants) = packages.grants(id).ok().filter(|grants| !grants.withheld.is_empty()) {
            let problem = Problem::new(format!("{id} asks for {}", grants.withheld.words().join(" ")));
            output::warning(&problem.with_hint("start `plugin dev` again to agree, or use `plugin grant`"));
        }
    }
}
