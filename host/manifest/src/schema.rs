//! What a plugin's config schema says: defaults, types, and whether a config meets it.

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use serde_json::{Map, Value};

use crate::names::suggestion;
use crate::{PluginSpec, Problem};

/// A place in a schema. Where the schema says nothing, it allows everything.
#[derive(Clone, Copy)]
pub(crate) struct Schema<'a> {
    root: &'a Value,
    here: &'a Value,
}

/// One way in which a config fails its schema. It never quotes the config.
pub(crate) enum Fault {
    Missing(Vec<String>),
    Wrong(Vec<String>, Problem),
}

impl<'a> Schema<'a> {
    pub const ANY: Self = Self { root: &Value::Null, here: &Value::Null };

    pub fn of(spec: &'a PluginSpec) -> Self {
        spec.config_schema.as_ref().map_or(Self::ANY, |root| Self { root, here: root })
    }

    /// This schema and those that it takes in through a local `$ref` or one of `combiners`.
    fn parts(self, combiners: &[&str]) -> Vec<&'a Value> {
        const MOST: usize = 32;
        let (mut parts, mut next) = (vec![self.here], 0);
        while let Some(&part) = parts.get(next).filter(|_| next < MOST) {
            parts.extend(part["$ref"].as_str().and_then(|link| self.root.pointer(link.strip_prefix('#')?)));
            parts.extend(combiners.iter().filter_map(|key| part[key].as_array()).flatten().take(MOST));
            next += 1;
        }
        parts
    }

    /// The values of `keyword` that are sure to apply here.
    fn certain(self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.parts(&["allOf"]).into_iter().filter_map(move |part| part.get(keyword))
    }

    /// The values of `keyword` that may apply here.
    pub fn possible(self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.parts(&["allOf", "anyOf", "oneOf"]).into_iter().filter_map(move |part| part.get(keyword))
    }

    pub fn keys(self) -> Vec<&'a str> {
        self.possible("properties")
            .filter_map(Value::as_object)
            .flat_map(Map::keys)
            .map(String::as_str)
            .collect()
    }

    /// The schema of a property or list item.
    pub fn child(self, key: &str) -> Self {
        let named = self.possible("properties").find_map(|properties| properties.get(key));
        let other = || self.possible("items").chain(self.possible("additionalProperties")).next();
        Self { here: named.or_else(other).unwrap_or(&Value::Null), ..self }
    }

    pub fn at(self, dotted: &str) -> Self {
        dotted.split('.').fold(self, Self::child)
    }

    /// Whether the type `name` is expressly allowed.
    pub fn allows(self, name: &str) -> bool {
        self.possible("type")
            .any(|it| it == name || it.as_array().is_some_and(|all| all.iter().any(|it| it == name)))
    }

    /// `text` as the number or boolean that is wanted here, if it is one.
    pub fn typed(self, text: String) -> Value {
        match serde_json::from_str(&text) {
            _ if self.allows("string") => text.into(),
            Ok(number @ Value::Number(_)) if self.allows("number") || self.allows("integer") => number,
            Ok(flag @ Value::Bool(_)) if self.allows("boolean") => flag,
            _ => text.into(),
        }
    }

    fn required(self) -> impl Iterator<Item = &'a str> {
        self.certain("required").filter_map(Value::as_array).flatten().filter_map(Value::as_str)
    }

    pub fn fill_defaults(self, config: &mut Value) {
        // A schema may refer to itself, and its defaults then have no end.
        let mut steps = 10_000;
        self.fill(config, &mut steps, &mut Vec::new());
    }

    fn fill(self, value: &mut Value, steps: &mut usize, inventing: &mut Vec<&'a Value>) {
        if let Value::Array(items) = value {
            items.iter_mut().for_each(|item| self.child("").fill(item, steps, inventing));
        }
        let Value::Object(map) = value else { return };
        for (key, given) in map.iter_mut() {
            self.child(key).fill(given, steps, inventing);
        }
        for (key, here) in self.certain("properties").filter_map(Value::as_object).flatten() {
            let is_cycle = inventing.len() > 16 || inventing.iter().any(|outer| std::ptr::eq(*outer, here));
            if map.contains_key(key) || is_cycle || *steps == 0 {
                continue;
            }
            *steps -= 1;
            inventing.push(here);
            let required = self.required().any(|name| name == key);
            map.extend(
                Self { here, ..self }.invent(required, steps, inventing).map(|value| (key.clone(), value)),
            );
            inventing.pop();
        }
    }

    /// The value of a property that was not given.
    fn invent(self, required: bool, steps: &mut usize, inventing: &mut Vec<&'a Value>) -> Option<Value> {
        let default = self.certain("default").next();
        let mut value =
            default.cloned().or_else(|| self.certain("properties").next().map(|_| Map::new().into()))?;
        self.fill(&mut value, steps, inventing);
        // An optional section is left out if its defaults alone would not satisfy it.
        let stands_alone = || {
            value
                .as_object()
                .is_some_and(|map| !map.is_empty() && self.required().all(|key| map.contains_key(key)))
        };
        (default.is_some() || required || stands_alone()).then_some(value)
    }

    /// Whether a config of nothing but defaults could fail.
    pub fn demands_something(self) -> bool {
        let conditions =
            ["anyOf", "oneOf", "if", "not", "minProperties", "dependentRequired", "dependencies"];
        self.required().next().is_some()
            || conditions.iter().any(|keyword| self.certain(keyword).next().is_some())
    }

    pub fn faults(self, validator: &Validator, config: &Value) -> Vec<Fault> {
        validator.iter_errors(config).take(100).map(|error| self.fault(&error)).collect()
    }

    fn fault(self, error: &ValidationError<'_>) -> Fault {
        let pointer = error.instance_path().to_string();
        let mut path: Vec<_> =
            pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~")).collect();
        let here = path.iter().fold(self, |schema, key| schema.child(key));
        if let Some(key) = missing_key(error) {
            path.push(key.to_owned());
            return Fault::Missing(path);
        }
        let problem = Problem::new(error.masked_with("the value").to_string().replace(char::is_control, " "));
        let problem = match error.kind() {
            ValidationErrorKind::AdditionalProperties { unexpected }
            | ValidationErrorKind::UnevaluatedProperties { unexpected } => {
                path.extend(unexpected.first().cloned());
                let key = path.last().map_or("", String::as_str);
                Problem::new("unknown key").with_hint(suggestion(key, &here.keys()))
            }
            ValidationErrorKind::Enum { options } => {
                let names: Vec<_> =
                    options.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
                match error.instance().as_str().filter(|_| !names.is_empty()) {
                    Some(given) => problem.with_hint(suggestion(given, &names)),
                    None => problem,
                }
            }
            ValidationErrorKind::Type { .. } if here.allows("string") => {
                problem.with_hint("put quotes around it")
            }
            ValidationErrorKind::Type { .. } if here.allows("boolean") => {
                problem.with_hint("write `true` or `false`")
            }
            _ => problem,
        };
        Fault::Wrong(path, problem)
    }
}

/// The key whose absence is all that `error` is about; of a choice of keys, the first.
fn missing_key<'e>(error: &'e ValidationError<'_>) -> Option<&'e str> {
    match error.kind() {
        ValidationErrorKind::Required { property } => property.as_str(),
        ValidationErrorKind::AnyOf { context } | ValidationErrorKind::OneOfNotValid { context } => {
            let only_lacks = |cause: &ValidationError<'_>| {
                missing_key(cause).is_some() && cause.instance_path() == error.instance_path()
            };
            missing_key(context.iter().find(|causes| causes.iter().all(only_lacks))?.first()?)
        }
        _ => None,
    }
}

impl PluginSpec {
    /// Compiles the config schema, which reading the manifest does not. No `$ref` is ever fetched.
    pub fn config_validator(&self) -> Result<Option<Validator>, Problem> {
        self.config_schema.as_ref().map(jsonschema::validator_for).transpose().map_err(|error| {
            let place = error.instance_path().to_string();
            let reason = format!("the config schema is not valid at #{place}: {error}");
            Problem::new(reason.replace(char::is_control, " "))
                .about(self.manifest.display())
                .with_hint("it must be a JSON Schema whose every `$ref` points within it")
        })
    }
}
