use std::path::{Path, PathBuf};

use openclaw_manifest::{Context, Problem};
use openclaw_packages::{add_types, init};
use openclaw_runtimes::Language;

use crate::Outcome;
use crate::output::{self, note};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  openclaw plugin init my-plugin --lang python\n  openclaw plugin init --types"
)]
pub struct Args {
    /// Where the plugin goes, or with --types where it is
    #[arg(required_unless_present = "types")]
    folder: Option<PathBuf>,
    #[arg(long, value_enum, required_unless_present = "types")]
    lang: Option<Lang>,
    /// The plugin's id [default: made from the folder's name]
    #[arg(long, conflicts_with = "types")]
    id: Option<String>,
    /// Give an existing project the SDK's types, or bring them up to date
    #[arg(long)]
    types: bool,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum Lang {
    #[value(alias = "py")]
    Python,
    #[value(alias = "ts")]
    Typescript,
    Rust,
}

impl Args {
    pub fn run(self) -> Outcome {
        let folder = self.folder.unwrap_or_else(|| ".".into());
        let language = self.lang.map(|lang| match lang {
            Lang::Python => Language::Python,
            Lang::Typescript => Language::Node,
            Lang::Rust => Language::Rust,
        });
        let Some(language) = language.filter(|_| !self.types) else { return give_types(&folder, language) };
        let spec = init(&folder, language, self.id.as_deref())?;
        note(format_args!("Created {} in {}. Next:", spec.id, folder.display()));
        note(format_args!("  cd {}", shell_words::quote(&folder.to_string_lossy())));
        if language == Language::Node {
            note("  npm install    # only for tsc and your editor");
        }
        note("  openclaw plugin test\n  openclaw plugin install . --link");
        note(r#"  openclaw tools call greet --args '{"name": "Ada"}'"#);
        Ok(())
    }
}

fn give_types(folder: &Path, language: Option<Language>) -> Outcome {
    folder.read_dir().context(format_args!("cannot open {}", folder.display()))?;
    let language = language.or_else(|| Language::of_project(folder)).ok_or_else(|| {
        Problem::new(format!("cannot tell which language {} is in", folder.display()))
            .with_hint("name it with --lang")
    })?;
    let types = add_types(folder, language)?;
    types.written.iter().for_each(|path| note(format_args!("Wrote {}", path.display())));
    types.advice.iter().for_each(output::warning);
    Ok(())
}
