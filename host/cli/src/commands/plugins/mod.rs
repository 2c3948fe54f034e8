mod inspect;
mod list;
mod logs;
mod renew;

pub use list::describe_trouble;
use openclaw_manifest::Paths;

use crate::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the plugins with their tools and hooks
    List(list::Args),
    /// Show one plugin's config, permissions and registrations
    #[command(visible_alias = "info")]
    Inspect(inspect::Args),
    /// Print a plugin's log
    Logs(logs::Args),
    /// Move a plugin to the code now on disk without failing a call
    Reload(renew::Args),
    /// End a plugin's process and start another
    Restart(renew::Args),
}

impl Command {
    pub async fn run(self, paths: &Paths) -> Outcome {
        match self {
            Self::List(args) => args.run(paths).await,
            Self::Inspect(args) => args.run(paths).await,
            Self::Logs(args) => args.run(paths).await,
            Self::Reload(args) => args.reload(paths).await,
            Self::Restart(args) => args.restart(paths).await,
        }
    }
}
