//! Copies a plugin's folder, leaving out what does not belong to the plugin.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use openclaw_manifest::{Code, Context, McpServer, Paths, PluginSpec, Problem, Transport};
use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

const MOST_FILES: usize = 200_000;
const MOST_BYTES: u64 = 4 << 30;

/// Where `plugin init` puts the SDK in a project.
pub const SDK_COPY: &str = ".openclaw-sdk";

const CLUTTER: &[&str] = &[
    ".git",
    ".hg",
    ".svn",
    ".jj",
    ".DS_Store",
    ".cache",
    SDK_COPY,
    "__pycache__",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".nox",
];

/// `.gitignore` is not consulted: it usually names `dist` and `node_modules`, which a plugin needs.
pub fn is_clutter(path: &Path) -> bool {
    CLUTTER.iter().any(|name| path.ends_with(name))
        || (path.ends_with("target") && path.with_file_name("Cargo.toml").exists())
        // A virtual environment holds absolute paths, so a copy of it does not work.
        || path.join("pyvenv.cfg").exists()
}

/// What the author wrote or built, without dependencies.
pub fn own_files(root: &Path) -> impl Iterator<Item = DirEntry> {
    let is_own =
        |it: &DirEntry| it.depth() == 0 || !(is_clutter(it.path()) || it.file_name() == "node_modules");
    WalkDir::new(root).into_iter().filter_entry(is_own).take(MOST_FILES).flatten()
}

pub struct Copied {
    /// Of names, contents and run bits.
    pub hash: String,
    /// Links that lead out of the folder, or nowhere.
    pub left_out: Vec<PathBuf>,
}

/// Copies `root`, which is the plugin's folder or that of its workspace.
pub fn copy_plugin(spec: &PluginSpec, root: &Path, to: &Path, paths: &Paths) -> Result<Copied, Problem> {
    let (mut hash, mut left_out) = (Sha256::new(), Vec::new());
    for entry in select(spec, root, paths)? {
        let (from, kind) = (entry.path(), entry.file_type());
        let name = from.strip_prefix(root).context(from.display())?;
        let copied = if kind.is_dir() {
            fs::create_dir_all(to.join(name)).map(|()| "folder".to_owned())
        } else if kind.is_file() {
            copy_file(from, &to.join(name))
        } else if let Some(target) = target_within(root, name).filter(|_| kind.is_symlink()) {
            symlink(&target, to.join(name)).map(|()| format!("link {target:?}"))
        } else {
            left_out.extend(kind.is_symlink().then(|| name.to_owned()));
            continue;
        };
        hash.update(format!(
            "{name:?} {}\n",
            copied.context(format_args!("cannot copy {}", from.display()))?
        ));
    }
    Ok(Copied { hash: format!("sha256:{}", hex::encode(hash.finalize())), left_out })
}

/// Lists before anything is copied, so that a folder past the limits is refused quickly.
fn select(spec: &PluginSpec, root: &Path, paths: &Paths) -> Result<Vec<DirEntry>, Problem> {
    let ours: Vec<_> = [&paths.state, &paths.cache].iter().flat_map(|it| it.canonicalize()).collect();
    // A `command` may name a program that was built into `target`.
    let named: Vec<_> = match &spec.code {
        Code::Command(words) | Code::Mcp(McpServer { transport: Transport::Stdio(words), .. }) => {
            words.iter().map(|word| spec.root.join(word)).filter(|it| it.is_file()).collect()
        }
        _ => Vec::new(),
    };
    let mut clutter: Option<PathBuf> = None;
    let wanted = |entry: &DirEntry| {
        let path = entry.path();
        if root != spec.root && is_not_shared(path, &spec.root) {
            return false;
        }
        let is_inside = clutter.as_ref().is_some_and(|folder| path.starts_with(folder));
        if !is_inside && entry.depth() > 0 && is_clutter(path) {
            clutter = Some(path.to_owned());
        } else if !is_inside {
            return !ours.iter().any(|folder| folder == path);
        }
        named.iter().any(|file| file.starts_with(path))
    };
    let (mut entries, mut bytes) = (Vec::new(), 0);
    for entry in WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(wanted) {
        let entry = entry.context("cannot copy the plugin")?;
        bytes += entry.metadata().context("cannot copy the plugin")?.len();
        entries.push(entry);
        if entries.len() > MOST_FILES || bytes > MOST_BYTES {
            let (root, gib) = (root.display(), MOST_BYTES >> 30);
            return Err(Problem::new(format!("{root} holds more than {MOST_FILES} files or {gib} GiB"))
                .with_hint("move out what the plugin does not need, or install it with --link"));
        }
    }
    Ok(entries)
}

/// A workspace's packages are installed afresh, and its hidden files may be other plugins' secrets.
fn is_not_shared(path: &Path, plugin: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_own = path.starts_with(plugin) || plugin.starts_with(path);
    name == "node_modules" || !is_own && name.starts_with('.') && name != ".cargo"
}

/// Returns what describes the file in the plugin's hash.
fn copy_file(from: &Path, to: &Path) -> io::Result<String> {
    let mut source = BufReader::with_capacity(1 << 16, File::open(from)?);
    let mode = if source.get_ref().metadata()?.mode() & 0o100 == 0 { 0o644 } else { 0o755 };
    let mut copy = File::options().write(true).create_new(true).mode(mode).open(to)?;
    let mut hash = Sha256::new();
    while let chunk @ [_, ..] = source.fill_buf()? {
        hash.update(chunk);
        copy.write_all(chunk)?;
        let length = chunk.len();
        source.consume(length);
    }
    Ok(format!("file {mode:o} {}", hex::encode(hash.finalize())))
}

/// Where the link `name` ends up, as a relative path that never leaves `root`.
fn target_within(root: &Path, name: &Path) -> Option<PathBuf> {
    let real = root.join(name).canonicalize().ok()?;
    let up: PathBuf = name.components().skip(1).map(|_| "..").collect();
    Some(Path::new(".").join(up).join(real.strip_prefix(root).ok()?))
}
