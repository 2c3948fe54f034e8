//! Recognises the sandbox's refusals in a plugin's error text, and says how to lift them.
//! The text is the plugin's: only a checked path or variable name from it is ever repeated.

use std::path::{Path, PathBuf};

use crate::names::{is_printable, is_upper_case_variable, shell_word};
use crate::paths::normalized;
use crate::permissions::grantable_variable;
use crate::secrets::store_command;
use crate::{Permissions, Plan};

const REFUSED: &[&str] = &[
    "permission denied",
    "permissiondenied",
    "operation not permitted",
    "eacces",
    "eperm",
    "read-only file system",
];
const NO_CONNECTION: &[&str] = &[
    "eai_again",
    // Without the space, it is part of Python's ModuleNotFoundError.
    " enotfound",
    "name resolution",
    "name or service not known",
    "failed to lookup address",
    "dns error",
    "could not resolve host",
    "unable to resolve host",
    "network is unreachable",
    "enetunreach",
    "fetch failed",
    "all connection attempts failed",
    "couldn't connect to server",
    "could not connect to server",
    "error sending request",
];
const CONNECTING: &[&str] = &["connect", "socket", "urlopen", "getaddrinfo"];
const LISTENING: &[&str] = &["listen", "bind", "httpserver", "tcpserver"];
const SHARING_MEMORY: &[&str] = &["/dev/shm", "semlock", "sem_open", "shm_open", "shared_memory", "'/psm_"];
const WRITING: &[&str] = &[
    "creat",
    "writ",
    "mkdir",
    "makedirs",
    "touch",
    "unlink",
    "rename",
    "remove",
    "append",
    "\"w",
    "'w",
    "read-only",
];
const UNSET: &[&str] = &[
    "keyerror",
    "not set",
    "unset",
    "unbound variable",
    "missing",
    "required",
    "not defined",
    "undefined",
    "must be set",
    "notpresent",
    "environment variable",
    "env var",
];

fn mentions(text: &str, signs: &[&str]) -> bool {
    let text = text.to_ascii_lowercase();
    signs.iter().any(|sign| text.contains(sign))
}

pub(crate) fn explain(plan: &Plan, text: &str) -> Option<String> {
    const LOOKED_AT: usize = 16 << 10;
    let text = &text[text.ceil_char_boundary(text.len().saturating_sub(LOOKED_AT))..];
    let confinement = || refusal(plan, text).or_else(|| no_connection(plan, text));
    let explanation = plan.sandboxed.then(confinement).flatten().or_else(|| unset_variable(plan, text))?;
    Some(explanation).filter(|it| !plan.secrets.iter().any(|secret| secret.len() >= 8 && it.contains(secret)))
}

fn refusal(plan: &Plan, text: &str) -> Option<String> {
    let line = text.lines().rfind(|line| mentions(line, REFUSED))?;
    let (granted, none) = (&plan.permissions, Permissions::default());
    let path = path_in(line);
    if mentions(if path.is_some() { line } else { text }, SHARING_MEMORY) {
        return remedy(plan, "sharedMemory", &Permissions { shared_memory: true, ..none });
    }
    if let Some(path) = path {
        return refused_path(plan, path, text);
    }
    if mentions(text, LISTENING) {
        return remedy(plan, "listen", &Permissions { listen: true, network: !granted.network, ..none });
    }
    let network = remedy(plan, "network", &Permissions { network: true, ..none })?;
    // Python names the file whenever there is one.
    if mentions(text, CONNECTING) || line.contains("[Errno") && !line.contains(": '") {
        return Some(network);
    }
    line.contains("os error").then(|| format!("if this was a connection: {network}"))
}

fn no_connection(plan: &Plan, text: &str) -> Option<String> {
    let needed = Permissions { network: true, ..Permissions::default() };
    mentions(text, NO_CONNECTION).then(|| remedy(plan, "network", &needed))?
}

