//! `openclaw_plugin.yaml`: a plugin in any language.

use std::path::Path;

use openclaw_protocol::messages::{Registrations, ToolDefinition};
use serde_json::{Value, json};
use walkdir::WalkDir;

use super::entry::{self, INDEX_FILES, JAVASCRIPT, TYPESCRIPT, has_extension};
use super::{COMMON_KEYS, common, config_schema, hook_definition};
use crate::document::{Document, Node};
use crate::fingerprint::NOT_SOURCE;
use crate::{Activation, Code, McpServer, PluginSpec, Problem};

const ENTRY_FORMS: &str = "set `entry` to a .py, .js or .ts file, to package.module:Class or to the name of a \
                           Rust binary; for any other program, set `command`";

pub(super) fn read(root: &Path, file: &Path) -> Result<PluginSpec, Problem> {
    let document = Document::read(file)?;
    let manifest = document.root();
    manifest.spelt_right(
        &[&COMMON_KEYS[..], &["entry", "command", "mcp", "provides", "config_schema"]].concat(),
    )?;
    let provides = Provides::read(&manifest.get("provides"))?;
    let spec = common(root, &document, &Document::default(), || code(root, &manifest, &provides))?;
    Ok(PluginSpec {
        config_schema: config_schema(&manifest.get("config_schema"))?,
        activation: Activation::read(&manifest.get("activation"))?.unwrap_or_default(),
        declared: Registrations { requires: spec.declared.requires.clone(), ..provides.declared },
        ..spec
    })
}

#[derive(Default)]
struct Provides {
    declared: Registrations,
    /// Those with a Python `handler`, as the SDK takes them.
    tools: Vec<Value>,
    hooks: Vec<Value>,
}

impl Provides {
    fn read(node: &Node<'_>) -> Result<Self, Problem> {
        node.spelt_right(&["tools", "hooks"])?;
        let mut provides = Self::default();
        for tool in node.get("tools").items()? {
            let name = subject(&tool, &["name", "description", "handler"])?;
            let description = tool.get("description").text()?;
            let fields = json!({"name": name, "description": description});
            provides.tools.extend(with_handler(fields, &tool)?);
            provides.declared.tools.push(ToolDefinition { description, ..ToolDefinition::named(name) });
        }
        for (index, hook) in node.get("hooks").items()?.iter().enumerate() {
            let event = subject(hook, &["event", "handler", "priority", "observer"])?;
            provides.declared.hooks.push(hook_definition(format!("declared-{index}"), event.clone(), hook)?);
            let (priority, observer) = (hook.get("priority").value, hook.get("observer").flag()?);
            let fields = json!({"event": event, "priority": priority, "observer": observer});
            provides.hooks.extend(with_handler(fields, hook)?);
        }
        Ok(provides)
    }
}

/// The value of the first of `keys`, for which a bare string is short.
fn subject(item: &Node<'_>, keys: &[&str]) -> Result<String, Problem> {
    if item.value.is_string() {
        return item.required_text();
    }
    item.spelt_right(keys)?;
    item.get(keys[0]).required_text()
}

fn with_handler(mut fields: Value, item: &Node<'_>) -> Result<Option<Value>, Problem> {
    let Some(handler) = item.get("handler").text()? else { return Ok(None) };
    fields["handler"] = handler.into();
    if let Value::Object(fields) = &mut fields {
        fields.retain(|_, value| !value.is_null());
    }
    Ok(Some(fields))
}

#[derive(Clone, Copy)]
enum Language {
    Python,
    Node,
    Rust,
}

fn code(root: &Path, manifest: &Node<'_>, provides: &Provides) -> Result<Code, Problem> {
    let (entry, command) = (manifest.get("entry"), manifest.get("command"));
    if manifest.get("mcp").is_set() {
        return match [entry, command].into_iter().find(Node::is_set) {
            Some(other) => Err(other.problem("cannot be used with `mcp`").with_hint("remove one of them")),
            None => McpServer::read(&manifest.get("mcp")).map(Code::Mcp),
        };
    }
    if command.is_set() {
        if entry.is_set() {
            return Err(entry.problem("cannot be used with `command`").with_hint("remove one of them"));
        }
        return program(root, &command);
    }
    let main = entry.text()?;
    let language = match main.as_deref() {
        Some(main) => language_of_entry(root, main).ok_or_else(|| {
            entry.problem(format!("cannot tell how to run {main:?}")).with_hint(ENTRY_FORMS)
        })?,
        None if !provides.tools.is_empty() || !provides.hooks.is_empty() => Language::Python,
        None => language_of_folder(root).map_err(|problem| manifest.blame(problem))?,
    };
    match language {
        Language::Node => entry::node(root, &entry, &entry::package_json(root)?),
        Language::Rust => Ok(Code::Rust { binary: main }),
        Language::Python => {
            let main = main.map(|main| python_main(root, &entry, main)).transpose()?;
            let paths: Vec<_> =
                [root.join("src"), root.to_owned()].into_iter().filter(|it| it.is_dir()).collect();
            let (tools, hooks) = (&provides.tools, &provides.hooks);
            let entry =
                json!({"dialect": "openclaw", "paths": paths, "main": main, "tools": tools, "hooks": hooks});
            Ok(Code::Python { entry })
        }
    }
}

