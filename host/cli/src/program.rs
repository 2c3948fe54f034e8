//! `openclaw NAME ARGS…`, where NAME is a plugin's program and no command of ours.

use std::process::ExitCode;

use clap::CommandFactory;
use openclaw_core::Remembered;
use openclaw_gateway::control::{ControlClient, to_error};
use openclaw_manifest::{Paths, Problem, discover};
use openclaw_protocol::ErrorKind;

use crate::{Cli, output, session};

/// Runs the program that the command line names, or else exits as `usage` says.
pub fn run_or_exit(usage: &clap::Error) -> ExitCode {
    let Some((paths, name, args)) = candidate(usage) else { usage.exit() };
    let ran = crate::block_on(async {
        Ok::<_, Problem>(session::client(&paths).await?.run_program(name, args).await.map_err(to_error))
    });
    let problem = match ran.flatten() {
        Ok(Ok(ran)) => {
            let lines = |text: &str| text.strip_suffix('\n').unwrap_or(text).to_owned();
            if !ran.stdout.is_empty() {
                output::verbatim(&lines(&ran.stdout));
            }
            if !ran.stderr.is_empty() {
                output::note(lines(&ran.stderr));
            }
            return ran.code.into();
        }
        Ok(Err(error)) if error.kind() == ErrorKind::NotFound => usage.exit(),
        Ok(Err(error)) => error.into(),
        Err(problem) => problem,
    };
    output::error(&problem);
    ExitCode::FAILURE
}

/// Goes by what is on disk, so that a typing mistake starts no host.
fn candidate(usage: &clap::Error) -> Option<(Paths, String, Vec<String>)> {
    let mut words = std::env::args_os().skip(1).map(|word| word.into_string().ok());
    let name = words.next()??;
    if usage.kind() != clap::error::ErrorKind::InvalidSubcommand
        || Cli::command().find_subcommand(&name).is_some()
    {
        return None;
    }
    let (paths, args) = (Paths::from_env().ok()?, words.collect::<Option<_>>()?);
    let plugins = discover(&paths).ok()?.plugins;
    let mut runnable = plugins.iter().filter(|plugin| plugin.enabled && plugin.plan.is_ok());
    runnable
        .any(|plugin| Remembered::may_have_program(&paths, &plugin.id, &name))
        .then_some((paths, name, args))
}
