//! `enable` and `disable`.

use openclaw_manifest::Paths;

use super::terminal::Terminal;
use crate::Outcome;

#[derive(clap::Args)]
pub struct Args {
    id: String,
}

impl Args {
    pub async fn run(self, paths: &Paths, enabled: bool) -> Outcome {
        let terminal = Terminal::new(paths);
        terminal.packages().set_enabled(&self.id, enabled).await?;
        terminal.done(if enabled { "Enabled" } else { "Disabled" }, 1, "plugin");
        Ok(())
    }
}
