use std::process::{Command, Stdio};
use std::time::Duration;

use jsonrpsee::core::client::Client;
use openclaw_gateway::console::ConsoleApiClient;
use openclaw_gateway::control::{Connection, ControlClient, HostStatus};
use openclaw_manifest::{Paths, Problem};

use crate::session::Answer;
use crate::{Outcome, output};

const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

const RETRY: Duration = Duration::from_millis(100);
const TRIES: usize = 50;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw serve &\n  openclaw console")]
pub struct Args {
    /// Only print the address, which signs in once, within a minute
    #[arg(long)]
    no_open: bool,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let (host, served) = wait_for_serve(paths).await?;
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

/// The host and its address. `serve` may have been put in the background just now.
async fn wait_for_serve(paths: &Paths) -> Result<(Client, String), Problem> {
    for tried in 0..TRIES {
        // A host that `serve` is taking over from may leave at any point.
        if let Some(host) = Connection::open(paths).await?.map(Connection::into_client)
            && let Ok(HostStatus { url: Some(url), .. }) = host.status().await
        {
            return Ok((host, url));
        }
        if tried == 1 {
            output::note("Waiting for `openclaw serve`");
        }
        tokio::time::sleep(RETRY).await;
    }
    Err(Problem::new("the console is not being served").with_hint("start `openclaw serve` first"))
}
