//! AweeClaw's `manifest.json`: an MCP server, in a module, a program or elsewhere.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::{common_as, entry, id, one_line};
use crate::document::{Document, Node, read_text};
use crate::names::is_variable;
use crate::{
    Access, Activation, Code, McpServer, Permissions, PluginSpec, Problem, Translation, Transport, WORKSPACE,
};

pub(super) const FILE: &str = "manifest.json";

/// Browser extensions, web apps and bundlers have a `manifest.json` too.
pub(super) fn is_manifest(file: &Path) -> bool {
    match Document::read(file) {
        Ok(document) => {
            let has = |key| document.root().get(key).is_set();
            let is_typed = ["id", "type", "main"].into_iter().all(has) && !has("manifest_version");
            is_typed || document.root().get("capabilities").get("mcp").value.is_object()
        }
        // Its author is better served by the syntax error than by "no manifest".
        Err(_) => {
            read_text(file).is_ok_and(|text| text.contains("capabilities") && text.contains("transport"))
        }
    }
}

pub(super) fn read(root: &Path, file: &Path) -> Result<PluginSpec, Problem> {
    let document = Document::read(file)?;
    let manifest = document.root();
    check_platforms(&manifest.get("platforms"))?;
    let (mcp, fields) = (manifest.get("capabilities").get("mcp"), manifest.get("configSchema").get("fields"));
    let fields: Vec<_> = fields.items()?.into_iter().filter(|it| it.value["type"] != "action").collect();
    let mut permissions = permissions(&manifest.get("permissions"))?;
    let server = server(root, &manifest, &fields, &mut permissions)?;
    let spec = common_as(id(&manifest)?, root, &Document::default(), &document, || Ok(Code::Mcp(server)))?;
    let words = |key| Ok::<_, Problem>(one_line(&manifest.get(key).text()?.unwrap_or_default()));
    let chinese = Translation { name: words("nameZh")?, description: words("descriptionZh")? };
    Ok(PluginSpec {
        manifest: file.to_owned(),
        translations: (chinese != Translation::default())
            .then(|| ("zh".to_owned(), chinese))
            .into_iter()
            .collect(),
        config_schema: Some(config_schema(&fields)?).filter(|_| !fields.is_empty()),
        permissions,
        activation: match mcp.get("autoConnect").flag()? {
            Some(false) => Activation::OnDemand { idle_stop: None },
            _ => Activation::Startup,
        },
        ..spec
    })
}

fn check_platforms(node: &Node<'_>) -> Result<(), Problem> {
    let here = if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS };
    let platforms = node.items()?.iter().map(Node::required_text).collect::<Result<Vec<_>, _>>()?;
    if platforms.is_empty() || platforms.iter().any(|platform| platform == here) {
        return Ok(());
    }
    Err(node
        .problem(format!("the plugin is for {}, and this is {here}", platforms.join(" and ").escape_debug()))
        .with_hint(format!("if it works here too, add \"{here}\"")))
}

/// The others concern the desktop app, or need no permission in the sandbox.
fn permissions(node: &Node<'_>) -> Result<Permissions, Problem> {
    let mut permissions = Permissions::default();
    for item in node.items()? {
        match item.required_text()?.as_str() {
            "network" => permissions.network = true,
            "filesystem.read" => permissions.workspace = permissions.workspace.max(Access::Read),
            "filesystem.write" => permissions.workspace = Access::Write,
            _ => {}
        }
    }
    Ok(permissions)
}

