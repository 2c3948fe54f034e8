use openclaw_gateway::control::{Connection, ControlClient, Tenure};
use openclaw_manifest::Paths;

use crate::daemon::Daemon;
use crate::session::{Answer, lock_starting};
use crate::{Outcome, output};

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let starting = lock_starting(paths)?;
        if let Some(running) = Connection::open(paths).await? {
            // Taking over with a config that cannot be read would leave its clients with no host.
            running.problem.clone().map_or(Ok(()), Err)?;
            running.into_client().make_way().await.answer()?;
        }
        let daemon = Daemon::start(paths, Tenure::Serve).await?;
        drop(starting);
        daemon.host.start_all(None);
        output::note(format_args!("Serving the plugins of {}", paths.state.display()));
        daemon.run().await;
        Ok(())
    }
}
