//! The one catalogue of events: their spellings, merge rules, deadlines and failure rules.

mod table;

use std::time::Duration;

use serde::Serialize;
pub use table::EVENTS;

/// The event behind `webhook.<name>`.
pub const WEBHOOK: &str = "webhook";
pub const BEFORE_TOOL_CALL: &str = "before_tool_call";
pub const AFTER_TOOL_CALL: &str = "after_tool_call";
/// The last event of a run, after which what handlers kept for that run is dropped.
pub const AGENT_END: &str = "agent_end";

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    /// The name that handlers are called with, whichever spelling they used.
    pub name: &'static str,
    pub mode: Mode,
    /// A handler that is down or late denies.
    pub guard: bool,
    pub timeout_ms: u64,
    /// Its other names, which share its mode.
    pub spellings: &'static [&'static str],
    /// Other names with a mode of their own.
    pub variants: &'static [(&'static str, Mode)],
    /// How each field of a result is merged. For one not listed, the last value wins.
    pub merge: &'static [(&'static str, Merge)],
    pub stop: Option<Stop>,
    /// Fields of a payload or result, each with a JSON pointer to where another dialect puts it.
    pub aliases: &'static [(&'static str, &'static str)],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// All at once, off the caller's path; results are dropped.
    Void,
    /// One after another; results are merged.
    Modifying,
    /// One after another, until one has handled it.
    Claiming,
    /// Modifying, on a path that cannot wait long.
    Sync,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Merge {
    First,
    Last,
    /// Texts, with a blank line between them.
    Join,
    /// Lists, end to end.
    Append,
    /// Lists: what all of them hold.
    Intersect,
    /// Of these words, the earliest in this list.
    Rank(&'static [&'static str]),
    /// Replaces the payload's field of that name, so that the next handler sees the new value.
    Rewrite,
    /// A rewrite of an object, key by key; `null` removes a key.
    Overlay,
}

/// The result that ends a chain for good.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stop {
    pub field: &'static str,
    /// As JSON: what the merged result then holds in `field`.
    pub value: &'static str,
    /// As JSON: the one value, apart from `null`, that lets the chain go on. A malformed verdict stops it.
    pub unless: &'static str,
    pub reason_field: &'static str,
}

/// One event, as a handler asked for it.
#[derive(Clone, Copy, Debug)]
pub struct Subscription {
    pub event: &'static Event,
    /// For a family such as `command`, the member's name, such as `command:new`.
    pub spelling: &'static str,
    pub mode: Mode,
}

impl Event {
    pub fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_ms)
    }

    pub fn merge_rule(&self, field: &str) -> Merge {
        self.merge.iter().find(|(name, _)| *name == field).map_or(Merge::Last, |(_, rule)| *rule)
    }
}

/// Every name of every event.
pub fn subscriptions() -> impl Iterator<Item = Subscription> {
    EVENTS.iter().flat_map(|event| {
        let plain =
            [event.name].into_iter().chain(event.spellings.iter().copied()).map(|name| (name, event.mode));
        plain.chain(event.variants.iter().copied()).map(move |(spelling, mode)| Subscription {
            event,
            spelling,
            mode,
        })
    })
}

/// The one event that `name` spells.
pub fn find(name: &str) -> Option<Subscription> {
    let name = if name.starts_with("webhook.") { WEBHOOK } else { name };
    subscriptions().find(|known| known.spelling == name)
}

/// What a handler of `name` hears: one event, a family such as `command`, or nothing at all.
pub fn resolve(name: &str) -> Vec<Subscription> {
    let in_family =
        |known: &Subscription| known.spelling.strip_prefix(name).is_some_and(|rest| rest.starts_with(':'));
    find(name).map_or_else(|| subscriptions().filter(in_family).collect(), |one| vec![one])
}

/// The name in `webhook.<name>`. `webhook` and `webhook.*` have none, and hear every webhook.
pub fn webhook_name(event: &str) -> Option<&str> {
    event.strip_prefix("webhook.").filter(|name| *name != "*")
}
