use openclaw_manifest::{Paths, Permissions};
use openclaw_packages::Grants;

use super::terminal::Terminal;
use crate::Outcome;
use crate::output::{self, Format};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw plugin grant notes network read=~/notes")]
pub struct Args {
    id: String,
    /// network, listen, read=PATH, write=PATH, env=NAME, shared-memory, models, workspace[=read],
    /// service=NAME or tool=GLOB; none shows the grants
    #[arg(value_name = "PERMISSION")]
    words: Vec<String>,
    /// Take the permissions away instead
    #[arg(long, requires = "words")]
    revoke: bool,
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let terminal = Terminal::new(paths);
        let (packages, permissions) = (terminal.packages(), Permissions::from_words(&self.words)?);
        let id = &packages.id_of(&self.id)?;
        if !permissions.is_empty() {
            packages.grant(id, &permissions, self.revoke).await?;
            terminal.done(
                if self.revoke { "Revoked" } else { "Granted" },
                permissions.words().len(),
                "permission",
            );
        }
        if permissions.is_empty() || self.format.json {
            self.format.show(&packages.grants(id)?, |grants| describe(id, grants));
        }
        Ok(())
    }
}

fn describe(id: &str, Grants { sandboxed, granted, withheld }: &Grants) {
    if !sandboxed {
        output::line(format_args!("{id} may do anything that you can: the sandbox is off"));
    } else if granted.is_empty() {
        output::line(format_args!("{id} has no permissions"));
    } else {
        output::line(format_args!("{id} may:"));
        granted.lines().iter().for_each(|line| output::line(format_args!("  - {line}")));
    }
    if !withheld.is_empty() {
        let words = withheld.words().join(" ");
        output::line(format_args!("It asks for more, which this gives: openclaw plugin grant {id} {words}"));
    }
}
