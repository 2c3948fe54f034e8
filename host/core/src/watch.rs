//! Refreshes a resident host when its config, its plugins folder or a hooks folder changes.

use std::sync::{Arc, Weak};
use std::time::Duration;

use notify::{Event, RecursiveMode, Watcher};
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::Host;
use crate::host::Inner;

/// Editors and `cp -r` write in several steps; a half-written state must not be acted on.
const QUIET: Duration = Duration::from_millis(200);

pub(crate) async fn follow(host: Weak<Inner>) {
    let Some((paths, closing)) = host.upgrade().map(|host| (host.paths.clone(), host.closing.clone())) else {
        return;
    };
    let touched = Arc::new(Notify::new());
    let (touch, config, plugins) = (touched.clone(), paths.config_file(), paths.plugins());
    // A config kept with the user's dotfiles is edited where the link leads.
    let real_config = config.canonicalize().unwrap_or_else(|_| config.clone());
    let mut folders = vec![paths.state.clone(), plugins.clone()];
    let hooks = paths.hooks();
    folders.extend(hooks.iter().chain([&real_config]).filter_map(|path| path.parent().map(Into::into)));
    folders.extend(paths.hooks());
    let watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
        let concerns_us = |path: &std::path::PathBuf| {
            [&config, &real_config].contains(&path)
                || path.starts_with(&plugins)
                || hooks.iter().any(|hooks| path.starts_with(hooks) || hooks.starts_with(path))
        };
        if event.is_ok_and(|event| !event.kind.is_access() && event.paths.iter().any(concerns_us)) {
            touch.notify_one();
        }
    });
    let mut watcher = match watcher {
        Ok(watcher) => watcher,
        Err(error) => return tracing::warn!("edits to the config apply only at the next command: {error}"),
    };
    let mut watch_what_there_is = || {
        // A hook is often written by hand, a file at a time, long after its folder was made.
        let entries = paths.hooks().into_iter().flat_map(std::fs::read_dir).flatten().flatten();
        for folder in folders.iter().cloned().chain(entries.map(|entry| entry.path())) {
            // A folder may not be there yet; its making is itself an event.
            let _ = watcher.watch(&folder, RecursiveMode::NonRecursive);
        }
    };
    let following = async {
        watch_what_there_is();
        loop {
            touched.notified().await;
            while timeout(QUIET, touched.notified()).await.is_ok() {}
            watch_what_there_is();
            let Some(host) = host.upgrade() else { return };
            if let Err(problem) = Host(host).refresh().await {
                tracing::warn!("the last good config stays in effect: {problem}");
            }
        }
    };
    closing.run_until_cancelled(following).await;
}
