//! Makes a plugin's folder into an archive whose bytes depend only on its files' names, contents and
//! run bits.

pub(crate) mod secrets;
mod select;

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use openclaw_manifest::{Context, PluginSpec, Problem};
pub use select::{LeftOut, Reason};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::validate::validate;

/// 2000-01-01. Wheels are zip files, which hold no date before 1980, so a build would fail on zero.
const TIMESTAMP: u64 = 946_684_800;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Packed {
    pub id: String,
    pub version: String,
    /// A .tar.gz with one folder, `ID-VERSION`.
    #[serde(skip)]
    pub archive: Vec<u8>,
    /// Of the archive, in hex.
    pub sha256: String,
    pub files: Vec<PathBuf>,
    pub left_out: Vec<LeftOut>,
    pub warnings: Vec<Problem>,
}

/// Packs the plugin in `folder`, and refuses if the archive does not pass [`validate`]. It blocks.
pub fn pack(folder: &Path) -> Result<Packed, Problem> {
    let spec = PluginSpec::read(folder)?;
    // Here an error names the author's own files, and not their copies.
    validate(folder).into_result()?;
    let (files, left_out) = select::select(&spec)?;
    let archive = compress(&spec, &files)?;

    let mut draft = tempfile::Builder::new().suffix(".tar.gz").tempfile().context("cannot make a file")?;
    draft.write_all(&archive).context(draft.path().display())?;
    let checked = validate(draft.path());
    let warnings = checked.warnings.clone();
    checked.into_result().map_err(|problem| problem.about("the archive would not work"))?;

    let sha256 = hex::encode(Sha256::digest(&archive));
    Ok(Packed { id: spec.id, version: spec.version, archive, sha256, files, left_out, warnings })
}

impl Packed {
    pub fn file_name(&self) -> String {
        format!("{}-{}.tar.gz", self.id, self.version)
    }

    /// Writes the archive into `folder` in one step, and gives its path.
    pub fn save(&self, folder: &Path) -> Result<PathBuf, Problem> {
        let path = folder.join(self.file_name());
        let write = || -> io::Result<File> {
            std::fs::create_dir_all(folder)?;
            let mode = PermissionsExt::from_mode(0o666);
            let mut draft = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
            draft.write_all(&self.archive)?;
            Ok(draft.persist(&path)?)
        };
        write().context(format_args!("cannot write {}", path.display()))?;
        Ok(path)
    }
}

fn compress(spec: &PluginSpec, files: &[PathBuf]) -> Result<Vec<u8>, Problem> {
    let top = PathBuf::from(format!("{}-{}", spec.id, spec.version));
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for name in files {
        let path = spec.root.join(name);
        let mut append = || {
            let file = File::open(&path)?;
            let (metadata, mut header) = (file.metadata()?, tar::Header::new_gnu());
            header.set_size(metadata.len());
            header.set_mode(if metadata.mode() & 0o100 == 0 { 0o644 } else { 0o755 });
            header.set_mtime(TIMESTAMP);
            header.set_uid(0);
            header.set_gid(0);
            tar.append_data(&mut header, top.join(name), io::Read::take(file, metadata.len()))
        };
        append().context(format_args!("cannot pack {}", path.display()))?;
    }
    tar.into_inner().and_then(GzEncoder::finish).context("cannot finish the archive")
}
