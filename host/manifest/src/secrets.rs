//! Which config values are secrets, and keeping them out of sight.

use serde_json::Value;

use crate::config::Config;
use crate::names::{folded, shell_word};
use crate::schema::Schema;
use crate::{Paths, PluginSpec, Problem, discover};

const MASK: &str = "********";

pub(crate) fn is_sensitive_name(name: &str) -> bool {
    const ENDINGS: [&str; 13] = [
        "token",
        "secret",
        "password",
        "passwd",
        "passphrase",
        "credential",
        "credentials",
        "apikey",
        "accesskey",
        "privatekey",
        "secretkey",
        "authorization",
        "cookie",
    ];
    let folded = folded(name);
    name.ends_with("_KEY") || ENDINGS.iter().any(|ending| folded.ends_with(ending))
}

/// A scalar in a config.
pub(crate) struct Leaf<'a> {
    pub path: &'a [String],
    pub schema: Schema<'a>,
    /// Its name or its schema, or that of something around it, marks it as a secret.
    pub sensitive: bool,
}

pub(crate) fn for_each_leaf(
    config: &mut Value,
    schema: Schema<'_>,
    visit: &mut dyn FnMut(&Leaf<'_>, &mut Value),
) {
    walk(config, &Leaf { path: &[], schema, sensitive: false }, visit);
}

fn walk(value: &mut Value, at: &Leaf<'_>, visit: &mut dyn FnMut(&Leaf<'_>, &mut Value)) {
    let children: Vec<_> = match value {
        Value::Object(map) => map.iter_mut().map(|(key, child)| (key.clone(), child)).collect(),
        Value::Array(items) => {
            items.iter_mut().enumerate().map(|(index, it)| (index.to_string(), it)).collect()
        }
        scalar => return visit(at, scalar),
    };
    for (key, child) in children {
        let schema = at.schema.child(&key);
        let marked = ["writeOnly", "sensitive", "secret"]
            .iter()
            .any(|mark| schema.possible(mark).any(|it| it == true))
            || schema.possible("format").any(|format| format == "password");
        let sensitive = at.sensitive || marked || is_sensitive_name(&key);
        walk(child, &Leaf { path: &[at.path, &[key]].concat(), schema, sensitive }, visit);
    }
}

impl PluginSpec {
    /// The dotted keys of its config schema that hold secrets.
    pub fn secret_keys(&self) -> Vec<String> {
        fn outline(schema: &Value) -> Value {
            let properties = schema["properties"].as_object();
            properties.map(|it| it.iter().map(|(key, inner)| (key, outline(inner))).collect::<Value>()).into()
        }
        let (mut keys, mut blank) =
            (Vec::new(), self.config_schema.as_ref().map(outline).unwrap_or_default());
        for_each_leaf(&mut blank, Schema::of(self), &mut |leaf, _| {
            keys.extend(leaf.sensitive.then(|| leaf.path.join(".")))
        });
        keys
    }
}

/// The text of a value that could be a secret.
pub(crate) fn secret_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

pub(crate) fn masked(config: &Value, schema: Schema<'_>, secrets: &[String]) -> Value {
    // A very short secret turns up inside other values by chance.
    let holds = |text: &str, secret: &String| text == secret || (secret.len() >= 4 && text.contains(secret));
    let mut config = config.clone();
    for_each_leaf(&mut config, schema, &mut |leaf, value| {
        if secret_text(value).is_some_and(|text| leaf.sensitive || secrets.iter().any(|it| holds(&text, it)))
        {
            *value = MASK.into();
        }
    });
    config
}

/// One finding for each secret that is written out in `openclaw.yaml`. None quotes the secret.
pub fn plaintext_secrets(paths: &Paths) -> Result<Vec<Problem>, Problem> {
    let config = Config::read(paths, &crate::Environment::default())?;
    let plugins = discover(paths)?.plugins;
    let mut findings = Vec::new();
    let mut search = |node: crate::document::Node<'_>, schema: Schema<'_>, id: Option<&str>| {
        for_each_leaf(&mut node.value.clone(), schema, &mut |leaf, value| {
            if leaf.sensitive && secret_text(value).is_some_and(|text| !text.contains("${")) {
                let stored = id.map(|id| {
                    format!(", or remove it and run `{}`", store_command(id, &leaf.path.join(".")))
                });
                let hint = format!("write \"${{VARIABLE}}\" in its place{}", stored.unwrap_or_default());
                findings.push(node.at(leaf.path).problem("a secret is written out here").with_hint(hint));
            }
        });
    };
    for (id, entry) in config.entries("plugins") {
        let spec = plugins.iter().find(|plugin| plugin.id == id).and_then(|plugin| plugin.spec.as_deref());
        search(entry.get("config"), spec.map_or(Schema::ANY, Schema::of), Some(id));
        search(entry.get("env"), Schema::ANY, Some(id));
    }
    for section in ["models", "webhooks", "hooks"] {
        search(config.root().get(section), Schema::ANY, None);
    }
    Ok(findings)
}

pub(crate) fn store_command(id: &str, name: &str) -> String {
    format!("openclaw plugin config {} --secret {}", shell_word(id), shell_word(name))
}
