//! Gives a project a copy of the SDK, and points its tools at that copy.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use openclaw_manifest::{Context, Problem};
use openclaw_runtimes::Language;

use super::{CARGO_CONFIG, create, exists};
use crate::copy::SDK_COPY;
use crate::store::remove;

/// A folder with this file needs no line in the project's own.
const IGNORE_ALL: &str = "*\n";

#[derive(Default)]
pub struct Types {
    pub written: Vec<PathBuf>,
    /// Settings files that the user has to edit, since they are never changed.
    pub advice: Vec<Problem>,
}

/// Brings the project's copy of the SDK up to date, and gives its folder.
pub fn copy_sdk(root: &Path, language: Language) -> Result<PathBuf, Problem> {
    let copies = root.join(SDK_COPY);
    if copies.is_symlink() {
        return Err(Problem::new(format!("{} is a link", copies.display())).with_hint("remove it"));
    }
    let (folder, sdk) = (copies.join(language.folder()), language.sdk());
    let stamp = folder.join(".version");
    // Cargo rebuilds whatever is written again.
    if !fs::read_to_string(&stamp).is_ok_and(|version| version == sdk.folder) {
        remove(&folder)?;
        sdk.write_into(&folder).context(format_args!("cannot write {}", folder.display()))?;
        create(stamp, sdk.folder)?;
    }
    if !exists(&copies.join(".gitignore")) {
        create(copies.join(".gitignore"), IGNORE_ALL)?;
    }
    Ok(folder)
}

/// Makes editors and type checkers find the SDK in an existing project.
pub fn add_types(root: &Path, language: Language) -> Result<Types, Problem> {
    let mut types = Types { written: vec![copy_sdk(root, language)?], advice: Vec::new() };
    match language {
        Language::Python => {
            let in_pyproject = |table| mentions(&root.join("pyproject.toml"), table);
            let pyright =
                if in_pyproject("[tool.pyright]") { "pyproject.toml" } else { "pyrightconfig.json" };
            let mypy =
                [".mypy.ini", "setup.cfg"].into_iter().find(|file| mentions(&root.join(file), "[mypy]"));
            let mypy = mypy.or(in_pyproject("[tool.mypy]").then_some("pyproject.toml")).unwrap_or("mypy.ini");
            let path = format!("{SDK_COPY}/python");
            let text = format!("{{ \"extraPaths\": [\"{path}\"] }}\n");
            types.setting(root.join(pyright), &text, &format!("add \"{path}\" to pyright's extraPaths"))?;
            let text = format!("[mypy]\nmypy_path = $MYPY_CONFIG_FILE_DIR/{path}\n");
            types.setting(root.join(mypy), &text, &format!("add \"{path}\" to mypy's mypy_path"))?;
        }
        Language::Rust => {
            let (name, text) = CARGO_CONFIG;
            types.setting(root.join(name), text, &format!("add to it:\n{}", text.trim_end()))?;
        }
        Language::Node if mentions(&root.join("tsconfig.json"), SDK_COPY) => {}
        Language::Node => types.link_for_typescript(root)?,
    }
    Ok(types)
}

fn mentions(file: &Path, words: &str) -> bool {
    fs::read_to_string(file).is_ok_and(|text| text.contains(words))
}

impl Types {
    /// Writes a settings file, or says what the one that is there lacks.
    fn setting(&mut self, file: PathBuf, text: &str, edit: &str) -> Result<(), Problem> {
        if !exists(&file) {
            self.written.push(create(file, text)?);
        } else if !mentions(&file, SDK_COPY) {
            self.advice
                .push(Problem::new(format!("{} does not name the SDK", file.display())).with_hint(edit));
        }
        Ok(())
    }

    /// TypeScript takes the nearest `node_modules`. One beside the sources hides upstream's package of
    /// the same name without touching it, needs no setting, and outlasts an `npm install`.
    fn link_for_typescript(&mut self, root: &Path) -> Result<(), Problem> {
        let mut folders = vec![if root.join("src").is_dir() { "src" } else { "" }];
        folders.extend(["test", "tests"].into_iter().filter(|folder| root.join(folder).is_dir()));
        for folder in folders {
            let modules = root.join(folder).join("node_modules");
            let up = if folder.is_empty() { ".." } else { "../.." };
            let (link, target) = (modules.join("openclaw"), Path::new(up).join(SDK_COPY).join("node"));
            if !exists(&modules) {
                create(modules.join(".gitignore"), IGNORE_ALL)?;
            }
            if !exists(&link) {
                symlink(target, &link).context(format_args!("cannot create {}", link.display()))?;
                self.written.push(link);
            } else if !link.read_link().is_ok_and(|to| to == target) {
                let hint = format!(
                    "remove it and run this again, or add to compilerOptions in tsconfig.json: \
                     \"paths\": {{\"openclaw/plugin-sdk/*\": [\"./{SDK_COPY}/node/types/index.d.ts\"]}}"
                );
                self.advice.push(Problem::new(format!("{} has other types", link.display())).with_hint(hint));
            }
        }
        Ok(())
    }
}
