use std::path::PathBuf;

use bytesize::ByteSize;
use openclaw_packages::{Packed, Reason, pack};
use serde::Serialize;

use crate::Outcome;
use crate::output::{self, Format, note, one_line};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw plugin pack ./my-plugin --out /tmp")]
pub struct Args {
    /// The plugin's folder
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Where to put ID-VERSION.tar.gz [default: dist in the plugin's folder]
    #[arg(short, long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Saved {
    path: PathBuf,
    #[serde(flatten)]
    packed: Packed,
}

impl Args {
    pub fn run(self) -> Outcome {
        let packed = pack(&self.folder)?;
        let path = packed.save(&self.out.unwrap_or_else(|| self.folder.join("dist")))?;
        self.format.show(&Saved { path, packed }, |Saved { path, packed }| {
            describe(packed);
            output::line(path.display());
        });
        Ok(())
    }
}

/// Says what went in, and what stayed out that the author may miss.
pub fn describe(packed: &Packed) {
    let Packed { id, version, archive, sha256, files, left_out, warnings } = packed;
    warnings.iter().for_each(output::warning);
    for (reason, words) in [
        (Reason::Secret, "as secrets"),
        (Reason::Ignored, "by .gitignore"),
        (Reason::Special, "as links or special files"),
    ] {
        let paths = left_out.iter().filter(|it| it.reason == reason);
        let paths: Vec<_> = paths.map(|it| it.path.to_string_lossy()).collect();
        if !paths.is_empty() {
            note(one_line(&format!("Left out {words}: {}", paths.join(", "))));
        }
    }
    let size = ByteSize(archive.len() as u64);
    note(format_args!("Packed {id} {version}: {} files, {size}, sha256:{sha256}", files.len()));
}
