//! Checks a plugin's folder or archive. It reads files and runs none of them.

mod events;

use std::path::{Path, PathBuf};

use openclaw_manifest::{Code, Context, PluginSpec, Problem, find_plugins};
use serde::Serialize;
use walkdir::WalkDir;

use crate::open_archive;
use crate::pack::secrets::is_secret;

#[derive(Default, Serialize)]
pub struct Validation {
    pub valid: bool,
    pub id: Option<String>,
    pub version: Option<String>,
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
    /// If the manifest could be read. For an archive, its paths lead to a folder that is gone.
    #[serde(skip)]
    pub spec: Option<PluginSpec>,
}

/// Checks the plugin in the folder or archive at `path`. It blocks.
pub fn validate(path: &Path) -> Validation {
    let mut report = Validation::default();
    let checked = if path.is_dir() { report.check_folder(path) } else { report.check_archive(path) };
    report.errors.extend(checked.err());
    report.valid = report.errors.is_empty();
    report
}

impl Validation {
    /// The plugin, or else its first error.
    pub fn into_result(self) -> Result<PluginSpec, Problem> {
        match (self.errors.into_iter().next(), self.spec) {
            (None, Some(spec)) => Ok(spec),
            (error, _) => Err(error.unwrap_or_else(|| Problem::new("nothing has been validated"))),
        }
    }

    fn check_folder(&mut self, folder: &Path) -> Result<(), Problem> {
        let spec = PluginSpec::read(folder)?;
        self.errors.extend(spec.config_validator().err());
        self.errors.extend(missing_handlers(&spec));
        self.errors.extend(events::in_manifest(&spec));
        self.warnings.extend(events::in_source(&spec.root));
        if spec.version == "0.0.0" {
            let problem = Problem::new("the plugin has no version");
            self.warnings.push(problem.with_hint("give it one in the manifest, such as 1.0.0"));
        }
        (self.id, self.version) = (Some(spec.id.clone()), Some(spec.version.clone()));
        self.spec = Some(spec);
        Ok(())
    }

    fn check_archive(&mut self, file: &Path) -> Result<(), Problem> {
        let missing = file.metadata().context(format_args!("cannot open {}", file.display()));
        missing.map_err(|problem| problem.with_hint("name a plugin's folder, or an archive of one"))?;
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let unpacked = open_archive(file, scratch.path())?;
        let checked = match find_plugins(&unpacked).as_slice() {
            [] => Err(manifest_left_out(file, &unpacked)),
            [root] => self.check_folder(root),
            several => Err(Problem::new(format!("{} holds {} plugins", file.display(), several.len()))
                .with_hint("make an archive of each with `openclaw plugin pack`")),
        };
        self.errors.extend(checked.err().into_iter().chain(secrets(&unpacked)));
        for problem in self.errors.iter_mut().chain(&mut self.warnings) {
            problem.message = problem.message.replace(&format!("{}/", unpacked.display()), "");
        }
        Ok(())
    }
}

fn manifest_left_out(file: &Path, unpacked: &Path) -> Problem {
    let hint = if file.extension().is_some_and(|it| it == "whl") {
        "a wheel leaves out what lies beside pyproject.toml; use the .tar.gz from the same build"
    } else if unpacked.join("PKG-INFO").exists() {
        "`python -m build` left it out; run `echo 'include openclaw_plugin.yaml' >> MANIFEST.in` and build again"
    } else if unpacked.join("package.json").exists() {
        "add the manifest to `files` in package.json, or make the archive with `openclaw plugin pack`"
    } else {
        "make the archive with `openclaw plugin pack`"
    };
    Problem::new(format!("{} has no plugin manifest", file.display())).with_hint(hint)
}

fn secrets(root: &Path) -> Option<Problem> {
    // Packages ship keys for their own tests.
    let walk = WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|it| it.file_name() != "node_modules");
    let files = walk.flatten().filter(|entry| entry.file_type().is_file());
    let names = files.filter_map(|file| Some(file.path().strip_prefix(root).ok()?.to_owned()));
    let found: Vec<_> =
        names.filter(|name| is_secret(root, name)).take(20).map(|it| format!("{it:?}")).collect();
    (!found.is_empty()).then(|| {
        Problem::new(format!("the archive holds secrets: {}", found.join(", "))).with_hint(
            "make it with `openclaw plugin pack`, which leaves them out; if it was shared, revoke them",
        )
    })
}

/// Python handlers whose package is in the folder and whose module is not. Another may be a dependency's.
fn missing_handlers(spec: &PluginSpec) -> Vec<Problem> {
    let Code::Python { entry } = &spec.code else { return Vec::new() };
    let list = |key: &str| entry[key].as_array().into_iter().flatten();
    let has = |module: &str| {
        let mut places = list("paths").filter_map(|it| it.as_str()).map(PathBuf::from);
        places.any(|place| {
            let path = place.join(module.replace('.', "/"));
            path.is_dir() || path.with_extension("py").is_file()
        })
    };
    let handlers = list("tools").chain(list("hooks")).filter_map(|item| item["handler"].as_str());
    let modules = handlers.filter_map(|handler| Some(handler.split_once(':')?.0));
    let missing =
        modules.filter(|module| module.split_once('.').is_some_and(|(top, _)| has(top)) && !has(module));
    let problem = |module: &str| {
        Problem::new(format!("a handler's module {module:?} is missing"))
            .about(spec.manifest.display())
            .with_hint("correct the handler, or add the module")
    };
    missing.map(problem).collect()
}
