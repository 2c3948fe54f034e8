//! On whose behalf something is done.

use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Caller {
    /// Its `tools.allow` and `tools.deny` apply on top of the global ones.
    pub agent: Option<Arc<str>>,
}

impl Caller {
    pub fn for_agent(agent: Option<&str>) -> Self {
        Self { agent: agent.map(Into::into) }
    }
}
