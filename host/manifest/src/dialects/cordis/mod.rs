//! `cordis.yml`: Cordis plugins that share one process. It is a list of entries, as in DeepSeek Harness,
//! or a mapping with that list under `plugins`.

mod modules;
mod syntax;

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use self::modules::Modules;
use super::{COMMON_KEYS, common_as, entry};
use crate::document::{Document, Node};
use crate::{Activation, Code, PluginSpec, Problem, check_id};

const ENTRY_KEYS: [&str; 9] =
    ["id", "name", "path", "config", "disabled", "inject", "group", "isolate", "intercept"];
/// The loader's own plugin for a list of entries.
const GROUP: &str = "cordis:group";

pub(super) fn read(root: &Path, file: &Path) -> Result<PluginSpec, Problem> {
    let document = Document::read_with(file, syntax::parse)?;
    let manifest = document.root();
    let is_list = manifest.value.is_array();
    if !is_list {
        manifest.spelt_right(&[&COMMON_KEYS[..], &["plugins", "provides"]].concat())?;
    }
    let list = if is_list { manifest.clone() } else { manifest.get("plugins") };
    let mut spec = common_as(id(root, &manifest)?, root, &document, &entry::package_json(root)?, || {
        let mut reader = Reader { modules: Modules::survey(root)?, ids: BTreeSet::new() };
        let entries = reader.entries(&list)?;
        if entries.is_empty() {
            let hint = "list them under `plugins:`, like `- path: ./plugin.ts`";
            return Err(list.problem("there are no plugins to run").with_hint(hint));
        }
        let mut entry = reader.modules.describe()?;
        entry["dialect"] = "cordis".into();
        entry["entries"] = entries.into();
        // DeepSeek Harness has `!!js` for this, and leaves `${` alone.
        entry["expandsVariables"] = (!is_list).into();
        entry["provides"] =
            manifest.get("provides").items()?.iter().map(provided).collect::<Result<_, _>>()?;
        entry["requires"] = manifest.get("requires").items()?.iter().map(|it| it.value.clone()).collect();
        Ok(Code::Node { main: file.to_owned(), entry })
    })?;
    spec.activation = Activation::read(&manifest.get("activation"))?.unwrap_or_default();
    Ok(spec)
}

fn id(root: &Path, manifest: &Node<'_>) -> Result<String, Problem> {
    if manifest.get("id").is_set() || manifest.get("name").is_set() {
        return super::id(manifest);
    }
    let folder = root.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let hint = "a Cordis plugin is named after its folder: rename that, or put `name:` beside `plugins:`";
    check_id(&folder).map(|()| folder).map_err(|problem| manifest.blame(problem.with_hint(hint)))
}

/// `{service, version, methods}`, for which a bare name is short.
fn provided(node: &Node<'_>) -> Result<Value, Problem> {
    if node.value.is_string() {
        return Ok(json!({"service": node.value}));
    }
    node.only(&["service", "version", "methods"])?;
    let methods: Result<Vec<_>, _> = node.get("methods").items()?.iter().map(Node::required_text).collect();
    let (service, version) = (node.get("service").required_text()?, node.get("version").text()?);
    Ok(json!({"service": service, "version": version, "methods": methods?}))
}

struct Reader<'a> {
    modules: Modules<'a>,
    ids: BTreeSet<String>,
}

impl Reader<'_> {
    /// In the form that Cordis's loader takes, without those that are switched off.
    fn entries(&mut self, list: &Node<'_>) -> Result<Vec<Value>, Problem> {
        let mut entries = Vec::new();
        for node in list.items()? {
            node.spelt_right(&ENTRY_KEYS)?;
            node.straight_quotes()?;
            let disabled = node.get("disabled");
            let is_computed = disabled.get(syntax::EXPRESSION).is_set();
            if is_computed || disabled.flag()? != Some(true) {
                let mut entry = self.entry(&node)?;
                entry["disabled"] = if is_computed { disabled.value.clone() } else { false.into() };
                entries.push(entry);
            }
        }
        Ok(entries)
    }

    fn entry(&mut self, node: &Node<'_>) -> Result<Value, Problem> {
        let mut entry = node.value.clone();
        entry["id"] = self.id(node)?.into();
        if node.get("group").flag()? == Some(true) {
            (entry["name"], entry["config"]) = (GROUP.into(), self.entries(&node.get("config"))?.into());
        } else {
            // Beside a `path`, the name is only a label.
            let key = if node.get("path").is_set() || !node.get("name").is_set() { "path" } else { "name" };
            entry["name"] = self.modules.locate(&node.get(key))?.into();
            if !node.get("config").is_set() {
                entry["config"] = json!({});
            }
        }
        Ok(entry)
    }

    /// What messages and the operator's config call the entry. One module may be listed twice.
    fn id(&mut self, node: &Node<'_>) -> Result<String, Problem> {
        let label = ["id", "name", "path"].map(|key| node.get(key)).into_iter().find(Node::is_set);
        let label = label.map(|it| it.required_text()).transpose()?.unwrap_or_else(|| "group".to_owned());
        let id = if self.ids.contains(&label) { format!("{label}#{}", self.ids.len()) } else { label };
        self.ids.insert(id.clone());
        Ok(id)
    }
}
