//! Folds handlers' results into one, by the rules of the catalogue.

use std::sync::Arc;

use indexmap::IndexMap;
use openclaw_manifest::{entry_key, hook_name};
use openclaw_protocol::events::{Event, Merge, Stop};
use openclaw_protocol::{Json, RawValue, RpcError, to_json};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::chain::Handler;
use super::{Outcome, REQUIRE_APPROVAL};
use crate::plugin::Plugin;

/// An object whose values stay as text, so that numbers and order pass through unharmed.
pub type Fields = IndexMap<String, Json>;

pub(super) struct Merger {
    event: &'static Event,
    result: Fields,
    /// The payload, once a handler has changed it.
    rewritten: Option<Json>,
    /// Set when the chain is stopped.
    reason: Option<String>,
    /// The plugin that was asked last.
    pub last_asked: Option<Arc<Plugin>>,
    wants_approval: Option<Arc<Plugin>>,
}

impl Merger {
    pub fn new(event: &'static Event) -> Self {
        Self {
            event,
            result: Fields::new(),
            rewritten: None,
            reason: None,
            last_asked: None,
            wants_approval: None,
        }
    }

    pub fn payload<'a>(&'a self, original: &'a RawValue) -> &'a RawValue {
        self.rewritten.as_deref().unwrap_or(original)
    }

    pub fn is_stopped(&self) -> bool {
        self.reason.is_some()
    }

    /// Takes in a handler's answer, and says whether that changed the payload.
    pub fn take(&mut self, handler: &Handler, answer: Result<Fields, RpcError>, original: &RawValue) -> bool {
        let mut changed = false;
        for (field, value) in self.judge(handler, answer) {
            match self.event.merge_rule(&field) {
                rule @ (Merge::Rewrite | Merge::Overlay) => {
                    changed |= self.rewrite(field, value, rule, original)
                }
                _ => self.merge(field, value),
            }
        }
        changed
    }

    /// Takes in an answer that may stop the chain or ask for approval, and may change nothing.
    pub fn take_verdict(&mut self, handler: &Handler, answer: Result<Fields, RpcError>) {
        for (field, value) in self.judge(handler, answer) {
            if self.event.merge_rule(&field) == Merge::First {
                self.merge(field, value);
            }
        }
    }

    pub fn finish(self) -> (Option<Json>, Outcome) {
        let stopped = self.is_stopped();
        (
            self.rewritten,
            Outcome {
                result: self.result,
                stopped,
                reason: self.reason,
                wants_approval: self.wants_approval,
                observers: None,
            },
        )
    }

