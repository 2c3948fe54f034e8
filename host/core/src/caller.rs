//! On whose behalf something is done.

use std::sync::{Arc, Weak};

use openclaw_manifest::{Permissions, Plan};
use openclaw_protocol::{ErrorKind, RpcError};
use openclaw_supervisor::CallContext;
use parking_lot::Mutex;

use crate::hooks::Handler;
use crate::plugin::Plugin;
use crate::policy::Patterns;
use crate::{Approver, DEFAULT_AGENT, OfferedTool, Step, Workspace};

const DEEPEST: u8 = 8;

#[derive(Clone, Default)]
pub struct Caller {
    /// Its `tools.allow` and `tools.deny` apply on top of the global ones.
    pub agent: Option<Arc<str>>,
    pub session: Option<Arc<str>>,
    /// The run of an agent that this is part of.
    pub run: Option<Arc<str>>,
    /// From [`crate::Host::enter`]. `None` is the default workspace.
    pub workspace: Option<Workspace>,
    /// Collects what each hook handler did.
    pub trace: Option<Trace>,
    /// Whom to ask when a guard wants approval. With nobody, the call is blocked.
    pub approver: Option<Arc<dyn Approver>>,
    /// The plugin and id of each hook handler to leave out, since it has had the event already.
    pub spared: Vec<(String, String)>,
    /// The hook handlers that are waiting for this, which it must not enter again.
    within: Vec<Arc<Handler>>,
    /// The plugins whose requests are waiting for this.
    pub(crate) askers: Vec<Weak<Plugin>>,
    /// The plan of the plugin that asks for this very call, whose `tools` permission limits it.
    pub(crate) granted: Option<Arc<Plan>>,
    /// How many plugins' calls are waiting for this.
    depth: u8,
}

impl Caller {
    pub fn for_agent(agent: Option<&str>) -> Self {
        Self { agent: agent.map(Into::into), ..Self::default() }
    }

    pub fn agent(&self) -> &str {
        self.agent.as_deref().unwrap_or(DEFAULT_AGENT)
    }

    pub(crate) fn workspace_dir(&self) -> Option<&str> {
        self.workspace.as_ref()?.dir().to_str()
    }

    pub(crate) fn is_nested(&self) -> bool {
        self.depth > 0
    }

    pub(crate) fn reaches(&self, handler: &Handler) -> bool {
        let is_it =
            |(plugin, id): &(String, String)| *plugin == handler.plugin.id && *id == handler.definition.id;
        !self.within.iter().any(|waiting| waiting.is(handler)) && !self.spared.iter().any(is_it)
    }

    pub(crate) fn check_grant(&self, tool: &OfferedTool) -> Result<(), RpcError> {
        let Some(plan) = self.granted.as_ref().filter(|plan| plan.id() != tool.plugin()) else {
            return Ok(());
        };
        if Patterns::compile(&plan.permissions.tools).is_ok_and(|granted| granted.match_any(tool.names())) {
            return Ok(());
        }
        let needed = Permissions { tools: [tool.name().to_owned()].into(), ..Permissions::default() };
        plan.demand("tools", &needed).map_err(|problem| problem.into_error(ErrorKind::Denied))
    }

    /// The caller of a plugin's request, from the context of the call that it was serving, if any.
    pub(crate) fn of_request(asker: &Arc<Plugin>, parent: Option<CallContext>) -> Result<Self, RpcError> {
        let caller = parent.and_then(|parent| parent.downcast::<Self>().ok()).map(Arc::unwrap_or_clone);
        match caller.unwrap_or_default() {
            mut caller if caller.depth < DEEPEST => {
                caller.askers.push(Arc::downgrade(asker));
                Ok(caller)
            }
            _ => Err(RpcError::new(
                ErrorKind::Denied,
                format!("calls between plugins go at most {DEEPEST} deep"),
            )),
        }
    }

    /// The caller of whatever a plugin asks for while it serves this one.
    pub(crate) fn inner(&self, handler: Option<&Arc<Handler>>) -> CallContext {
        let within = self.within.iter().chain(handler).cloned().collect();
        Arc::new(Self { within, depth: self.depth + 1, granted: None, ..self.clone() })
    }
}

/// A cheap handle to a list of steps.
#[derive(Clone, Default)]
pub struct Trace(Arc<Mutex<Vec<Step>>>);

impl Trace {
    pub(crate) fn push(&self, step: Step) {
        self.0.lock().push(step);
    }

    /// Waits until this is the only handle left, so that no observer has a step still to add.
    pub async fn finished(&self) {
        while Arc::strong_count(&self.0) > 1 {
            tokio::time::sleep(std::time::Duration::from_millis(2)).await;
        }
    }

    /// The steps since the last time.
    pub fn take(&self) -> Vec<Step> {
        std::mem::take(&mut self.0.lock())
    }
}
