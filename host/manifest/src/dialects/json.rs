//! `openclaw.plugin.json`: a Node plugin, in the tutorials' form or upstream's.

use std::path::Path;

use openclaw_protocol::messages::ToolDefinition;
use serde_json::Value;

use super::{COMMON_KEYS, common, config_schema, entry, upstream};
use crate::document::Document;
use crate::{Activation, Code, PluginSpec, Problem};

pub(super) fn read(root: &Path, file: &Path) -> Result<PluginSpec, Problem> {
    let document = Document::read(file)?;
    let manifest = document.root();
    manifest.spelt_right(&[&COMMON_KEYS[..], &["entry", "configSchema", "uiHints", "contracts"]].concat())?;
    let package = entry::package_json(root)?;
    let mut spec = common(root, &document, &package, || entry::node(root, &manifest.get("entry"), &package))?;
    if let (Code::Node { entry, .. }, Some(facts)) =
        (&mut spec.code, upstream::facts(&manifest, &package.root())?)
    {
        entry["upstream"] = facts;
        entry["lendable"] = upstream::lendable();
        // Upstream runs none, so its packages do without, and an unused native module can take minutes to build.
        entry["installScripts"] = (!package.root().get("openclaw").is_set()).into();
    }

    spec.config_schema = config_schema(&manifest.get("configSchema"))?;
    for (key, hints) in manifest.get("uiHints").entries()? {
        if let Some(schema) = spec.config_schema.as_mut().filter(|_| hints.value["sensitive"] == true) {
            mark_sensitive(schema, key);
        }
    }
    for tool in manifest.get("contracts").get("tools").items()? {
        spec.declared.tools.push(ToolDefinition::named(tool.required_text()?));
    }
    // Upstream's `activation` lists triggers of its own, and its plugins start with the host here.
    let activation = manifest.get("activation");
    if activation.value.is_string() || activation.get("mode").is_set() || activation.get("idleStop").is_set()
    {
        spec.activation = Activation::read(&activation)?.unwrap_or_default();
    }
    Ok(spec)
}

/// Marks the property at `dotted`, or the nearest one around it that the schema describes.
fn mark_sensitive(schema: &mut Value, dotted: &str) {
    let mut pointer = String::new();
    for key in dotted.split('.') {
        let inner = format!("{pointer}/properties/{key}");
        if !schema.pointer(&inner).is_some_and(Value::is_object) {
            break;
        }
        pointer = inner;
    }
    if let Some(property) = schema.pointer_mut(&pointer).filter(|_| !pointer.is_empty()) {
        property["writeOnly"] = true.into();
    }
}
