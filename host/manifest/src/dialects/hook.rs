//! `HOOK.md`: one handler file, described by the tutorial's front matter or upstream's.

use std::path::Path;

use openclaw_protocol::messages::HookDefinition;
use serde_json::json;

use super::entry::{self, has_extension};
use super::{COMMON_KEYS, common_as, hook_definition};
use crate::document::{Document, Node};
use crate::names::id_from_folder;
use crate::permissions::grantable_variable;
use crate::{Activation, Code, PluginSpec, Problem};

pub(crate) const FILE: &str = "HOOK.md";
const HANDLERS: [&str; 10] = [
    "handler.ts",
    "handler.js",
    "handler.mjs",
    "handler.cjs",
    "handler.py",
    "index.ts",
    "index.js",
    "index.mjs",
    "index.cjs",
    "index.py",
];

/// A hook whose front matter is sound. It is a guard even if it cannot run.
pub(crate) struct FileHook {
    pub spec: PluginSpec,
    /// Whether its handler, and the programs that it needs, are there.
    pub runnable: Result<(), Problem>,
    /// The variables that it cannot do without.
    pub variables: Vec<String>,
}

pub(super) fn read(root: &Path, file: &Path) -> Result<PluginSpec, Problem> {
    let hook = FileHook::read(root, file)?;
    hook.runnable.map(|()| hook.spec)
}

impl FileHook {
    pub fn read(root: &Path, file: &Path) -> Result<Self, Problem> {
        let document = Document::read(file)?;
        let manifest = document.root();
        manifest.spelt_right(&[&COMMON_KEYS[..], &["event", "priority", "observer", "metadata"]].concat())?;
        let upstream = manifest.get("metadata").get("openclaw");
        upstream.spelt_right(&["events", "export", "os", "requires", "always"])?;
        check_system(&upstream.get("os"))?;

        let is_upstream = !manifest.get("event").is_set() && upstream.get("events").is_set();
        let events = if is_upstream { upstream.get("events") } else { manifest.get("event") };
        let hooks = definitions(&events, &manifest)?;
        let wanted = hooks
            .iter()
            .map(|it| json!({"event": it.event, "priority": it.priority, "observer": it.observer}));
        let wanted: Vec<_> = wanted.collect();
        let found: Vec<_> =
            HANDLERS.iter().map(|name| entry::inside(root, name)).collect::<Result<_, _>>()?;
        let found = found.into_iter().flatten().next();
        let main = found.clone().unwrap_or_else(|| root.join(HANDLERS[0]));
        let export = upstream.get("export").text()?;
        let code = if has_extension(&main, &["py"]) {
            let export = export.filter(|name| name != "default").unwrap_or_else(|| "handler".into());
            let main = main.strip_prefix(root).unwrap_or(&main).to_string_lossy();
            let entry =
                json!({"dialect": "hook", "paths": [root], "main": main, "export": export, "hooks": wanted});
            Code::Python { entry }
        } else {
            let entry = json!({
                "dialect": "hook",
                "main": main.to_string_lossy(),
                "style": if is_upstream { "upstream" } else { "tutorial" },
                "export": export.as_deref().unwrap_or("default"),
                "hooks": wanted,
            });
            Code::Node { main, entry }
        };

        let is_named = manifest.get("id").is_set() || manifest.get("name").is_set();
        let name = if is_named { super::id(&manifest)? } else { id_from_folder(root) };
        let mut spec = common_as(name, root, &document, &Document::default(), || Ok(code))?;
        spec.declared.hooks = hooks;
        spec.activation = Activation::read(&manifest.get("activation"))?.unwrap_or_default();

        let (mut runnable, mut variables) = (Ok(()), Vec::new());
        if upstream.get("always").flag()? != Some(true) {
            let requires = upstream.get("requires");
            runnable = check_programs(&requires);
            for name in requires.get("env").items()? {
                variables.push(grantable_variable(&name.required_text()?).map_err(|it| name.blame(it))?);
            }
        }
        spec.permissions.env.extend(variables.clone());
        if found.is_none() {
            let problem = Problem::new(format!("{} has no handler", root.display()));
            runnable = Err(problem.with_hint("add handler.ts, handler.js or handler.py beside HOOK.md"));
        }
        Ok(Self { spec, runnable, variables })
    }
}

fn definitions(events: &Node<'_>, manifest: &Node<'_>) -> Result<Vec<HookDefinition>, Problem> {
    let mut hooks: Vec<HookDefinition> = Vec::new();
    for item in events.items()? {
        let event = item.required_text()?;
        // Taken as one unknown name, these would leave a guard unasked.
        if event.contains([',', ' ', '，']) {
            let problem = item.problem(format!("{event:?} is not one event"));
            return Err(problem.with_hint("write a list, like [session.start, session.end]"));
        }
        if !hooks.iter().any(|hook| hook.event == event) {
            hooks.push(hook_definition(format!("{event}#1"), event, manifest)?);
        }
    }
    if hooks.is_empty() {
        let hint = "name one, like `event: message.received`; `openclaw hooks events` lists them";
        return Err(events.problem("is missing").with_hint(hint));
    }
    Ok(hooks)
}

fn texts(list: &Node<'_>) -> Result<Vec<String>, Problem> {
    list.items()?.iter().map(Node::required_text).collect()
}

fn check_system(os: &Node<'_>) -> Result<(), Problem> {
    // Upstream uses Node's names.
    let here = std::env::consts::OS.replace("macos", "darwin");
    let wanted = texts(os)?;
    if wanted.is_empty() || wanted.contains(&here) {
        return Ok(());
    }
    Err(os.problem(format!("the hook is for {}, and this is {here}", wanted.join(" or ").escape_debug())))
}

fn check_programs(requires: &Node<'_>) -> Result<(), Problem> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_missing = |name: &String| !std::env::split_paths(&path).any(|folder| folder.join(name).is_file());
    let lacks = |key: &str, names: &str| {
        let problem = requires.get(key).problem(format!("the hook needs {}", names.escape_debug()));
        Err(problem.with_hint("install it on the host's PATH"))
    };
    let (all, any) = (texts(&requires.get("bins"))?, texts(&requires.get("anyBins"))?);
    match all.into_iter().find(is_missing) {
        Some(name) => lacks("bins", &name),
        None if !any.is_empty() && any.iter().all(is_missing) => lacks("anyBins", &any.join(" or ")),
        None => Ok(()),
    }
}
