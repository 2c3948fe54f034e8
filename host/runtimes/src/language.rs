//! What the commands for authors need to know of a language.

use std::path::Path;

use openclaw_manifest::PluginSpec;

use crate::Language;
use crate::sdk::{self, Sdk};

impl Language {
    /// What the manifest runs. Failing that, as before a first build, the project's files tell.
    pub fn of_project(folder: &Path) -> Option<Self> {
        const SIGNS: [(&str, Language); 5] = [
            ("Cargo.toml", Language::Rust),
            ("pyproject.toml", Language::Python),
            ("openclaw.plugin.json", Language::Node),
            ("tsconfig.json", Language::Node),
            ("package.json", Language::Node),
        ];
        let by_files = || SIGNS.into_iter().find(|(file, _)| folder.join(file).exists()).map(|sign| sign.1);
        PluginSpec::read(folder).ok().and_then(|spec| Self::of(&spec)).or_else(by_files)
    }

    pub fn sdk(self) -> &'static Sdk {
        match self {
            Self::Python => &sdk::PYTHON,
            Self::Node => &sdk::NODE,
            Self::Rust => &sdk::RUST,
        }
    }

    /// The name of the SDK's copy in a project.
    pub fn folder(self) -> &'static str {
        match self {
            Self::Python => "python",
            Self::Node => "node",
            Self::Rust => "rust",
        }
    }
}
