use std::path::Path;
use std::time::Duration;

use openclaw_manifest::{Paths, Permissions, Problem};
use openclaw_packages::{InstallOptions, Packages, Report};

use super::terminal::Terminal;
use crate::output::{self, note};
use crate::{Failure, Outcome};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  openclaw plugin install ./my-plugin\n  openclaw plugin install npm:@scope/plugin --yes"
)]
pub struct Args {
    /// A folder, an archive or its URL, npm:NAME, pypi:NAME, a git URL with #REF:SUBFOLDER, a name in
    /// the registry, or a JSON file of MCP servers
    source: String,
    /// Agree to the permissions and hooks without being asked
    #[arg(short, long)]
    yes: bool,
    /// Run the plugin from where it is instead of copying it
    #[arg(short, long)]
    link: bool,
    /// Replace a plugin of the same id from another source, or install the same content again
    #[arg(long)]
    force: bool,
    /// Hand it the data, config, secrets and grants that its id had under another source
    #[arg(long)]
    inherit: bool,
    /// Install only these of the source's plugins
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    only: Vec<String>,
    #[command(flatten)]
    patience: Patience,
}

#[derive(clap::Args)]
pub struct Patience {
    /// How long each download or build may take, such as 90s or 10m [default: 30m]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
}

fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text))
}

impl Patience {
    pub fn packages<'a>(&self, terminal: &'a Terminal<'_>) -> Packages<'a> {
        let packages = terminal.packages();
        let deadline = self.timeout.unwrap_or(packages.runtimes.deadline());
        Packages { runtimes: packages.runtimes.with_deadline(deadline), ..packages }
    }
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let terminal = Terminal::new(paths).agreeing(self.yes);
        let packages = self.patience.packages(&terminal);
        let options = InstallOptions {
            link: self.link,
            force: self.force,
            inherit: self.inherit,
            ..InstallOptions::default()
        };
        let file = Path::new(&self.source);
        if file.is_file() && file.extension().is_some_and(|it| it == "json" || it == "jsonc") {
            let grants = Permissions { network: true, ..Permissions::default() };
            let options = InstallOptions { link: false, ..options };
            return super::add::import(&terminal, file, &self.only, &grants, options).await;
        }
        let mut tally = Tally::default();
        for plugin in packages.fetch(&self.source, &self.only).await? {
            tally.add(async { packages.install(&plugin?, options).await }.await);
        }
        tally.finish(&terminal, "Installed")
    }
}

/// The outcomes for several plugins, of which one's failure does not stop the next.
#[derive(Default)]
pub struct Tally {
    reports: Vec<Report>,
    failed: bool,
}

impl Tally {
    pub fn add(&mut self, outcome: Result<Report, Problem>) {
        self.failed |= outcome.is_err();
        self.reports.extend(outcome.inspect_err(output::error));
    }

    pub fn finish(self, terminal: &Terminal<'_>, verb: &str) -> Outcome {
        match self.reports.iter().filter(|report| report.changed).count() {
            0 if self.failed => {}
            0 => terminal.done("Checked", self.reports.len(), "plugin"),
            changed => terminal.done(verb, changed, "plugin"),
        }
        for Report { id, version, updated, changed, .. } in &self.reports {
            match updated {
                _ if !changed => note(format_args!(" = {id} {version} is up to date")),
                Some(old) if old == version => note(format_args!(" ~ {id} {version}, installed again")),
                Some(old) => note(format_args!(" ~ {id} {old} -> {version}")),
                None => note(format_args!(" + {id} {version}")),
            }
        }
        self.reports.iter().for_each(say_what_to_set);
        if self.failed { Err(Failure::Reported) } else { Ok(()) }
    }
}

pub fn say_what_to_set(Report { id, needs, unset, .. }: &Report) {
    needs.iter().for_each(output::warning);
    if !unset.is_empty() {
        note(format_args!("{id} reads environment variables that it has not been given. To give one:"));
    }
    for name in unset {
        note(format_args!("  openclaw plugin config {id} --secret {name}"));
        note(format_args!("    or, from the host's environment: openclaw plugin grant {id} env={name}"));
    }
}
