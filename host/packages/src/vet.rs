//! Puts a plugin to the `before_install` guards, before any of its code runs.

use openclaw_core::Remembered;
use openclaw_manifest::{PluginSpec, Problem, discover};
use openclaw_protocol::to_json;
use serde_json::json;

use crate::Packages;

impl Packages<'_> {
    /// An error is a refusal.
    pub(crate) async fn vet(&self, spec: &PluginSpec, source: &str, is_update: bool) -> Result<(), Problem> {
        const EVENT: &str = "before_install";
        let plugins = discover(self.paths)?.plugins;
        if !plugins.iter().any(|plugin| plugin.enabled && Remembered::hears(self.paths, plugin, EVENT)) {
            return Ok(());
        }
        let payload = to_json(&json!({
            "targetType": "plugin",
            "targetName": spec.id,
            "sourcePath": spec.root,
            "sourcePathKind": "directory",
            "request": {"mode": if is_update { "update" } else { "install" }, "requestedSpecifier": source},
            "plugin": {"pluginId": spec.id, "version": spec.version, "permissions": spec.permissions},
        }))?;
        let (result, reason) = self.frontend.emit(EVENT, payload).await?;
        if let Some(findings) = result.get("findings").filter(|findings| findings.get() != "[]") {
            self.frontend.warn(&Problem::new(format!("a hook has findings on {}: {findings}", spec.id)));
        }
        reason.map_or(Ok(()), |reason| Err(Problem::new(format!("{} was blocked: {reason}", spec.id))))
    }
}