fn server(
    root: &Path,
    manifest: &Node<'_>,
    fields: &[Node<'_>],
    permissions: &mut Permissions,
) -> Result<McpServer, Problem> {
    let (mcp, main) = (manifest.get("capabilities").get("mcp"), manifest.get("main"));
    if !mcp.is_set() {
        return Err(mcp.problem("is missing, and only AweeClaw's MCP plugins run here").with_hint(
            r#"if `main` exports a server's factory, add "capabilities": {"mcp": {"transport": "in-process"}}"#,
        ));
    }
    let mut server = match mcp.get("transport").required_text()?.as_str() {
        "in-process" => McpServer {
            transport: Transport::Factory(entry::existing(root, &main, &main.required_text()?)?),
            env: McpServer::read_env(&mcp, respell)?,
            ..McpServer::default()
        },
        "stdio" | "sse" => McpServer::read_loosely(&mcp, respell)?,
        _ => return Err(mcp.get("transport").problem("must be `in-process`, `stdio` or `sse`")),
    };
    if permissions.workspace != Access::None {
        server.cwd = Some(WORKSPACE.to_owned());
    }
    permissions.network |= matches!(server.transport, Transport::Remote { .. });
    if !mcp.get("env").is_set() {
        let keys = fields.iter().filter_map(|field| field.value["key"].as_str()).filter(|it| is_variable(it));
        server.env =
            keys.map(|key| (key.to_owned(), format!("${{config.{key}}}"))).collect::<BTreeMap<_, _>>();
    }
    server.env.insert("PLUGIN_DIR".to_owned(), "${pluginDir}".to_owned());
    server.timeout = mcp.get("timeout").value.as_u64().filter(|ms| *ms > 0).map(Duration::from_millis);
    Ok(server)
}

/// `{{config.KEY}}`, `{{pluginDir}}` and `{{dataDir}}` as our placeholders. A `${` is plain text.
fn respell(text: &str) -> String {
    let escaped = crate::escaped(text);
    let mut parts = escaped.split("{{");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |done, part| match part.split_once("}}").map(|(name, rest)| (name.trim(), rest)) {
        Some((name, rest)) if name.starts_with("config.") || ["pluginDir", "dataDir"].contains(&name) => {
            format!("{done}${{{name}}}{rest}")
        }
        _ => format!("{done}{{{{{part}"),
    })
}

fn config_schema(fields: &[Node<'_>]) -> Result<Value, Problem> {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for field in fields {
        let key = field.get("key").required_text()?;
        // One that is shown only at times cannot be demanded always.
        if field.get("required").flag()? == Some(true) && !field.get("visibleWhen").is_set() {
            required.push(key.clone());
        }
        properties.insert(key, property(field)?);
    }
    Ok(json!({"type": "object", "properties": properties, "required": required}))
}

fn property(field: &Node<'_>) -> Result<Value, Problem> {
    let (facts, limits) = (field.value, &field.value["validation"]);
    let options: Vec<_> = field.get("options").items()?.iter().map(|it| it.get("value").value).collect();
    let choice = if options.is_empty() { json!({"type": "string"}) } else { json!({"enum": options}) };
    let kind = field.get("type").text()?.unwrap_or_default();
    let mut schema = match kind.as_str() {
        "number" => json!({"type": "number", "minimum": limits["min"], "maximum": limits["max"]}),
        "boolean" => json!({"type": "boolean"}),
        "select" if options.iter().all(|it| it.is_string()) => {
            json!({"type": "string", "enum": choice["enum"]})
        }
        "select" => choice,
        "multiselect" => json!({"type": "array", "items": choice}),
        _ => json!({"type": "string", "pattern": limits["pattern"]}),
    };
    schema["title"] = facts["label"].clone();
    schema["description"] = facts["description"].clone();
    schema["writeOnly"] = json!((kind == "password" || facts["secret"] == true).then_some(true));
    schema["default"] = match &facts["defaultValue"] {
        Value::String(text) if text.is_empty() => Value::Null,
        // AweeClaw keeps every value as text, so authors quote these.
        Value::String(text) if kind == "number" || kind == "boolean" => text.parse().unwrap_or_default(),
        other => other.clone(),
    };
    schema.as_object_mut().into_iter().for_each(|keywords| keywords.retain(|_, value| !value.is_null()));
    Ok(schema)
}