    /// Stops the chain if the answer calls for that, and returns the fields that are left to merge.
    fn judge(&mut self, handler: &Handler, answer: Result<Fields, RpcError>) -> Fields {
        self.last_asked = Some(handler.plugin.clone());
        let id = &handler.plugin.id;
        let mut fields = match (answer, self.event.stop) {
            (Ok(fields), _) => fields,
            (Err(error), Some(stop)) if handler.guards => {
                self.stop(stop, denial_by_failure(id, &error));
                return Fields::new();
            }
            (Err(_), _) => return Fields::new(),
        };
        fields.retain(|_, value| value.get() != "null");
        if let Some(stop) = self.event.stop
            && fields
                .get(stop.field)
                .is_some_and(|verdict| ![stop.unless, "0", r#""""#].contains(&verdict.get()))
        {
            let given = text(&fields, stop.reason_field).or_else(|| text(&fields, "reason"));
            self.stop(stop, given.unwrap_or_else(|| format!("stopped by `{id}`")));
            fields.retain(|field, _| field != stop.field && field != stop.reason_field);
        }
        fields
    }

    fn stop(&mut self, stop: Stop, reason: String) {
        self.result
            .insert(stop.field.to_owned(), RawValue::from_string(stop.value.to_owned()).expect("it is JSON"));
        self.result.insert(stop.reason_field.to_owned(), json(&reason));
        self.reason = Some(reason);
    }

    fn merge(&mut self, field: String, new: Json) {
        let Some(old) = self.result.get(&field) else {
            if field == REQUIRE_APPROVAL {
                self.wants_approval.clone_from(&self.last_asked);
            }
            self.result.insert(field, new);
            return;
        };
        let list = |json: &RawValue| parse::<Vec<Value>>(json).unwrap_or_default();
        let merged = match self.event.merge_rule(&field) {
            Merge::First => return,
            Merge::Last | Merge::Rewrite | Merge::Overlay => new,
            Merge::Join => {
                let texts =
                    [parse::<String>(old), parse(&new)].into_iter().flatten().filter(|text| !text.is_empty());
                json(&texts.collect::<Vec<_>>().join("\n\n"))
            }
            Merge::Append => json(&[list(old), list(&new)].concat()),
            Merge::Intersect => {
                let (mut common, new) = (list(old), list(&new));
                let new: std::collections::HashSet<_> = new.iter().collect();
                common.retain(|item| new.contains(item));
                json(&common)
            }
            Merge::Rank(words) => {
                let rank =
                    |json| words.iter().position(|word| parse::<String>(json).as_deref() == Some(word));
                if rank(&new).unwrap_or(usize::MAX) < rank(old).unwrap_or(usize::MAX) { new } else { return }
            }
        };
        self.result.insert(field, merged);
    }

    fn rewrite(&mut self, field: String, mut value: Json, rule: Merge, original: &RawValue) -> bool {
        let mut payload: Fields = parse(self.payload(original)).unwrap_or_default();
        let old = payload.get(&field).map_or(RawValue::NULL, |old| old);
        if rule == Merge::Overlay {
            let Some(changes) = parse(&value) else { return false };
            value = to_object(&overlay(parse(old).unwrap_or_default(), changes));
        }
        let changed = !same(old, &value);
        self.result.insert(field.clone(), value.clone());
        if changed {
            payload.insert(field, value);
            self.rewritten = Some(to_object(&payload));
        }
        changed
    }
}

fn denial_by_failure(id: &str, error: &RpcError) -> String {
    let (command, name) = hook_name(id).map_or(("plugins", id), |name| ("hooks", name));
    format!(
        "the guard `{name}` could not answer, so it denies: {error}\nTo go on without it, run \
         `openclaw {command} disable {name}`, or set {}.failOpen in openclaw.yaml.",
        entry_key(id)
    )
}

fn overlay(mut fields: Fields, changes: Fields) -> Fields {
    for (key, value) in changes {
        match fields.get(&key) {
            // Handed back as it came, perhaps through a language that rounds large numbers.
            Some(old) if same(old, &value) => {}
            _ if value.get() == "null" => drop(fields.shift_remove(&key)),
            _ => drop(fields.insert(key, value)),
        }
    }
    fields
}

fn same(a: &RawValue, b: &RawValue) -> bool {
    a.get() == b.get() || parse::<Value>(a) == parse(b)
}

/// Moves what another dialect calls a field to the event's own name for it.
pub(super) fn canonical(event: &Event, mut fields: Fields) -> Fields {
    for (field, pointer) in event.aliases {
        let path = &pointer[1..];
        let found = match path.split_once('/') {
            // Taken out, or it would go on showing the old value after a rewrite.
            None => fields.shift_remove(path),
            Some((outer, inner)) => {
                fields.get(outer).and_then(|outer| parse::<Fields>(outer)?.shift_remove(inner))
            }
        };
        if let Some(value) = found {
            fields.entry((*field).to_owned()).or_insert(value);
        }
    }
    fields
}

pub(super) fn text(fields: &Fields, field: &str) -> Option<String> {
    parse(fields.get(field)?)
}

pub(super) fn to_object(fields: &Fields) -> Json {
    json(fields)
}

fn parse<T: DeserializeOwned>(json: &RawValue) -> Option<T> {
    serde_json::from_str(json.get()).ok()
}

fn json(value: &impl Serialize) -> Json {
    to_json(value).expect("it was read from JSON")
}
