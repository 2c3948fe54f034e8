use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Cli, Outcome, output};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  openclaw completions bash > ~/.local/share/bash-completion/completions/openclaw"
)]
pub struct Args {
    shell: Shell,
}

impl Args {
    pub fn run(self) -> Outcome {
        let is_alias = std::env::args_os().next().is_some_and(|name| name == "openclaw-host");
        let mut script = Vec::new();
        // With a hyphen in the program's name, the script for bash knows no subcommand's words.
        let name = if is_alias { "openclawhost" } else { "openclaw" };
        clap_complete::generate(self.shell, &mut Cli::command(), name, &mut script);
        output::verbatim(&String::from_utf8_lossy(&script).replace("openclawhost", "openclaw-host"));
        Ok(())
    }
}
