//! The host's bearer token.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use openclaw_manifest::{Context, Paths, Problem};
use uuid::Uuid;

use super::Secret;

const VARIABLE: &str = "OPENCLAW_TOKEN";

pub struct Token {
    pub(super) secret: Secret,
    /// Where the operator finds it.
    pub source: String,
}

impl Token {
    /// From the environment, or else from its file, which is made if need be. Hold the start lock.
    pub fn load(paths: &Paths) -> Result<Self, Problem> {
        let (text, source) = match std::env::var_os(VARIABLE).filter(|text| !text.is_empty()) {
            Some(text) => (text.to_string_lossy().into_owned(), format!("${VARIABLE}")),
            None => {
                let file: PathBuf = paths.create_host()?.join("token");
                (read_or_make(&file).context(file.display())?, file.display().to_string())
            }
        };
        let text = text.trim_start_matches('\u{feff}').trim();
        if text.is_empty() || !text.chars().all(|char| char.is_ascii_graphic()) {
            return Err(Problem::new(format!("the token in {source} cannot be sent in a header"))
                .with_hint("use ASCII without spaces, or remove it to have one generated"));
        }
        Ok(Self { secret: Secret::new(text), source })
    }
}

fn read_or_make(file: &Path) -> std::io::Result<String> {
    match std::fs::read_to_string(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        read => return read,
    }
    let token = format!("{}{}\n", Uuid::new_v4().simple(), Uuid::new_v4().simple());
    // A temporary file has mode 0600.
    let mut draft = tempfile::NamedTempFile::new_in(file.with_file_name(""))?;
    draft.write_all(token.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(file)?;
    Ok(token)
}
