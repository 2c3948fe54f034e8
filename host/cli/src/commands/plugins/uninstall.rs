use openclaw_manifest::{Paths, Problem};

use super::terminal::Terminal;
use crate::{Outcome, output};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw plugin uninstall notes --purge")]
pub struct Args {
    id: String,
    /// Also delete its data, config, secrets and logs
    #[arg(long)]
    purge: bool,
    /// Accepted as it is by `install`; nothing is asked
    #[arg(short, long, hide = true)]
    yes: bool,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let (terminal, id) = (Terminal::new(paths), &self.id);
        let removal = terminal.packages().uninstall(id, self.purge).await?;
        terminal.done("Uninstalled", 1, "plugin");
        output::note(format_args!(" - {id}"));
        if let Some(data) = removal.data {
            let data = data.display();
            output::note(format_args!(
                "Kept its data in {data}; `openclaw plugin uninstall {id} --purge` deletes it"
            ));
        }
        if let Some(folder) = removal.remains {
            let message = format!("{id} is still found in {}, which is left alone", folder.display());
            let hint = "it is disabled unless openclaw.yaml enables it; take it out of plugins.load.paths, or move it";
            output::warning(&Problem::new(message).with_hint(hint));
        }
        Ok(())
    }
}
