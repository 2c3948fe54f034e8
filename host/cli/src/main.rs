//! An out-of-process plugin host for AI agents.

mod client_config;
mod commands;
mod daemon;
mod json_argument;
mod logging;
mod output;
mod program;
mod session;
mod workspace;

use std::process::ExitCode;

use clap::Parser;
use openclaw_manifest::{Context, Paths, Problem};

use crate::commands::Command;

#[global_allocator]
static ALLOCATOR: openclaw_protocol::Allocator = openclaw_protocol::Allocator;

/// Runs AI-agent plugins, each in its own sandboxed, supervised process.
#[derive(Parser)]
#[command(version, arg_required_else_help = true)]
#[command(
    after_help = "Examples:\n  openclaw plugin install ./my-plugin\n  openclaw tools list\n  openclaw mcp --print-config"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// Why a command fails.
pub enum Failure {
    Problem(Problem),
    /// The command's output already says why.
    Reported,
}

impl<E: Into<Problem>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Problem(error.into())
    }
}

pub type Outcome = Result<(), Failure>;

fn main() -> ExitCode {
    openclaw_runtimes::run_helper_if_asked();
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(usage) => return program::run_or_exit(&usage),
    };
    let failure = ExitCode::from(command.failure_code());
    match run(command) {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Problem(problem)) => output::error(&problem),
        Err(Failure::Reported) => {}
    }
    failure
}

fn run(command: Command) -> Outcome {
    if matches!(command, Command::Serve(_)) {
        // So that a failure to start is in the log's format too.
        logging::start();
    }
    let paths = Paths::from_env()?;
    if matches!(command, Command::OnDemandHost) {
        daemon::detach().context("cannot detach the host")?;
    }
    if let Err(problem) = openclaw_packages::finish_interrupted(&paths) {
        output::warning(&problem);
    }
    block_on(command.run(&paths))?
}

fn block_on<T>(work: impl Future<Output = T>) -> Result<T, Problem> {
    // One thread carries every call: a second would cost more in wake-ups than it saves.
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot start")?;
    let outcome = runtime.block_on(work);
    // A thread may still be waiting for input that will never come.
    runtime.shutdown_background();
    Ok(outcome)
}
