mod clients;
mod emit;
mod events;
mod list;
mod run;
mod switch;

use openclaw_manifest::{Paths, Problem, nearest};
pub use run::DENY;

use crate::Outcome;

#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  openclaw hooks list")]
pub enum Command {
    /// List every hook, in running order
    List(list::Args),
    /// Show one hook, and how often it has fired
    Info(list::InfoArgs),
    /// Turn a file hook on
    #[command(after_help = "Example:\n  openclaw hooks enable session-memory")]
    Enable(switch::Args),
    /// Turn a file hook off
    #[command(after_help = "Example:\n  openclaw hooks disable session-memory")]
    Disable(switch::Args),
    /// Fire an event and print what its handlers made of it
    Emit(emit::Args),
    /// List the events that a hook can ask for
    Events(events::Args),
    /// Answer one hook call of Claude Code or Cursor, on stdin and stdout
    Run(run::Args),
}

impl Command {
    pub async fn run(self, paths: &Paths) -> Outcome {
        match self {
            Self::List(args) => args.run(paths).await,
            Self::Info(args) => args.run(paths).await,
            Self::Enable(args) => args.run(paths, true).await,
            Self::Disable(args) => args.run(paths, false).await,
            Self::Emit(args) => args.run(paths).await,
            Self::Events(args) => args.run(),
            Self::Run(args) => args.run(paths).await,
        }
    }
}

fn no_such_hook<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Problem {
    Problem::new(format!("there is no hook `{name}`")).with_hint(match nearest(name, known) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "`openclaw hooks list` shows what there is".to_owned(),
    })
}

/// A unit variant as JSON spells it.
fn word(variant: impl serde::Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}
