//! What only upstream OpenClaw's packages say, in `openclaw.plugin.json` and `package.json`.

use serde_json::{Value, json};

use super::compatibility;
use crate::Problem;
use crate::document::Node;

/// The release of upstream whose API the Node adapter follows.
const RELEASE: &str = "2026.9.6";

/// The packages that plugins expect of upstream, each with the signs that a plugin's source uses it.
pub(super) fn lendable() -> Value {
    let imported =
        |name: &str| ["from \"", "from\"", "require(\""].map(|form| format!("{form}{name}")).to_vec();
    json!([
        {"name": "commander", "version": "14.0.3", "cues": ["registerCli"]},
        {"name": "@sinclair/typebox", "version": "0.34.47", "cues": imported("@sinclair/typebox")},
        {"name": "typebox", "version": "1.4.9", "cues": imported("typebox")},
        {"name": "zod", "version": "4.6.7", "cues": ([imported("zod"), imported("openclaw/plugin-sdk/zod")].concat())},
        {"name": "@oxc-project/runtime", "version": "0.146.0", "cues": ["experimentalDecorators"]},
    ])
}

/// What the Node adapter needs of the manifest, or `None` for a plugin that is not upstream's kind.
pub(super) fn facts(manifest: &Node<'_>, package: &Node<'_>) -> Result<Option<Value>, Problem> {
    let package = package.get("openclaw");
    let floors = [package.get("compat").get("pluginApi"), package.get("install").get("minHostVersion")];
    let mut unmet = Vec::new();
    for floor in floors.iter().filter_map(|floor| floor.value.as_str()) {
        // A bare version is the oldest that will do.
        let range = if floor.starts_with(char::is_numeric) { format!(">={floor}") } else { floor.to_owned() };
        if compatibility::npm(&range, RELEASE) == Some(false) {
            unmet.push(range);
        }
    }
    let tools = manifest.get("toolMetadata").entries()?;
    let optional = tools.iter().filter(|(_, tool)| tool.value["optional"] == true).map(|(name, _)| *name);
    let facts = json!({
        "release": RELEASE,
        "unmetVersions": unmet,
        "optionalTools": optional.collect::<Vec<_>>(),
        "skills": manifest.get("skills").items()?.iter().map(Node::required_text).collect::<Result<Vec<_>, _>>()?,
        "mcpServers": manifest.get("mcpServers").entries()?.iter().map(|(name, _)| *name).collect::<Vec<_>>(),
    });
    Ok((package.is_set() || manifest.get("id").is_set()).then_some(facts))
}
