//! Running a registry. Using one is under `plugin`.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use openclaw_manifest::{Context, Paths};
use openclaw_registry::Registry;
use tokio::net::TcpListener;

use crate::{Outcome, daemon, logging, output};

#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  openclaw registry serve")]
pub enum Command {
    /// Run a registry in the foreground
    #[command(after_help = "Example:\n  openclaw registry serve --data /srv/registry")]
    Serve {
        /// 0 picks a free port
        #[arg(long, default_value_t = 18901)]
        port: u16,
        /// The IP address to listen on; 0.0.0.0 is every one
        #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1", value_parser = super::serve::address)]
        bind: IpAddr,
        /// Take no new accounts
        #[arg(long)]
        closed: bool,
        #[command(flatten)]
        data: Data,
    },
    /// Make an account an admin; run it where the registry's data is
    #[command(after_help = "Example:\n  openclaw registry admin release-team --data /srv/registry")]
    Admin {
        account: String,
        /// Make it an ordinary account again
        #[arg(long)]
        revoke: bool,
        #[command(flatten)]
        data: Data,
    },
}

#[derive(clap::Args)]
pub struct Data {
    /// The folder of its database and archives [default: host/registry in the state folder]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
}

impl Data {
    fn folder(self, paths: &Paths) -> PathBuf {
        self.data.unwrap_or_else(|| paths.host().join("registry"))
    }
}

impl Command {
    pub async fn run(self, paths: &Paths) -> Outcome {
        match self {
            Self::Serve { port, bind, closed, data } => {
                logging::start();
                let (folder, address, stop) =
                    (data.folder(paths), SocketAddr::new(bind, port), daemon::on_signals()?);
                let registry = Registry::open(&folder, closed).await?;
                let listener =
                    TcpListener::bind(address).await.context(format_args!("cannot listen on {address}"))?;
                let url = format!("http://{}", listener.local_addr().context(address)?);
                output::announce(format_args!("Serving the registry in {} at {url}", folder.display()));
                if !registry.has_admin().await? {
                    output::announce(
                        "It has no admin. The first account becomes one if it is made from this machine:",
                    );
                    output::announce(format_args!("  openclaw plugin registry login {url}"));
                }
                registry.serve(listener, stop.cancelled_owned()).await?;
            }
            Self::Admin { account, revoke, data } => {
                Registry::open(&data.folder(paths), true).await?.set_admin(&account, !revoke).await?;
                output::note(format_args!(
                    "{account} is {} an admin",
                    if revoke { "no longer" } else { "now" }
                ));
            }
        }
        Ok(())
    }
}