fn language_of_entry(root: &Path, main: &str) -> Option<Language> {
    let is_name = |name: &str, more: char| {
        name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == more)
    };
    if has_extension(main, &JAVASCRIPT) || has_extension(main, &TYPESCRIPT) {
        Some(Language::Node)
    } else if has_extension(main, &["py"]) {
        Some(Language::Python)
    } else if is_name(main, '-') && root.join("Cargo.toml").exists() && !has_module(root, main) {
        Some(Language::Rust)
    } else {
        let is_module = main.splitn(2, ':').all(|part| is_name(part.trim_start_matches('_'), '.'));
        (is_module && !root.join(main).is_file()).then_some(Language::Python)
    }
}

fn has_module(root: &Path, module: &str) -> bool {
    let relative = module.replace('.', "/");
    [root.join("src").join(&relative), root.join(&relative)]
        .iter()
        .any(|it| it.is_dir() || it.with_extension("py").is_file())
}

fn python_main(root: &Path, entry: &Node<'_>, main: String) -> Result<String, Problem> {
    if has_extension(&main, &["py"]) {
        let file = entry::existing(root, entry, &main)?;
        return Ok(file.strip_prefix(root).unwrap_or(&file).to_string_lossy().into_owned());
    }
    let module = main.split(':').next().unwrap_or_default();
    // A project's build may put its modules anywhere.
    if has_module(root, module) || root.join("pyproject.toml").exists() {
        return Ok(main);
    }
    Err(entry
        .problem(format!("the module {module:?} is in neither the folder nor its src"))
        .with_hint(ENTRY_FORMS))
}

fn language_of_folder(root: &Path) -> Result<Language, Problem> {
    let has = |file: &str| root.join(file).exists();
    let has_python = |depth| {
        let walk = WalkDir::new(root).min_depth(1).max_depth(depth).into_iter();
        let own = walk.filter_entry(|it| !NOT_SOURCE.iter().any(|name| it.file_name() == *name));
        own.take(1000).flatten().any(|it| has_extension(it.path(), &["py"]))
    };
    let signs = [
        (has("Cargo.toml"), Language::Rust, "Rust"),
        (has("pyproject.toml") || has_python(1), Language::Python, "Python"),
        (has("package.json") || INDEX_FILES.into_iter().any(has), Language::Node, "Node"),
    ];
    let found: Vec<_> = signs.into_iter().filter(|sign| sign.0).collect();
    let fault = match found.as_slice() {
        [(_, language, _)] => return Ok(*language),
        [] if has_python(3) => return Ok(Language::Python),
        [] => "the folder has no Python, Node or Rust code".to_owned(),
        several => {
            let names: Vec<_> = several.iter().map(|sign| sign.2).collect();
            format!("the plugin could be in {}", names.join(" or "))
        }
    };
    Err(Problem::new(fault).with_hint(ENTRY_FORMS))
}

fn program(root: &Path, command: &Node<'_>) -> Result<Code, Problem> {
    let words = if command.value.is_string() {
        let words = shell_words::split(&command.required_text()?)
            .map_err(|error| command.problem(error.to_string()))?;
        if words.iter().any(|word| ["|", "||", "&&", ";", ">", "<"].contains(&word.as_str())) {
            return Err(command.problem("is not run by a shell").with_hint("write it as [sh, -c, \"…\"]"));
        }
        words
    } else {
        command
            .items()?
            .iter()
            .map(|word| Ok(word.text()?.unwrap_or_default()))
            .collect::<Result<_, Problem>>()?
    };
    let program = words.first().filter(|word| !word.is_empty());
    let program =
        program.ok_or_else(|| command.problem("is empty").with_hint("name a program, like ./plugin.sh"))?;
    if program.contains('/') && !program.starts_with('/') {
        entry::existing(root, command, program)?;
    }
    Ok(Code::Command(words))
}
