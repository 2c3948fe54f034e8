//! Finds hooks on events that do not exist.

use std::path::Path;
use std::sync::LazyLock;

use openclaw_core::unknown_event;
use openclaw_manifest::{PluginSpec, Problem};
use openclaw_protocol::events;
use regex_lite::Regex;

use crate::copy::own_files;

const SOURCES: [&str; 8] = ["py", "js", "cjs", "mjs", "ts", "cts", "mts", "rs"];
const LARGEST_FILE: u64 = 1 << 20;
const MOST_BYTES: u64 = 16 << 20;
const MOST_FINDINGS: usize = 50;

static REGISTRATION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r#"(?:@hook\(|\bapi\.on\(|\bregisterHook\(|\bhookName:|\bHook::new\()\s*["'`]([\w.:/*-]+)["'`]"#;
    Regex::new(pattern).expect("the pattern is valid")
});

fn fault(event: &str) -> Option<Problem> {
    events::resolve(event).is_empty().then(|| unknown_event(event).into())
}

pub fn in_manifest(spec: &PluginSpec) -> impl Iterator<Item = Problem> {
    let faults = spec.declared.hooks.iter().filter_map(|hook| fault(&hook.event));
    faults.take(MOST_FINDINGS).map(|problem| problem.about(spec.manifest.display()))
}

/// Only names that are written out are seen, and those in comments too.
pub fn in_source(root: &Path) -> Vec<Problem> {
    let mut files: Vec<_> = own_files(root).filter(|entry| entry.file_type().is_file()).collect();
    files.retain(|file| file.path().extension().is_some_and(|it| SOURCES.iter().any(|source| it == *source)));
    files.sort_by(|one, other| one.path().cmp(other.path()));
    let (mut found, mut bytes) = (Vec::new(), 0);
    for file in files {
        let size = file.metadata().map_or(0, |file| file.len());
        if size > LARGEST_FILE || bytes > MOST_BYTES {
            continue;
        }
        bytes += size;
        let text = std::fs::read_to_string(file.path()).unwrap_or_default();
        let faults = REGISTRATION.captures_iter(&text).filter_map(|found| {
            let event = found.get(1)?;
            let problem = fault(event.as_str())?;
            let line = text[..event.start()].split('\n').count();
            Some(problem.about(format_args!("{}:{line}", file.path().display())))
        });
        found.extend(faults.take(MOST_FINDINGS - found.len()));
    }
    found
}
