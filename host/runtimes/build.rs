//! Picks the SDK files that the binary carries, and hashes them, so that a start has nothing to hash.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::{env, fs};

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

/// The constant's name, the folder that the bundle mirrors, and what is taken from that folder.
const BUNDLES: &[(&str, &str, &[&str])] = &[
    ("PYTHON", "sdk-python/src", &[""]),
    ("NODE", "sdk-node", &["package.json", "client", "dialects", "runner", "testing", "types"]),
    ("RUST", "", &["protocol/Cargo.toml", "protocol/src", "sdk-rust/Cargo.toml", "sdk-rust/src"]),
];

fn is_source(name: &str) -> bool {
    !(name.starts_with('.') || name.ends_with(".egg-info") || ["__pycache__", "node_modules"].contains(&name))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let repository = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..").canonicalize()?;
    let mut code = String::new();
    for (name, base, parts) in BUNDLES {
        let base = repository.join(base);
        let (mut files, mut hash) = (String::new(), Sha256::new());
        for part in parts.iter().map(|part| base.join(part)) {
            println!("cargo::rerun-if-changed={}", part.display());
            let walk = WalkDir::new(part).sort_by_file_name().into_iter();
            for entry in walk.filter_entry(|entry| is_source(&entry.file_name().to_string_lossy())) {
                let path = entry?.into_path();
                if path.is_file() {
                    let relative = path.strip_prefix(&base)?;
                    hash.update(Sha256::digest(relative.as_os_str().as_encoded_bytes()));
                    hash.update(Sha256::digest(fs::read(&path)?));
                    writeln!(files, "({relative:?}, include_bytes!({path:?})),")?;
                }
            }
        }
        let folder = format!("{}-{}", name.to_lowercase(), hex::encode(&hash.finalize()[..8]));
        writeln!(code, "pub const {name}: Sdk = Sdk {{ folder: {folder:?}, files: &[{files}] }};")?;
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("sdks.rs"), code)?)
}
