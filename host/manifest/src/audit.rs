//! The audit log: a line of JSON for each change of trust and each call that was stopped.
//!
//! It takes names only. Arguments, config values and guards' reasons could hold secrets.

use std::fs::{self, File};
use std::io::{self, Write};

use serde_json::{Value, json};

use crate::Paths;

const VERSION: u32 = 1;
/// Past this, the file becomes `NAME.1`, in place of the one before.
const ROTATE_BYTES: u64 = 16 << 20;

/// Two files, so that a flood of blocked calls cannot push out the record of a grant.
#[derive(Clone, Copy)]
pub enum Audit {
    Changes,
    Blocks,
}

impl Audit {
    /// `details` is an object. What it records has already happened, so a failure is only reported.
    pub fn record(self, paths: &Paths, event: &str, details: Value) {
        let mut entry = json!({"version": VERSION, "time": jiff::Timestamp::now(), "event": event});
        entry
            .as_object_mut()
            .zip(details.as_object())
            .into_iter()
            .for_each(|(entry, details)| entry.extend(details.clone()));
        if let Err(error) = self.append(paths, &format!("{entry}\n")) {
            tracing::error!("cannot write the audit log: {error}");
        }
    }

    fn append(self, paths: &Paths, line: &str) -> io::Result<()> {
        let folder = paths.create_host().map_err(io::Error::other)?.join("audit");
        fs::create_dir_all(&folder)?;
        let path = folder.join(match self {
            Self::Changes => "changes.jsonl",
            Self::Blocks => "blocks.jsonl",
        });
        let mut file = File::options().create(true).append(true).open(&path)?;
        // One write, so that lines from several processes do not mix.
        file.write_all(line.as_bytes())?;
        if file.metadata()?.len() > ROTATE_BYTES {
            fs::rename(&path, path.with_added_extension("1"))?;
        }
        Ok(())
    }
}
