//! Settings that make another program start this one, whatever its `PATH` and folder.

use std::path::PathBuf;

use openclaw_manifest::{Context, Paths, Problem};
use serde_json::Value;

use crate::output;

pub fn program() -> Result<String, Problem> {
    text(std::env::current_exe().context("cannot find this program")?)
}

/// The state folder, unless it is the default one.
pub fn unusual_state(paths: &Paths) -> Result<Option<String>, Problem> {
    (Paths::default_state()? != paths.state).then(|| text(paths.state.clone())).transpose()
}

pub fn print(settings: &Value, file: &str) {
    output::json(settings);
    output::note(format_args!("Merge this into {file}."));
}

fn text(path: PathBuf) -> Result<String, Problem> {
    path.into_os_string()
        .into_string()
        .map_err(|path| Problem::new(format!("the path {path:?} is not UTF-8")))
}
