//! A cheap way to tell that a plugin would register what it did last time.

use std::os::unix::fs::MetadataExt;

use serde_json::json;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::Plan;

/// Folders of dependencies and build products, which are not the plugin's own files.
pub(crate) const NOT_SOURCE: [&str; 6] = ["node_modules", ".venv", "venv", "target", ".git", "__pycache__"];

const MOST_FILES: usize = 10_000;

/// Changes with the plugin's own files, config, variables and permissions. It reads no file's content,
/// and looks at the first 10,000 names only.
pub fn fingerprint(plan: &Plan) -> String {
    let mut hash = Sha256::new();
    hash.update(
        json!([plan.id(), plan.config, plan.env, plan.permissions.words(), plan.sandboxed]).to_string(),
    );
    let walk = WalkDir::new(&plan.spec.root).sort_by_file_name().into_iter();
    let own =
        walk.filter_entry(|it| it.depth() == 0 || !NOT_SOURCE.iter().any(|name| it.file_name() == *name));
    // What cannot be read here, the plugin cannot load either.
    for entry in own.take(MOST_FILES).flatten().filter(|entry| !entry.file_type().is_dir()) {
        hash.update(entry.path().as_os_str().as_encoded_bytes());
        if let Ok(file) = entry.path().metadata() {
            let stamp =
                [file.size().cast_signed(), file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()];
            hash.update(stamp.map(i64::to_le_bytes).as_flattened());
        }
    }
    hex::encode(&hash.finalize()[..16])
}
