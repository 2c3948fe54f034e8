//! Reads an uploaded archive. What a registry says of a plugin comes from the archive alone.

use std::io::Write;
use std::path::Path;

use openclaw_manifest::{Context, PluginSpec, Problem, Translation, find_plugins};
use openclaw_packages::open_archive;
use openclaw_packages::registry::Package;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::refusal::Refusal;

const LONGEST_DESCRIPTION: usize = 1000;
const MOST_WORDS_BYTES: usize = 16 << 10;

pub struct Upload {
    pub package: Package,
    /// What a search looks through, in lower case.
    pub words: String,
    pub file: NamedTempFile,
}

impl Upload {
    /// Runs none of its code. Blocks.
    pub fn examine(archive: &[u8], changelog: String, folder: &Path) -> Result<Self, Refusal> {
        let keep = || {
            let mut file = NamedTempFile::new_in(folder)?;
            file.write_all(archive)?;
            file.as_file().sync_all()?;
            std::io::Result::Ok((file, tempfile::tempdir_in(folder.canonicalize()?)?))
        };
        let (file, scratch) = keep().context(folder.display())?;
        let spec = read_plugin(file.path(), scratch.path()).map_err(|problem| {
            let message = problem.message.replace(&*scratch.path().to_string_lossy(), "");
            Refusal::invalid(Problem {
                message: message.replace(&*file.path().to_string_lossy(), "the archive"),
                ..problem
            })
        })?;

        let tools = spec.declared.tools.iter().flat_map(|tool| [Some(&tool.name), tool.description.as_ref()]);
        let translated = spec.translations.values().flat_map(|it| [&it.name, &it.description]);
        let texts = [&spec.id, &spec.description].into_iter().chain(translated).chain(tools.flatten());
        let mut words = texts.map(|text| text.to_lowercase()).collect::<Vec<_>>().join("\n");
        words.truncate(words.floor_char_boundary(MOST_WORDS_BYTES));
        let cut = |text: &str| text.chars().take(LONGEST_DESCRIPTION).collect::<String>();
        let translations = spec.translations.into_iter().map(|(language, it)| {
            (language, Translation { name: cut(&it.name), description: cut(&it.description) })
        });
        let package = Package {
            description: cut(&spec.description),
            translations: translations.collect(),
            permissions: spec.permissions.words(),
            name: spec.id,
            version: spec.version,
            changelog,
            sha256: hex::encode(Sha256::digest(archive)),
            size: archive.len() as u64,
        };
        Ok(Self { package, words, file })
    }
}

fn read_plugin(archive: &Path, scratch: &Path) -> Result<PluginSpec, Problem> {
    let top = open_archive(archive, scratch)?;
    match &find_plugins(&top)[..] {
        [] => PluginSpec::read(&top),
        [only] => PluginSpec::read(only),
        _ => Err(Problem::new("the archive holds several plugins").with_hint("publish each by itself")),
    }
}
