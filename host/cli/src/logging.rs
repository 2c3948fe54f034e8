//! The log of a command that runs as a server.

use std::io;
use std::sync::OnceLock;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

static IS_JSON: OnceLock<bool> = OnceLock::new();

/// False in a command that is no server, whatever the environment says.
pub fn is_json() -> bool {
    IS_JSON.get() == Some(&true)
}

/// Only the first call counts.
pub fn start() {
    let setting = |name| std::env::var(name).ok().filter(|it| !it.is_empty()).map(|it| it.to_lowercase());
    let format = setting("OPENCLAW_LOG_FORMAT");
    if IS_JSON.set(format.as_deref() == Some("json")).is_err() {
        return;
    }
    let level = setting("OPENCLAW_LOG").map(|level| level.parse::<LevelFilter>());
    // JSON is for a collector, which wants the plugins' logs too; those come at the level `info`.
    let usual = if is_json() { LevelFilter::INFO } else { LevelFilter::WARN };
    // The libraries' own lines quote requests and errors, and so a call's arguments.
    let ours = Targets::new().with_target("openclaw", level.clone().and_then(Result::ok).unwrap_or(usual));
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_ansi(false).with_target(false);
    let lines = if is_json() { lines.json().flatten_event(true).boxed() } else { lines.boxed() };
    tracing_subscriber::registry().with(lines).with(ours).init();

    if let Some(Err(_)) = level {
        tracing::warn!("OPENCLAW_LOG is ignored: it must be off, error, warn, info, debug or trace");
    }
    if format.is_some_and(|format| format != "json" && format != "text") {
        tracing::warn!("OPENCLAW_LOG_FORMAT is ignored: it must be text or json");
    }
}
