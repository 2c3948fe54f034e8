//! A Rust plugin's files at one moment, so that what is built is what was hashed.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{fs, io};

use openclaw_manifest::{Context, Problem};

use crate::{files, sdk};

const MAX_TOTAL_BYTES: u64 = 256 << 20;

pub struct Sources {
    pub binary: Option<String>,
    /// The plugin's folder, from the root of its workspace.
    pub package: PathBuf,
    /// By their paths from the root.
    entries: Vec<(PathBuf, Entry)>,
}

enum Entry {
    File {
        content: Vec<u8>,
        mode: u32,
    },
    /// It stays a link, so that the sandbox decides whether the build may follow it.
    Link(PathBuf),
}

impl Sources {
    pub fn read(root: &Path, plugin: &Path, binary: Option<String>) -> Result<Self, Problem> {
        let listed = files::list(root, |folder| {
            let name = folder.file_name().to_string_lossy();
            let is_output = name == "target" && folder.path().with_file_name("Cargo.toml").exists();
            name == ".cargo" || !(is_output || name == "node_modules" || name.starts_with('.'))
        })?;
        let (mut entries, mut room) = (Vec::new(), MAX_TOTAL_BYTES);
        // The rest of a workspace may hold another plugin's `.env`.
        let is_private = |path: &Path| {
            !path.starts_with(plugin)
                && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        };
        for listed in listed.into_iter().filter(|it| !is_private(it.path())) {
            let path = listed.path();
            let name = path.strip_prefix(root).context(path.display())?.to_owned();
            let entry = if listed.file_type().is_symlink() {
                Entry::Link(fs::read_link(path).context(path.display())?)
            } else {
                let mut content = files::read_untrusted(path, room).map_err(|problem| {
                    problem.with_hint(format!(
                        "a build copies the plugin's folder, up to {} MiB",
                        MAX_TOTAL_BYTES >> 20
                    ))
                })?;
                room -= content.len() as u64;
                if name == Path::new("Cargo.toml") {
                    stand_alone(&mut content);
                }
                let mode = path.metadata().context(path.display())?.permissions().mode();
                Entry::File { content, mode: mode & 0o100 | 0o600 }
            };
            entries.push((name, entry));
        }
        let package = plugin.strip_prefix(root).context(plugin.display())?.to_owned();
        Ok(Self { binary, package, entries })
    }

    /// Stands for all that goes into the program, the SDK included.
    pub fn digest(&self) -> String {
        let entries = self.entries.iter().flat_map(|(name, entry)| {
            let content = match entry {
                Entry::File { content, .. } => content,
                Entry::Link(target) => target.as_os_str().as_encoded_bytes(),
            };
            [name.as_os_str().as_encoded_bytes(), content]
        });
        let settings = [sdk::RUST.folder, self.binary.as_deref().unwrap_or_default()];
        files::digest(settings.map(str::as_bytes).into_iter().chain(entries))
    }

    /// Makes `folder` afresh: a write into what the last build left could follow a link out of it.
    pub fn copy_to(&self, folder: &Path) -> io::Result<()> {
        let (lock, kept_lock) = (folder.join("Cargo.lock"), folder.with_file_name("Cargo.lock"));
        if lock.symlink_metadata().is_ok_and(|lock| lock.is_file()) {
            fs::rename(&lock, &kept_lock)?;
        }
        if folder.exists() {
            fs::remove_dir_all(folder)?;
        }
        fs::create_dir(folder)?;
        for (name, entry) in &self.entries {
            let path = folder.join(name);
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            match entry {
                Entry::File { content, mode } => {
                    fs::write(&path, content)?;
                    fs::set_permissions(&path, fs::Permissions::from_mode(*mode))?;
                }
                Entry::Link(target) => symlink(target, &path)?,
            }
        }
        // Without a lock file of the plugin's, each rebuild would otherwise ask the registry again.
        if kept_lock.exists() && lock.symlink_metadata().is_err() {
            fs::rename(kept_lock, lock)?;
        }
        Ok(())
    }
}

/// Makes a package its own workspace, so that cargo looks for none in the folders above. A manifest
/// that does not parse is left for cargo to explain.
fn stand_alone(manifest: &mut Vec<u8>) {
    if toml::from_slice::<toml::Table>(manifest).is_ok_and(|table| !table.contains_key("workspace")) {
        manifest.extend(b"\n[workspace]\n");
    }
}
