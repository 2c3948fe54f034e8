//! Checks JSON against a tool's schema, in words that name the field.

mod metering;

use std::sync::{Arc, OnceLock};

use jsonschema::error::ValidationErrorKind;
use jsonschema::json::{JsonText, JsonTextNode};
use jsonschema::{PatternOptions, Validator};
use openclaw_protocol::RawValue;
use serde_json::{Map, Value, json};

const MOST_FAULTS: usize = 5;
const LONGEST_SHOWN_VALUE: usize = 80;
const LONGEST_FAULT: usize = 400;
/// A plugin's pattern runs in the host, so it may not backtrack for long.
const BACKTRACK_LIMIT: usize = 100_000;

pub(crate) struct Schema {
    pub json: Arc<Map<String, Value>>,
    /// Compiled at first use: most of thousands of tools are only ever listed.
    validator: OnceLock<Result<Validator<JsonText>, String>>,
}

pub(crate) enum Mismatch {
    /// The schema's fault.
    Schema(String),
    /// The value's fault.
    Value(String),
}

impl Schema {
    /// Brings `schema` into the shape that MCP asks of a tool's, or says why it cannot be.
    pub fn of_object(schema: Value) -> Result<Self, String> {
        let Value::Object(mut fields) = schema else { return Err("must be an object".to_owned()) };
        if fields.entry("type").or_insert_with(|| "object".into()) != "object" {
            return Err("must have the type `object`".to_owned());
        }
        if let Some(properties) = fields.get_mut("properties") {
            for (name, property) in
                properties.as_object_mut().ok_or("has `properties` that are not an object")?
            {
                match property {
                    Value::Object(_) => {}
                    Value::Bool(true) => *property = json!({}),
                    Value::Bool(false) => *property = json!({"not": {}}),
                    _ => return Err(format!("has a property `{name}` that is not a schema")),
                }
            }
        }
        let is_names =
            |names: &Value| names.as_array().is_some_and(|names| names.iter().all(Value::is_string));
        if !fields.get("required").is_none_or(is_names) {
            return Err("has a `required` that is not a list of names".to_owned());
        }
        Ok(Self { json: fields.into(), validator: OnceLock::new() })
    }

    pub fn compiled(self) -> Result<Self, String> {
        self.validator()?;
        Ok(self)
    }

    fn validator(&self) -> Result<&Validator<JsonText>, String> {
        let compile = || {
            let patterns = PatternOptions::fancy_regex().backtrack_limit(BACKTRACK_LIMIT);
            let options = jsonschema::options_for::<JsonText>().offline().with_pattern_options(patterns);
            let options = options.with_keyword(metering::KEYWORD, |_, _, _| Ok(Box::new(metering::Step)));
            options.build(&metering::metered(&self.json)?).map_err(|error| {
                match error.instance_path().as_str() {
                    "" => format!("is not valid JSON Schema: {error}"),
                    place => format!("is not valid JSON Schema at {place}: {error}"),
                }
            })
        };
        self.validator.get_or_init(compile).as_ref().map_err(String::clone)
    }

    pub fn check(&self, value: &RawValue) -> Result<(), Mismatch> {
        let validator = self.validator().map_err(Mismatch::Schema)?;
        let document = JsonText::parse(value.get().as_bytes()).map_err(|error| {
            Mismatch::Value(format!("{error} (JSON must nest less than 128 deep and hold whole characters)"))
        })?;
        let check = || {
            if validator.is_valid(document.root()) { None } else { Some(faults(validator, document.root())) }
        };
        let checked = metering::within_budget(value.get().len(), check);
        let faults = checked.ok_or_else(|| Mismatch::Schema("takes too many steps to check".to_owned()))?;
        faults.map_or(Ok(()), |faults| Err(Mismatch::Value(faults)))
    }
}

fn faults(validator: &Validator<JsonText>, value: JsonTextNode<'_>) -> String {
    let faults = validator.iter_errors(value).take(MOST_FAULTS).map(|error| {
        let is_short = error.instance().to_string().len() <= LONGEST_SHOWN_VALUE;
        let mut fault = match error.kind() {
            // The validator's own words name only two of the choices.
            ValidationErrorKind::Enum { options } => format!("must be one of {options}"),
            _ => {
                if is_short {
                    error.to_string()
                } else {
                    error.masked_with("the value").to_string()
                }
            }
        };
        fault.truncate(fault.floor_char_boundary(LONGEST_FAULT));
        match error.instance_path().as_str().strip_prefix('/') {
            Some(field) => format!("`{}`: {fault}", field.replace('/', ".")),
            None => fault,
        }
    });
    faults.collect::<Vec<_>>().join("; ")
}
