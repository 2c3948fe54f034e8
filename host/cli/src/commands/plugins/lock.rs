use std::path::PathBuf;

use openclaw_manifest::Paths;

use super::terminal::Terminal;
use crate::Outcome;

pub const USUAL_FILE: &str = "openclaw.lock";

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw plugin lock deploy/openclaw.lock")]
pub struct Args {
    /// Where to write it
    #[arg(default_value = USUAL_FILE)]
    file: PathBuf,
}

impl Args {
    pub fn run(self, paths: &Paths) -> Outcome {
        let terminal = Terminal::new(paths);
        terminal.done("Locked", terminal.packages().lock(&self.file)?, "plugin");
        Ok(())
    }
}
