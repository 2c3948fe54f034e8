mod call;
mod list;

pub use call::result_of;
use openclaw_manifest::Paths;

use crate::Outcome;

#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  openclaw tools list")]
pub enum Command {
    /// List the tools on offer
    List(list::Args),
    /// Call a tool and print its result
    Call(call::Args),
}

impl Command {
    pub async fn run(self, paths: &Paths) -> Outcome {
        match self {
            Self::List(args) => args.run(paths).await,
            Self::Call(args) => args.run(paths).await,
        }
    }
}
