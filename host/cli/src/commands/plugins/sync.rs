use std::path::PathBuf;

use openclaw_manifest::{Installed, Paths};
use openclaw_packages::LockFile;

use super::install::{Patience, Tally};
use super::terminal::Terminal;
use crate::Outcome;
use crate::output::note;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw plugin sync deploy/openclaw.lock --yes")]
pub struct Args {
    /// What `plugin lock` wrote
    #[arg(default_value = super::lock::USUAL_FILE)]
    file: PathBuf,
    /// Agree to the permissions, hooks and grants without being asked
    #[arg(short, long)]
    yes: bool,
    /// Install each plugin again, even in place of one from another source
    #[arg(long)]
    force: bool,
    /// Uninstall the plugins that the file does not name, keeping their data
    #[arg(long)]
    prune: bool,
    #[command(flatten)]
    patience: Patience,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let terminal = Terminal::new(paths).agreeing(self.yes);
        let (packages, lock) = (self.patience.packages(&terminal), LockFile::read(&self.file)?);
        let mut tally = Tally::default();
        for plugin in &lock.plugins {
            tally.add(packages.sync(plugin, self.force).await);
        }
        tally.finish(&terminal, "Installed")?;
        for id in Installed::read(paths)?.plugins.into_keys() {
            if self.prune && lock.plugins.iter().all(|plugin| plugin.id != id) {
                packages.uninstall(&id, false).await?;
                note(format_args!(" - {id}"));
            }
        }
        Ok(())
    }
}
