//! `reload` and `restart`.

use std::time::Instant;

use openclaw_gateway::control::ControlClient;
use openclaw_manifest::Paths;

use crate::session::{self, Answer};
use crate::{Outcome, output};

#[derive(clap::Args)]
pub struct Args {
    id: String,
}

impl Args {
    pub async fn reload(self, paths: &Paths) -> Outcome {
        let since = Instant::now();
        session::client(paths).await?.reload(self.id.clone()).await.answer()?;
        output::note(format_args!("Reloaded {} in {:.0?}", self.id, since.elapsed()));
        Ok(())
    }

    pub async fn restart(self, paths: &Paths) -> Outcome {
        let since = Instant::now();
        session::client(paths).await?.restart(self.id.clone()).await.answer()?;
        output::note(format_args!("Restarted {} in {:.0?}", self.id, since.elapsed()));
        Ok(())
    }
}
