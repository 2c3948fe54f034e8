use std::path::PathBuf;
use std::time::Instant;

use openclaw_manifest::{Context, Paths, Problem};
use openclaw_packages::registry::{Registry, Status};
use openclaw_packages::{pack, validate};

use crate::Outcome;
use crate::output::{self, note};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw plugin publish . --changelog 'Adds Korean'")]
pub struct Args {
    /// A plugin's folder, which is packed first, or an archive
    #[arg(default_value = ".")]
    path: PathBuf,
    /// What has changed, for reviewers and users
    #[arg(long, value_name = "TEXT")]
    changelog: Option<String>,
    /// Pack and check it, and upload nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let since = Instant::now();
        let archive = self.archive()?;
        if self.dry_run {
            note("It is ready to publish; nothing was uploaded");
            return Ok(());
        }
        let registry = Registry::configured(paths)?;
        let release = registry.publish(archive, &self.changelog.unwrap_or_default()).await?;
        let (name, version) = (&release.package.name, &release.package.version);
        note(format_args!("Published {name} {version} to {} in {:.2?}", registry.url(), since.elapsed()));
        if release.status == Status::Pending {
            note("It is listed once an admin has run:");
            note(format_args!("  openclaw plugin registry approve {name}@{version}"));
        }
        Ok(())
    }

    fn archive(&self) -> Result<Vec<u8>, Problem> {
        if self.path.is_dir() {
            let packed = pack(&self.path)?;
            super::pack::describe(&packed);
            return Ok(packed.archive);
        }
        let report = validate(&self.path);
        report.warnings.iter().for_each(output::warning);
        report.into_result()?;
        std::fs::read(&self.path).context(self.path.display())
    }
}
