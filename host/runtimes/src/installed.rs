//! Finds the user's own programs, and asks them where they really are.
//!
//! What is on `PATH` is often a version manager's shim, which is slow and needs files that a plugin
//! may not read. It is run once, outside the sandbox and far from any plugin, and its answer is kept.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use openclaw_manifest::{Context, Plan, Problem};
use serde::{Deserialize, Serialize};

use crate::environment::{self, tool_home};
use crate::{Runtimes, files};

const FORMAT: &str = "1";
const DEADLINE: Duration = Duration::from_secs(20);

/// The beginnings of the variables by which shims choose a version.
const CHOOSING_VARIABLES: &[&str] =
    &["PATH", "PYENV_", "ASDF_", "MISE_", "VOLTA_", "NODENV_", "NVM_", "CONDA_", "UV_PYTHON", "RUSTUP_"];

/// The files by which they choose: a manager's variable, its usual folder, and the file in there.
const CHOOSING_FILES: &[(&str, &str, &str)] = &[
    ("PYENV_ROOT", ".pyenv", "version"),
    ("PYENV_ROOT", ".pyenv", "versions"),
    ("NODENV_ROOT", ".nodenv", "version"),
    ("VOLTA_HOME", ".volta", "tools/user/platform.json"),
    ("MISE_CONFIG_DIR", ".config/mise", "config.toml"),
    ("RUSTUP_HOME", ".rustup", "settings.toml"),
    ("HOME", "", ".tool-versions"),
];

/// What a program says of itself, as one line of JSON.
#[derive(Serialize, Deserialize)]
pub struct Installation {
    pub program: PathBuf,
    pub version: Vec<u32>,
    /// The folders that it was installed into.
    pub prefixes: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Remembered {
    installation: Installation,
    stamp: String,
}

impl Installation {
    /// What it needs to read. A prefix can be the home folder or a project, so it is never all of one.
    pub fn libraries(&self) -> Vec<PathBuf> {
        const PARTS: &[&str] =
            &["lib", "lib64", "pyvenv.cfg", "ssl/cacert.pem", "ssl/openssl.cnf", "share/zoneinfo"];
        let parts = self.prefixes.iter().flat_map(|prefix| PARTS.iter().map(|part| prefix.join(part)));
        // Homebrew and Nix keep each shared library in a package of its own.
        let is_store = |folder: &&Path| folder.ends_with("Cellar") || *folder == Path::new("/nix/store");
        let program = self.program.canonicalize().unwrap_or_default();
        parts.chain(program.ancestors().find(is_store).map(Into::into)).collect()
    }
}

/// Refuses a `version` of `language` that is below `oldest`.
pub fn check_version(language: &str, program: &Path, version: &[u32], oldest: &[u32]) -> Result<(), Problem> {
    if version >= oldest {
        return Ok(());
    }
    let dotted = |numbers: &[u32]| numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(".");
    let (program, version, oldest) = (program.display(), dotted(version), dotted(oldest));
    Err(Problem::new(format!("{program} is {language} {version}, which is too old"))
        .with_hint(format!("put {language} {oldest} or later first on the host's PATH")))
}

/// The host may have been started with another `PATH` than the shell has now.
pub fn missing(name: &str, what: &str) -> Problem {
    Problem::new(format!("`{name}` is not on the host's PATH"))
        .with_hint(format!("install {what}, then start the host from a shell where `{name}` works"))
}

impl Runtimes {
    /// The first `name` on `PATH` that is not a plugin's file, as that of an activated `.venv` is.
    pub fn find_program(&self, plan: &Plan, name: &str) -> Option<PathBuf> {
        let foreign =
            [&plan.spec.root, &self.paths.state, &self.paths.cache].map(|folder| folder.canonicalize());
        let is_own = |path: &Path| {
            path.canonicalize()
                .is_ok_and(|real| !foreign.iter().flatten().any(|folder| real.starts_with(folder)))
        };
        let mut found = which::which_in_global(name, Some(environment::path_with(&[]))).ok()?;
        found.find(|program| is_own(program) && program.parent().is_some_and(is_own))
    }

    /// What `program`, from [`Runtimes::find_program`], prints when it is given `args`.
    pub(crate) fn identify(&self, program: &Path, args: &[&str]) -> Result<Installation, Problem> {
        let mut key = vec![FORMAT.to_owned(), format!("{program:?} {args:?}"), stamp(program)];
        let mut variables =
            environment::inherit(|name| CHOOSING_VARIABLES.iter().any(|start| name.starts_with(start)));
        variables.sort();
        key.push(format!("{variables:?}"));
        let choosers =
            CHOOSING_FILES.iter().filter_map(|(name, usual, file)| Some(tool_home(name, usual)?.join(file)));
        key.extend(choosers.map(|file| stamp(&file)));

        let folder = files::private_dir(&self.paths.cache.join("interpreters"))?;
        let file = folder.join(files::digest(key));
        let known = fs::read(&file).ok().and_then(|json| serde_json::from_slice::<Remembered>(&json).ok());
        if let Some(known) = known.filter(|known| known.stamp == stamp(&known.installation.program)) {
            return Ok(known.installation);
        }

        let installation: Installation = serde_json::from_str(&ask(program, args)?)
            .context(format_args!("{} did not say which version it is", program.display()))?;
        let fresh = Remembered { stamp: stamp(&installation.program), installation };
        let json = serde_json::to_vec(&fresh).context(program.display())?;
        files::write_atomically(&file, &json).context(format_args!("cannot write {}", file.display()))?;
        files::prune(&folder, 64, |other| other != file);
        Ok(fresh.installation)
    }
}

/// Changes whenever the file does.
pub fn stamp(path: &Path) -> String {
    let facts = path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()));
    format!("{facts:?}")
}

/// The last line that one of the user's own programs prints. Call it off the host's thread.
pub fn ask(program: &Path, args: &[&str]) -> Result<String, Problem> {
    let mut command = tokio::process::Command::new(program);
    // Shims look for version files from the current folder upwards.
    command.args(args).current_dir("/").env("PWD", "/").stdin(Stdio::null()).kill_on_drop(true);
    // These would load other code first, or make a shim look in a plugin's folder after all.
    for name in ["NODE_OPTIONS", "NODE_EXTRA_CA_CERTS", "PYENV_DIR", "NODENV_DIR"] {
        command.env_remove(name);
    }
    let run = async { tokio::time::timeout(DEADLINE, command.output()).await };
    let subject = format!("cannot run {}", program.display());
    let output = tokio::runtime::Handle::current().block_on(run).context(&subject)?.context(&subject)?;
    if !output.status.success() {
        let words = String::from_utf8_lossy(&output.stderr);
        return Err(Problem::new(format!("{subject} ({}): {}", output.status, words.trim()))
            .with_hint("if a version manager supplies it, choose a global default version"));
    }
    Ok(String::from_utf8_lossy(&output.stdout).lines().last().unwrap_or_default().to_owned())
}
