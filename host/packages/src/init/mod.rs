//! Starts a plugin from a template. No file of the user's is ever overwritten.

mod types;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use openclaw_manifest::{Context, PluginSpec, Problem, check_id, has_manifest};
use openclaw_runtimes::Language;
pub use types::{Types, add_types, copy_sdk};

/// What stands for the id in the templates.
const PLACEHOLDER: &str = "my-plugin";
const LONGEST_ID: usize = 48;

macro_rules! template {
    ($file:literal) => {
        include_str!(concat!("../../templates/", $file))
    };
}

const CARGO_CONFIG: (&str, &str) = (".cargo/config.toml", template!("rust/config.toml"));

/// The manifest's `entry`, and each file's name and text.
fn template(language: Language) -> (&'static str, &'static [(&'static str, &'static str)]) {
    match language {
        Language::Python => (
            "plugin.py",
            &[
                (".gitignore", template!("python/gitignore")),
                ("pyproject.toml", template!("python/pyproject.toml")),
                ("plugin.py", template!("python/plugin.py")),
                ("tests/test_plugin.py", template!("python/tests/test_plugin.py")),
            ],
        ),
        Language::Node => (
            "src/index.ts",
            &[
                (".gitignore", template!("typescript/gitignore")),
                ("package.json", template!("typescript/package.json")),
                ("tsconfig.json", template!("typescript/tsconfig.json")),
                ("src/index.ts", template!("typescript/src/index.ts")),
                ("test/plugin.test.ts", template!("typescript/test/plugin.test.ts")),
            ],
        ),
        Language::Rust => (
            "plugin",
            &[
                (".gitignore", template!("rust/gitignore")),
                CARGO_CONFIG,
                ("Cargo.toml", template!("rust/package.toml")),
                ("src/main.rs", template!("rust/src/main.rs")),
                ("tests/greet.rs", template!("rust/tests/greet.rs")),
            ],
        ),
    }
}

/// Makes a plugin in `folder`, which may exist. Without an `id`, it is named after the folder.
pub fn init(folder: &Path, language: Language, id: Option<&str>) -> Result<PluginSpec, Problem> {
    id.map_or(Ok(()), check_id)?;
    if has_manifest(folder) {
        return Err(Problem::new(format!("{} is a plugin already", folder.display()))
            .with_hint("choose another folder, or give this one the SDK's types with --types"));
    }
    let (entry, own) = template(language);
    let manifest = template!("openclaw_plugin.yaml").replace("ENTRY", entry);
    let mut files =
        [own, &[("README.md", template!("README.md")), ("openclaw_plugin.yaml", &manifest)]].concat();
    // A new repository comes with these two, and the plugin works with any.
    files.retain(|(name, _)| !([".gitignore", "README.md"].contains(name) && exists(&folder.join(name))));
    let taken: Vec<_> = files.iter().map(|file| file.0).filter(|name| exists(&folder.join(name))).collect();
    if !taken.is_empty() {
        return Err(Problem::new(format!("{} already has {}", folder.display(), taken.join(", ")))
            .with_hint("choose another folder; nothing has been written"));
    }

    let root = fs::create_dir_all(folder).and_then(|()| folder.canonicalize());
    let root = root.context(format_args!("cannot create {}", folder.display()))?;
    let id = id.map_or_else(|| id_for(&root), str::to_owned);
    for (name, text) in files {
        // Package names allow less than ids do.
        let text = text.replace(&format!("plugin-{PLACEHOLDER}"), "plugin-{package}");
        create(root.join(name), &text.replace(PLACEHOLDER, &id).replace("{package}", &slug(&id)))?;
    }
    copy_sdk(&root, language)?;
    PluginSpec::read(&root)
}

fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    slug.truncate(LONGEST_ID);
    slug.trim_end_matches('-').to_owned()
}

fn id_for(root: &Path) -> String {
    let id = slug(&root.file_name().unwrap_or_default().to_string_lossy());
    if id.is_empty() { PLACEHOLDER.to_owned() } else { id }
}

/// True of a broken link too.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn create(path: PathBuf, text: &str) -> Result<PathBuf, Problem> {
    fs::create_dir_all(path.with_file_name(""))
        .and_then(|()| File::create_new(&path)?.write_all(text.as_bytes()))
        .context(format_args!("cannot create {}", path.display()))?;
    Ok(path)
}
