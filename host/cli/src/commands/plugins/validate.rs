use std::path::PathBuf;

use openclaw_packages::validate;

use crate::output::{self, Format};
use crate::{Failure, Outcome};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw plugin validate dist/my-plugin-1.0.0.tar.gz")]
pub struct Args {
    /// A plugin's folder, or an archive of one
    #[arg(default_value = ".")]
    path: PathBuf,
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub fn run(self) -> Outcome {
        let report = validate(&self.path);
        self.format.show(&report, |report| {
            report.warnings.iter().for_each(output::warning);
            report.errors.iter().for_each(output::error);
            if let Some(spec) = report.spec.as_ref().filter(|_| report.valid) {
                output::line(format_args!("{} {} is valid", spec.id, spec.version));
            }
        });
        if report.valid { Ok(()) } else { Err(Failure::Reported) }
    }
}
