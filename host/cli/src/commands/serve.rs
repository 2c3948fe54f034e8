use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use openclaw_gateway::control::{Connection, ControlClient, Tenure};
use openclaw_gateway::http::{Listener, Token};
use openclaw_manifest::Paths;

use crate::daemon::Daemon;
use crate::session::{Answer, lock_starting};
use crate::{Outcome, output};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw serve --port 8080")]
pub struct Args {
    /// The port for HTTP; 0 picks a free one
    #[arg(long, default_value_t = 18900)]
    port: u16,
    /// The IP address to listen on; 0.0.0.0 is every one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1", value_parser = address)]
    bind: IpAddr,
}

pub fn address(text: &str) -> Result<IpAddr, &'static str> {
    match text {
        "localhost" | "loopback" => Ok(Ipv4Addr::LOCALHOST.into()),
        _ => text.trim_matches(['[', ']']).parse().or(Err("give an IP address, and the port with --port")),
    }
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let starting = lock_starting(paths)?;
        // Whatever can fail comes before taking over, which would leave a host's clients with none.
        let token = Token::load(paths)?;
        let listener = Listener::bind(SocketAddr::new(self.bind, self.port));
        if let Some(running) = Connection::open(paths).await? {
            running.problem.clone().map_or(Ok(()), Err)?;
            let running = running.into_client();
            // Another `serve` refuses, and that says more than its port being taken.
            if listener.is_ok() || running.status().await.answer()?.tenure == Tenure::Serve {
                running.make_way().await.answer()?;
            }
        }
        let listener = listener?;
        let daemon = Daemon::start(paths, Tenure::Serve).await?;
        drop(starting);
        daemon.host.start_all(Some(listener.address.port()));
        output::announce(format_args!(
            "Serving the plugins of {} at {}",
            paths.state.display(),
            listener.url()
        ));
        output::announce(format_args!("The bearer token is in {}", token.source));
        if !self.bind.is_loopback() {
            output::announce(
                "Other machines can connect, and HTTP is not encrypted: put a TLS proxy in front.",
            );
        }
        let http = listener.serve(&daemon.control, token);
        daemon.run_beside(http).await;
        Ok(())
    }
}