/// The absolute path that `line` complains of.
fn path_in(line: &str) -> Option<&str> {
    let quoted =
        [("'/", '\''), ("\"/", '"'), ("‘/", '’'), ("`/", '`')].into_iter().filter_map(|(open, close)| {
            let start = line.find(open)? + open.len() - 1;
            Some((start, line[start..].split_once(close)?.0))
        });
    // As in `run.sh: line 3: cannot create /a b: Permission denied`.
    let bare = || {
        let parts: Vec<_> = line.split(": ").collect();
        let subject = parts[parts.iter().rposition(|part| mentions(part, REFUSED))?.checked_sub(1)?];
        let start = if subject.starts_with('/') { 0 } else { subject.find(" /")? + 1 };
        Some(&subject[start..])
    };
    quoted.min().map(|(_, path)| path).or_else(bare)
}

fn refused_path(plan: &Plan, written: &str, text: &str) -> Option<String> {
    const LONGEST: usize = 1024;
    // A backtick would end the command as it is shown.
    if !is_printable(written) || written.contains('`') || written.len() > LONGEST {
        return None;
    }
    let path = normalized(Path::new(written));
    if path.starts_with(plan.data_dir()) {
        return None;
    }
    let context = text.replace(written, "");
    let in_state = plan
        .operator
        .state
        .as_ref()
        .is_some_and(|state| path.starts_with(state) && !path.starts_with(state.join("workspace")));
    let never = |what: &str| {
        Some(format!("{} is {what}, and cannot be granted to a plugin", shell_word(&path.to_string_lossy())))
    };
    if in_state || path.starts_with(&plan.home) {
        return never("part of the host's own state");
    } else if path.starts_with("/proc") {
        return never("private to the system or another process");
    } else if path.extension().is_some_and(|it| it == "sock") || context.contains("connect E") {
        return never("a Unix socket");
    }

    let is_readable = plan.permissions.may_read(&path) || path.starts_with(&plan.spec.root);
    let none = Permissions::default();
    // A refusal of what is not there was a refusal to create it, which takes its folder.
    let existing =
        path.ancestors().find(|it| it.exists()).filter(|it| it.parent().is_some()).map(PathBuf::from);
    match existing {
        Some(folder) if folder != path => {
            remedy(plan, "write", &Permissions { write: [folder].into(), ..none })
        }
        _ if is_readable || mentions(&context, WRITING) => {
            remedy(plan, "write", &Permissions { write: [path].into(), ..none })
        }
        _ => remedy(plan, "read", &Permissions { read: [path].into(), ..none }),
    }
}

fn unset_variable(plan: &Plan, text: &str) -> Option<String> {
    const ALWAYS_GIVEN: [&str; 5] = ["PATH", "HOME", "LANG", "LC_ALL", "TMPDIR"];
    let name = text.lines().rev().filter(|line| mentions(line, UNSET)).find_map(|line| {
        // Without an underscore a word in capitals may be anything, unless the line says what it is.
        let is_certain = mentions(line, &["unbound variable", "parameter not set"])
            || line.contains("KeyError") && text.contains("environ");
        line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').rfind(|word| {
            (3..=100).contains(&word.len())
                && is_upper_case_variable(word)
                && (is_certain || word.trim_matches('_').contains('_'))
                && !word.starts_with("ERR_")
                && !word.ends_with("_NOT_FOUND")
        })
    })?;
    if plan.env.contains_key(name) || ALWAYS_GIVEN.contains(&name) {
        return None;
    }
    let needed = Permissions { env: [grantable_variable(name).ok()?].into(), ..Permissions::default() };
    let cause = remedy(plan, "env", &needed)
        .unwrap_or_else(|| format!("{name} is not set in the host's environment"));
    Some(format!("{cause}; to store a value for it, run `{}`", store_command(plan.id(), name)))
}

/// How to give `needed`, whose name in `openclaw.yaml` is `key`, unless the plugin has it.
pub(crate) fn remedy(plan: &Plan, key: &str, needed: &Permissions) -> Option<String> {
    let (id, lacking) = (plan.id(), needed.difference(&plan.permissions));
    if lacking.is_empty() {
        return None;
    }
    let fix = if plan.operator.pinned.pins(key) {
        format!("openclaw.yaml decides this, so edit {}.permissions.{key} there", crate::entry_key(id))
    } else {
        format!("to allow it, run `openclaw plugin grant {id} {}`", lacking.words().join(" "))
    };
    Some(format!("{id} may not {}; {fix}", lacking.lines().join(" or ")))
}
