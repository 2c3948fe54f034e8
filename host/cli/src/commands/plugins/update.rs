use openclaw_manifest::{Installed, Paths};

use super::install::{Patience, Tally};
use super::terminal::Terminal;
use crate::Outcome;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw plugin update --all")]
pub struct Args {
    #[arg(value_name = "ID", required_unless_present = "all")]
    ids: Vec<String>,
    /// Update every installed plugin
    #[arg(long, conflicts_with = "ids")]
    all: bool,
    /// Agree to new permissions and hooks without being asked
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    patience: Patience,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let terminal = Terminal::new(paths).agreeing(self.yes);
        let ids = if self.all { Installed::read(paths)?.plugins.into_keys().collect() } else { self.ids };
        let mut tally = Tally::default();
        for id in ids {
            tally.add(self.patience.packages(&terminal).update(&id).await);
        }
        tally.finish(&terminal, "Updated")
    }
}
