//! Where plugins come from. Every kind of source ends as a folder on this machine.

use std::path::Path;

use openclaw_manifest::{Context, PluginSpec, Problem, find_plugins};

use crate::Packages;

/// One plugin of a source, not yet copied.
pub struct Fetched {
    pub spec: PluginSpec,
    /// What an update fetches again. Two plugins with the same id and source are the same plugin.
    pub source: String,
}

impl Fetched {
    pub fn folder(folder: &Path) -> Result<Self, Problem> {
        let spec = PluginSpec::read(folder)?;
        Ok(Self { source: spec.root.display().to_string(), spec })
    }
}

impl Packages<'_> {
    /// The plugins in `source`, or those of them that `only` names. One that cannot be read does not
    /// stop the others.
    pub fn fetch(&self, source: &str, only: &[String]) -> Result<Vec<Result<Fetched, Problem>>, Problem> {
        const HINT: &str = "name a plugin's folder, or a folder with plugins in it";
        let root = Path::new(source).canonicalize().context(format_args!("cannot open {source}"));
        let root = root.map_err(|problem| problem.with_hint(HINT))?;
        if !root.is_dir() {
            return Err(Problem::new(format!("{source} is not a folder")).with_hint(HINT));
        }
        let mut folders = find_plugins(&root);
        if folders.is_empty() {
            // Reading it gives the error that lists the kinds of manifest.
            folders.push(root);
        }
        let all: Vec<_> = folders.iter().map(|folder| Fetched::folder(folder)).collect();
        if only.is_empty() {
            return Ok(all);
        }
        let ids: Vec<_> = all.iter().flatten().map(|plugin| plugin.spec.id.as_str()).collect();
        if let Some(missing) = only.iter().find(|id| !ids.contains(&id.as_str())) {
            all.iter().filter_map(|it| it.as_ref().err()).for_each(|problem| self.frontend.warn(problem));
            let problem = Problem::new(format!("{source} has no plugin `{missing}`"));
            return Err(problem.with_hint(format!("it has: {}", ids.join(", "))));
        }
        Ok(all.into_iter().flatten().filter(|plugin| only.contains(&plugin.spec.id)).map(Ok).collect())
    }
}
