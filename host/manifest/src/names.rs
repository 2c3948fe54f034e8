//! Which names are safe, and which known name a misspelt one was meant to be.

use std::path::Path;

use sha2::{Digest, Sha256};

use crate::{Problem, hook_name};

const LONGEST: usize = 64;

fn is_plain(text: &str, punctuation: &str) -> bool {
    text.len() <= LONGEST
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
        && !text.contains("..")
}

/// Refuses an id that is unsafe as a file name or on a command line.
pub fn check_id(id: &str) -> Result<(), Problem> {
    if is_plain(id, "._-") && !id.eq_ignore_ascii_case("installed.json") {
        return Ok(());
    }
    Err(Problem::new(format!("{id:?} cannot be a plugin's id")).with_hint(format!(
        "use up to {LONGEST} ASCII letters, digits, `-`, `_` and `.`, starting with a letter or digit, like my-plugin"
    )))
}

/// Refuses a version that is unsafe as a file name or on a command line.
pub fn check_version(version: &str) -> Result<(), Problem> {
    if is_plain(version, "._-+") && version.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
    {
        return Ok(());
    }
    Err(Problem::new(format!("{version:?} cannot be a version"))
        .with_hint("write it like 1.0.0 or 2.1.0-rc.1"))
}

/// A safe id for a plugin whose manifest gives none.
pub(crate) fn id_from_folder(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    match check_id(&name) {
        Ok(()) => name.into_owned(),
        Err(_) => format!("plugin-{}", hex::encode(&Sha256::digest(name.as_bytes())[..4])),
    }
}

pub(crate) fn is_variable(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// `text` as the name of a variable, such as `API_KEY` for `api-key`.
pub fn variable_name(text: &str) -> String {
    let name = text.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if is_variable(&name) { name } else { format!("_{name}") }
}

pub(crate) fn is_upper_case_variable(name: &str) -> bool {
    is_variable(name) && !name.contains(char::is_lowercase)
}

/// Whether `text` shows on a terminal as what it is: no escapes, line breaks or reordering.
pub(crate) fn is_printable(text: &str) -> bool {
    !text.contains(|c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'))
}

/// `name` in lower case, without its punctuation.
pub(crate) fn folded(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The one of `known` that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    closest(name, known, |length| (length / 3).max(1))
}

/// The plugin whose id is `name`, or else the file hook of that name.
pub fn find_named<'a, T>(name: &str, all: &'a [T], id: impl Fn(&T) -> &str) -> Result<&'a T, Problem> {
    let hook = || all.iter().find(|it| hook_name(id(it)) == Some(name.strip_prefix("hook:").unwrap_or(name)));
    all.iter().find(|it| id(it) == name).or_else(hook).ok_or_else(|| {
        let hint = match nearest(name, all.iter().map(|it| hook_name(id(it)).unwrap_or(id(it)))) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "`openclaw plugins list` shows what there is".to_owned(),
        };
        Problem::new(format!("there is no plugin `{name}`")).with_hint(hint)
    })
}

/// Like [`nearest`], but sure enough to refuse a name that would otherwise be let through.
pub(crate) fn surely_meant<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    closest(name, known, |length| (length / 5).min(2))
}

fn closest<'a>(
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
    edits_allowed: fn(usize) -> usize,
) -> Option<&'a str> {
    let name = folded(name);
    let scored = known.into_iter().map(|known| (strsim::osa_distance(&name, &folded(known)), known));
    scored.filter(|(edits, known)| *edits <= edits_allowed(known.len())).min().map(|(_, known)| known)
}

/// The hint for a `name` that is none of `known`.
pub(crate) fn suggestion(name: &str, known: &[&str]) -> String {
    match nearest(name, known.iter().copied()) {
        Some(near) => format!("did you mean `{}`?", near.escape_debug()),
        None if known.is_empty() => "remove it".to_owned(),
        None => format!("the choices are {}", known.join(", ").escape_debug()),
    }
}

/// `text`, which may be a plugin's, as one harmless word of a command.
pub(crate) fn shell_word(text: &str) -> String {
    let plain = text.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c));
    let text = text.trim_start_matches('-').replace(char::is_control, " ");
    if plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
