//! Keeps a plugin's schema from holding up the host.
//!
//! Only references let a small schema ask for endless work, so a step is counted at each. The validator
//! cannot be told to stop, so running out of steps unwinds through it.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use jsonschema::json::{JsonText, JsonTextNode};
use jsonschema::{Keyword, ValidationError};
use serde_json::{Map, Value, json};

pub const KEYWORD: &str = "x-openclaw-step";
const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
/// Compiling takes time that grows faster than their number.
const MOST_REFERENCES: usize = 2000;
const FREE_STEPS: usize = 50_000;
const STEPS_PER_BYTE: usize = 4;

thread_local! {
    static STEPS_LEFT: Cell<usize> = const { Cell::new(0) };
}

struct OutOfSteps;

/// `schema` with [`KEYWORD`] in front of each reference.
pub fn metered(schema: &Map<String, Value>) -> Result<Value, String> {
    let mut schema = Value::Object(schema.clone());
    match meter(&mut schema) {
        ..=MOST_REFERENCES => Ok(schema),
        count => Err(format!("has {count} references, and the limit is {MOST_REFERENCES}")),
    }
}

fn meter(schema: &mut Value) -> usize {
    let fields = match schema {
        Value::Object(fields) => fields,
        Value::Array(items) => return items.iter_mut().map(meter).sum(),
        _ => return 0,
    };
    let mut count = fields.values_mut().map(meter).sum();
    for key in REFERENCES {
        // Older drafts ignore whatever stands beside a reference, so both go into `allOf`.
        if fields.get(key).is_some_and(Value::is_string) {
            let reference = json!({key: fields.shift_remove(key)});
            if let Value::Array(all) = fields.entry("allOf").or_insert_with(|| json!([])) {
                all.extend([json!({KEYWORD: true}), reference]);
            }
            count += 1;
        }
    }
    count
}

/// Runs a check of a value of `bytes`. `None` if it took more steps than such a value could need.
pub fn within_budget<T>(bytes: usize, check: impl FnOnce() -> T) -> Option<T> {
    STEPS_LEFT.set(FREE_STEPS + bytes * STEPS_PER_BYTE);
    match catch_unwind(AssertUnwindSafe(check)) {
        Ok(outcome) => Some(outcome),
        Err(panic) if panic.is::<OutOfSteps>() => None,
        Err(panic) => resume_unwind(panic),
    }
}

pub struct Step;

impl<'i> Keyword<'i, JsonText> for Step {
    fn validate(&self, value: JsonTextNode<'i>) -> Result<(), ValidationError<'i>> {
        self.is_valid(value);
        Ok(())
    }

    fn is_valid(&self, _value: JsonTextNode<'i>) -> bool {
        STEPS_LEFT
            .set(STEPS_LEFT.get().checked_sub(1).unwrap_or_else(|| resume_unwind(Box::new(OutOfSteps))));
        true
    }
}
