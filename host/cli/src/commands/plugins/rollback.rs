use openclaw_manifest::Paths;

use super::terminal::Terminal;
use crate::{Outcome, output};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw plugin rollback notes")]
pub struct Args {
    id: String,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let terminal = Terminal::new(paths);
        let now = terminal.packages().rollback(&self.id).await?;
        terminal.done("Rolled back", 1, "plugin");
        let left = now.previous.map(|left| left.version).unwrap_or_default();
        output::note(format_args!(" ~ {} {left} -> {}", self.id, now.version));
        Ok(())
    }
}
