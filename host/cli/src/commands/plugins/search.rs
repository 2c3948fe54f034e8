use openclaw_manifest::Paths;
use openclaw_packages::registry::{Registry, Release};

use crate::Outcome;
use crate::output::{self, Format};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw plugin search translate")]
pub struct Args {
    /// Each must be in the plugin's name, description or tools; with none, everything is listed
    words: Vec<String>,
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let registry = Registry::configured(paths)?;
        self.format.show(&registry.search(&self.words.join(" ")).await?, |found| {
            if found.is_empty() {
                output::note(format_args!("Nothing at {} matches.", registry.url()));
            }
            let row = |Release { package, .. }: &Release| {
                vec![package.name.clone(), package.version.clone(), package.description.clone()]
            };
            output::table(&found.iter().map(row).collect::<Vec<_>>());
        });
        Ok(())
    }
}
