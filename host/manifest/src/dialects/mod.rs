//! The kinds of manifest. Each is one reader and one row of [`DIALECTS`].

mod aweeclaw;
mod compatibility;
mod cordis;
pub(crate) mod entry;
pub(crate) mod hook;
mod json;
mod upstream;
mod yaml;

use std::path::{Path, PathBuf};

use openclaw_protocol::messages::{HookDefinition, Registrations};
use serde_json::Value;

use crate::document::{Document, Node};
use crate::fingerprint::NOT_SOURCE;
use crate::{Activation, Code, Context, Permissions, Pinned, PluginSpec, Problem, check_id, check_version};

struct Dialect {
    file: &'static str,
    /// Takes the plugin's real folder and the manifest in it.
    read: fn(&Path, &Path) -> Result<PluginSpec, Problem>,
}

/// In a folder with several manifests, the first here counts.
const DIALECTS: [Dialect; 6] = [
    Dialect { file: "openclaw_plugin.yaml", read: yaml::read },
    Dialect { file: "openclaw_plugin.yml", read: yaml::read },
    Dialect { file: "openclaw.plugin.json", read: json::read },
    Dialect { file: "cordis.yml", read: cordis::read },
    Dialect { file: hook::FILE, read: hook::read },
    Dialect { file: aweeclaw::FILE, read: aweeclaw::read },
];

fn dialect_of(folder: &Path) -> Option<&'static Dialect> {
    let mut present = DIALECTS.iter().filter(|dialect| folder.join(dialect.file).symlink_metadata().is_ok());
    present
        .find(|dialect| dialect.file != aweeclaw::FILE || aweeclaw::is_manifest(&folder.join(dialect.file)))
}

pub fn has_manifest(folder: &Path) -> bool {
    dialect_of(folder).is_some()
}

impl PluginSpec {
    /// Reads the manifest in `folder`, and checks that its entry is there.
    pub fn read(folder: &Path) -> Result<Self, Problem> {
        let root = folder.canonicalize().context(format_args!("cannot open {}", folder.display()))?;
        if root.to_str().is_none() {
            return Err(
                Problem::new(format!("the path {root:?} is not UTF-8")).with_hint("rename the folder")
            );
        }
        let dialect = dialect_of(&root).ok_or_else(|| {
            let files = DIALECTS.map(|dialect| dialect.file).join(", ");
            Problem::new(format!("{} has no plugin manifest", root.display()))
                .with_hint(format!("add one of {files}"))
        })?;
        entry::inside(&root, dialect.file).map_err(|problem| problem.about(root.display()))?;
        (dialect.read)(&root, &root.join(dialect.file))
    }
}

/// `folder` if it is a plugin, and otherwise the plugins up to four levels under it, by name. The
/// search does not go down into a folder that holds `.openclaw-skip`.
pub fn find_plugins(folder: &Path) -> Vec<PathBuf> {
    const DEEPEST: usize = 4;
    const MOST_FOLDERS: usize = 10_000;
    let (mut found, mut pending) = (Vec::new(), std::collections::VecDeque::from([(folder.to_owned(), 0)]));
    for _ in 0..MOST_FOLDERS {
        let Some((folder, depth)) = pending.pop_front() else { break };
        if has_manifest(&folder) {
            found.push(folder);
        } else if depth < DEEPEST {
            let is_source = |it: &PathBuf| {
                !it.is_symlink()
                    && !it.join(".openclaw-skip").exists()
                    && !NOT_SOURCE.iter().any(|name| it.ends_with(name))
            };
            pending.extend(subfolders(&folder).into_iter().filter(is_source).map(|it| (it, depth + 1)));
        }
    }
    found.sort();
    found
}

/// The folders in `folder` that are not hidden, by name. One that cannot be listed has none.
pub(crate) fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut folders: Vec<_> = visible.map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    folders.sort();
    folders
}

/// The id in a manifest that is faulty in some other way.
pub(crate) fn claimed_id(folder: &Path) -> Option<String> {
    let file = entry::inside(folder, dialect_of(folder)?.file).ok()??;
    id(&Document::read(&file).ok()?.root()).ok()
}

fn id(manifest: &Node<'_>) -> Result<String, Problem> {
    let node = manifest.get(if manifest.get("id").is_set() { "id" } else { "name" });
    let id = node.required_text()?;
    check_id(&id).map(|()| id).map_err(|problem| node.blame(problem))
}

/// The keys that [`common`] reads.
const COMMON_KEYS: [&str; 8] =
    ["id", "name", "version", "description", "compatibility", "permissions", "activation", "requires"];

/// A spec from the keys that manifests share. `package` supplies a missing version or description.
fn common(
    root: &Path,
    document: &Document,
    package: &Document,
    code: impl FnOnce() -> Result<Code, Problem>,
) -> Result<PluginSpec, Problem> {
    common_as(id(&document.root())?, root, document, package, code)
}

fn common_as(
    id: String,
    root: &Path,
    document: &Document,
    package: &Document,
    code: impl FnOnce() -> Result<Code, Problem>,
) -> Result<PluginSpec, Problem> {
    let manifest = document.root();
    let either =
        |key| Some(manifest.get(key)).filter(Node::is_set).unwrap_or_else(|| package.root().get(key));
    let version = either("version").text()?.unwrap_or_else(|| "0.0.0".to_owned());
    check_version(&version).map_err(|problem| either("version").blame(problem))?;
    compatibility::check(&manifest.get("compatibility"))?;
    let mut permissions = match manifest.value.get("permissions") {
        Some(_) => Pinned::read(&manifest.get("permissions"))?.apply(Permissions::default()),
        None => Permissions::defaults(),
    };
    let requires = crate::services::requirements(&manifest.get("requires"))?;
    permissions.services.extend(requires.iter().map(|required| required.name.clone()));
    Ok(PluginSpec {
        id,
        version,
        description: one_line(&either("description").text()?.unwrap_or_default()),
        translations: Default::default(),
        root: root.to_owned(),
        manifest: document.file.clone(),
        code: code()?,
        config_schema: None,
        declared: Registrations { requires, ..Registrations::default() },
        permissions,
        activation: Activation::default(),
    })
}

/// A hook with the `priority` and `observer` of `options`.
fn hook_definition(id: String, event: String, options: &Node<'_>) -> Result<HookDefinition, Problem> {
    let (priority, observer) = (options.get("priority"), options.get("observer").flag()?.unwrap_or_default());
    if priority.is_set() && !priority.value.is_number() {
        return Err(priority.problem("must be a number").with_hint("write it without quotes, like 10"));
    }
    let priority = priority.value.as_f64().unwrap_or_default();
    Ok(HookDefinition { id, event, priority, observer, timeout_ms: None })
}

fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_control() || c == ' ').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

fn config_schema(node: &Node<'_>) -> Result<Option<Value>, Problem> {
    node.entries()?;
    node.straight_quotes()?;
    let mut schema = node.value.clone();
    if let Value::Object(keywords) = &mut schema {
        keywords.retain(|_, value| !value.is_null());
    }
    Ok(node.is_set().then_some(schema))
}
