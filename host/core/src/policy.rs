//! The operator's `tools.allow` and `tools.deny`.

use std::collections::BTreeMap;
use std::sync::Arc;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use openclaw_manifest::{Context, Problem, Settings, ToolPolicy};
use openclaw_protocol::{ErrorKind, RpcError};

use crate::{Caller, DEFAULT_AGENT};

#[derive(Default)]
pub(crate) struct Policies {
    pub settings: Arc<Settings>,
    global: Policy,
    agents: BTreeMap<String, Policy>,
}

#[derive(Default)]
struct Policy {
    allow: Option<GlobSet>,
    /// `allow` without a bare `*`.
    named: GlobSet,
    deny: GlobSet,
}

impl Policies {
    pub fn compile(settings: &Settings) -> Result<Self, Problem> {
        let agents =
            settings.agents.iter().map(|(name, agent)| Ok((name.clone(), Policy::compile(&agent.tools)?)));
        let agents = agents.collect::<Result<_, Problem>>()?;
        Ok(Self { settings: Arc::new(settings.clone()), global: Policy::compile(&settings.tools)?, agents })
    }

    /// A misspelt agent must not escape its own policy.
    pub fn check_agent(&self, caller: &Caller) -> Result<(), RpcError> {
        match caller.agent.as_deref() {
            Some(agent) if agent != DEFAULT_AGENT && !self.agents.contains_key(agent) => {
                let error = RpcError::new(ErrorKind::Denied, format!("there is no agent `{agent}`"));
                Err(error.with_hint("agents are listed under `agents` in openclaw.yaml"))
            }
            _ => Ok(()),
        }
    }

    /// Whether an `allow` list of the caller's singles out one of `names`, as an optional tool needs.
    pub fn asks_for(&self, caller: &Caller, names: [&str; 3]) -> bool {
        let mut policies = std::iter::once(&self.global).chain(self.agents.get(caller.agent()));
        policies.any(|policy| names.iter().any(|name| policy.named.is_match(name)))
    }

    /// The config key that keeps the caller from the tool, if any. `allow` is matched against the names
    /// that call it; `deny` also against `shadowed`, its plain name where another plugin holds that.
    pub fn objection(&self, caller: &Caller, names: [&str; 3], shadowed: &str) -> Option<String> {
        if let Some(key) = self.global.objection(names, shadowed) {
            return Some(key.to_owned());
        }
        let agent = caller.agent();
        Some(format!("agents.{agent}.{}", self.agents.get(agent)?.objection(names, shadowed)?))
    }
}

impl Policy {
    fn compile(policy: &ToolPolicy) -> Result<Self, Problem> {
        let named: Vec<_> = policy.allow.iter().flatten().filter(|it| it.trim() != "*").cloned().collect();
        let allow = policy.allow.as_deref().map(globs).transpose()?;
        Ok(Self { allow, named: globs(&named)?, deny: globs(&policy.deny)? })
    }

    fn objection(&self, names: [&str; 3], shadowed: &str) -> Option<&'static str> {
        let matches = |globs: &GlobSet| names.iter().any(|name| globs.is_match(name));
        if !self.deny.is_empty() && (matches(&self.deny) || self.deny.is_match(shadowed)) {
            return Some("tools.deny");
        }
        (!self.allow.as_ref().is_none_or(matches)).then_some("tools.allow")
    }
}

/// Patterns are spelled the way that names are offered, so `apply-patch` matches `apply_patch`.
pub(crate) fn globs<'a>(patterns: impl IntoIterator<Item = &'a String>) -> Result<GlobSet, Problem> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let mut in_class = false;
        let respell = |char: char| {
            in_class = (in_class || char == '[') && char != ']';
            if in_class || "*?]{},".contains(char) { char } else { crate::catalogue::name_char(char) }
        };
        let respelled: String = pattern.trim().chars().map(respell).collect();
        let glob = GlobBuilder::new(&respelled).case_insensitive(true).build();
        set.add(glob.context(format_args!("the tool pattern `{pattern}`"))?);
    }
    set.build().context("the tool patterns")
}
