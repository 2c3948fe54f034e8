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
    allow: Option<Patterns>,
    /// `allow` without a bare `*`.
    named: Patterns,
    deny: Patterns,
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
    pub fn asks_for(&self, caller: &Caller, names: Names<'_>) -> bool {
        let mut policies = std::iter::once(&self.global).chain(self.agents.get(caller.agent()));
        policies.any(|policy| policy.named.match_any(names))
    }

    /// The config key that keeps the caller from the tool, if any. `allow` is matched against the names
    /// that call it; `deny` also against `shadowed`, its plain name where another plugin holds that.
    pub fn objection(&self, caller: &Caller, names: Names<'_>, shadowed: &str) -> Option<String> {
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
        let allow = policy.allow.as_deref().map(Patterns::compile).transpose()?;
        Ok(Self { allow, named: Patterns::compile(&named)?, deny: Patterns::compile(&policy.deny)? })
    }

    fn objection(&self, names: Names<'_>, shadowed: &str) -> Option<&'static str> {
        if self.deny.match_any(names) || self.deny.all.is_match(shadowed) {
            return Some("tools.deny");
        }
        (!self.allow.as_ref().is_none_or(|allow| allow.match_any(names))).then_some("tools.allow")
    }
}

/// What a tool answers to.
#[derive(Clone, Copy)]
pub(crate) struct Names<'a> {
    pub offered: &'a str,
    /// `<plugin>__<tool>`.
    pub qualified: &'a str,
    /// The plugin's id, for a tool that is optional.
    pub optional_in: Option<&'a str>,
}

#[derive(Default)]
pub(crate) struct Patterns {
    all: GlobSet,
    /// Only those with `__` see a qualified name, or `fs_*` would take in all of a plugin called `fs`.
    qualified: GlobSet,
}

impl Patterns {
    pub fn compile<'a>(patterns: impl IntoIterator<Item = &'a String> + Copy) -> Result<Self, Problem> {
        let qualified = patterns.into_iter().filter(|pattern| pattern.contains("__"));
        Ok(Self { all: globs(patterns)?, qualified: globs(qualified)? })
    }

    pub fn match_any(&self, names: Names<'_>) -> bool {
        !self.all.is_empty()
            && (self.all.is_match(names.offered)
                || self.qualified.is_match(names.qualified)
                || names.optional_in.is_some_and(|plugin| self.all.is_match(plugin)))
    }
}

/// Patterns are spelled the way that names are offered, so `apply-patch` matches `apply_patch`.
fn globs<'a>(patterns: impl IntoIterator<Item = &'a String>) -> Result<GlobSet, Problem> {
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
