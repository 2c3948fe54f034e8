//! Proves a plugin in a throwaway process on scratch data.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use async_trait::async_trait;
use openclaw_manifest::{Context, Plan, Problem};
use openclaw_protocol::messages::{Activate, Registrations};
use openclaw_protocol::{ErrorKind, RpcError};

use crate::instance::{Instance, Trouble};
use crate::{Launcher, Owner, PluginLog, Services};

/// How far a trial goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    Load,
    Configure,
    Activate,
}

/// What the plugin registers, which is nothing at [`Depth::Load`]. The owner hears none of it. An
/// error of the kind [`ErrorKind::InvalidConfig`] means that the code loaded and refused its config.
pub async fn trial(
    plan: &Plan,
    depth: Depth,
    launcher: &dyn Launcher,
    owner: Arc<dyn Owner>,
    log: &PluginLog,
) -> Result<Registrations, RpcError> {
    let unavailable = |problem: Problem| problem.into_error(ErrorKind::Unavailable);
    let scratch = scratch_beside(plan).context("cannot make a scratch folder").map_err(unavailable)?;
    let (plan, owner) = (Arc::new(plan.on_trial(scratch.path())), Arc::new(Unheard(owner)));
    let instance = Instance::launch(plan.clone(), launcher, owner.clone(), log).await.map_err(unavailable)?;
    let outcome = async {
        instance.load().await?;
        if depth > Depth::Load {
            instance.configure().await?;
        }
        if depth == Depth::Activate {
            match instance.activate(&*owner.registry().await).await {
                Ok(()) => instance.deactivate().await,
                // A trial is kept from other plugins, and cannot be blamed for needing them.
                Err(Trouble::Refused { .. }) if instance.session.calls_others.load(Relaxed) => {}
                Err(trouble) => return Err(trouble),
            }
        }
        Ok(instance.session.announce().unwrap_or_default())
    };
    match outcome.await {
        Ok(registered) => {
            instance.unload(&RpcError::new(ErrorKind::Unavailable, "the trial is over")).await;
            Ok(registered)
        }
        Err(trouble) => {
            let bad_config = matches!(trouble, Trouble::Refused { bad_config: true, .. });
            let kind = if bad_config { ErrorKind::InvalidConfig } else { ErrorKind::Unavailable };
            Err(instance.bury(trouble).await.to_problem(plan.id()).into_error(kind))
        }
    }
}

/// Next to the real data, where no other plugin's grant reaches.
fn scratch_beside(plan: &Plan) -> std::io::Result<tempfile::TempDir> {
    let folder = plan.home.with_file_name(".trials");
    std::fs::create_dir_all(&folder)?;
    tempfile::tempdir_in(folder)
}

struct Unheard(Arc<dyn Owner>);

#[async_trait]
impl Owner for Unheard {
    async fn registry(&self) -> Arc<Activate> {
        self.0.registry().await
    }

    fn services(&self, plan: &Arc<Plan>, log: &PluginLog) -> Box<dyn Services> {
        self.0.services(plan, log)
    }
}
