//! Webhooks, as `docs/webhooks.md` describes them: `intake` stores them in `queue`, and `courier` delivers.

mod agent_run;
mod api;
mod courier;
mod intake;
mod queue;

pub use api::WebhooksApiClient;
pub(crate) use api::WebhooksApiServer;
use openclaw_agent::Agents;
use openclaw_core::Host;
pub use queue::{Delivery, State};

use self::queue::Queue;

/// A cheap handle.
#[derive(Clone)]
pub(crate) struct Webhooks {
    host: Host,
    agents: Agents,
    queue: Queue,
}

impl Webhooks {
    pub fn new(host: Host, agents: Agents) -> Self {
        Self { queue: Queue::at(host.paths().host().join("webhooks.sqlite")), host, agents }
    }
}
