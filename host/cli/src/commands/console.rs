use std::process::{Command, Stdio};

use openclaw_gateway::console::ConsoleApiClient;
use openclaw_gateway::control::ControlClient;
use openclaw_manifest::{Paths, Problem};

use crate::session::{self, Answer};
use crate::{Outcome, output};

const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw serve &\n  openclaw console")]
pub struct Args {
    /// Only print the address, which signs in once, within a minute
    #[arg(long)]
    no_open: bool,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let not_served =
            || Problem::new("the console is not being served").with_hint("start `openclaw serve` first");
        let host = session::connect_if_running(paths).await?.ok_or_else(not_served)?.into_client();
        let served = host.status().await.answer()?.url.ok_or_else(not_served)?;
        let local = served.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:");
        let url = format!("{local}/#ticket={}", host.ticket().await.answer()?);
        output::line(&url);
        let browser = std::env::var_os("BROWSER").unwrap_or_else(|| OPENER.into());
        let mut open = Command::new(browser);
        if !self.no_open && open.arg(&url).stdout(Stdio::null()).stderr(Stdio::null()).spawn().is_err() {
            output::note("No browser could be started. Open that address within a minute.");
        }
        Ok(())
    }
}
