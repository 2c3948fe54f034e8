//! Finds the file where a plugin's code starts, which must lie inside its folder.

use std::fs::FileType;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::document::{Document, Node};
use crate::paths::normalized;
use crate::{Code, Problem};

pub(super) const JAVASCRIPT: [&str; 3] = ["js", "mjs", "cjs"];
pub(super) const TYPESCRIPT: [&str; 4] = ["ts", "mts", "cts", "tsx"];
pub(super) const INDEX_FILES: [&str; 4] = ["index.ts", "index.js", "index.mjs", "index.cjs"];

pub(super) fn has_extension(file: impl AsRef<Path>, extensions: &[&str]) -> bool {
    file.as_ref().extension().is_some_and(|it| extensions.iter().any(|extension| it == *extension))
}

/// The real path of the file `relative`, if there is one.
pub(crate) fn inside(root: &Path, relative: &str) -> Result<Option<PathBuf>, Problem> {
    let written = root.join(relative.replace('\\', "/"));
    // `root` is real, so a name right inside it needs resolving only if it is a link.
    if !relative.trim_start_matches("./").contains(['/', '\\']) && !written.ends_with("..") {
        let kind = written.symlink_metadata().map(|file| file.file_type());
        if !kind.as_ref().is_ok_and(FileType::is_symlink) {
            return Ok(kind.is_ok_and(|kind| kind.is_file()).then(|| normalized(&written)));
        }
    }
    let real = written.canonicalize().ok();
    if !real.clone().unwrap_or_else(|| normalized(&written)).starts_with(root) {
        let problem = Problem::new(format!("{relative:?} leads outside the plugin's folder"));
        return Err(problem.with_hint("move the file into the folder, and name it by a relative path"));
    }
    Ok(real.filter(|file| file.is_file()))
}

/// The file that `node` names.
pub(super) fn existing(root: &Path, node: &Node<'_>, relative: &str) -> Result<PathBuf, Problem> {
    let found = inside(root, relative).map_err(|problem| node.blame(problem))?;
    found.or_else(|| to_be_built(root, relative)).ok_or_else(|| {
        let hint = if has_extension(relative, &JAVASCRIPT) && root.join("tsconfig.json").exists() {
            "compile the plugin first: run `npx tsc` in its folder"
        } else {
            "build the plugin if the file is generated, or correct the path"
        };
        node.problem(format!("the file {relative:?} is missing")).with_hint(hint)
    })
}

/// A missing file that an install may yet make, by running the package's `build` script.
fn to_be_built(root: &Path, relative: &str) -> Option<PathBuf> {
    let builds = package_json(root).ok()?.root().get("scripts").get("build").is_set();
    let file = normalized(&root.join(relative.replace('\\', "/")));
    (builds && has_extension(relative, &JAVASCRIPT) && !file.is_symlink()).then_some(file)
}

pub(crate) fn package_json(root: &Path) -> Result<Document, Problem> {
    inside(root, "package.json")?.map_or_else(|| Ok(Document::default()), |file| Document::read(&file))
}

/// A Node plugin: the manifest's `entry`, or else what `package` chooses.
pub(super) fn node(root: &Path, entry: &Node<'_>, package: &Document) -> Result<Code, Problem> {
    let mut files = match entry.text()? {
        Some(relative) => {
            vec![flattened(root, &relative).map_or_else(|| existing(root, entry, &relative), Ok)?]
        }
        None => chosen_by(root, &package.root())?,
    };
    if files.is_empty() {
        let problem = entry.problem("is missing, and there is no index.js or index.ts");
        return Err(problem.with_hint("set it to the plugin's main file"));
    }
    let main = files.remove(0);
    let mut entry = json!({"dialect": "openclaw", "main": main.to_string_lossy()});
    if !files.is_empty() {
        entry["others"] = files.iter().map(|file| json!(file.to_string_lossy())).collect();
    }
    Ok(Code::Node { entry, main })
}

/// BSD's `cp -r dist/ plugin/` copies what is in `dist`, where GNU's copies the folder.
fn flattened(root: &Path, relative: &str) -> Option<PathBuf> {
    let (folder, rest) = relative.trim_start_matches("./").split_once('/')?;
    let is_copy = !root.join(folder).exists() && !root.join("tsconfig.json").exists();
    is_copy.then(|| inside(root, rest).ok()?)?
}

/// Upstream's order of choice, and then `main`.
fn chosen_by(root: &Path, package: &Node<'_>) -> Result<Vec<PathBuf>, Problem> {
    let first_found = |files: &[String]| files.iter().find_map(|file| inside(root, file).ok()?);
    let runnable = |item: &Node<'_>| {
        let file = item.required_text()?;
        let in_folder = INDEX_FILES.map(|index| format!("{file}/{index}"));
        let found = first_found(&built_twins(&file)).or_else(|| first_found(&in_folder));
        found.map_or_else(|| existing(root, item, &file), Ok)
    };
    for key in ["runtimeExtensions", "extensions"] {
        let items = package.get("openclaw").get(key).items()?;
        if !items.is_empty() {
            return items.iter().map(runnable).collect();
        }
    }
    let main = package.get("main");
    match first_found(&INDEX_FILES.map(str::to_owned)) {
        None => main.text()?.iter().map(|file| existing(root, &main, file)).collect(),
        Some(index) => Ok(vec![index]),
    }
}

/// Where the compiled form of a TypeScript file may be, best first.
fn built_twins(file: &str) -> Vec<String> {
    let Some((stem, _)) =
        file.trim_start_matches("./").rsplit_once('.').filter(|_| has_extension(file, &TYPESCRIPT))
    else {
        return Vec::new();
    };
    let stems =
        [format!("dist/{}", stem.trim_start_matches("src/")), format!("dist/{stem}"), stem.to_owned()];
    stems.iter().flat_map(|stem| JAVASCRIPT.map(|extension| format!("{stem}.{extension}"))).collect()
}
