//! Rust plugins: built in the sandbox, from a copy of their sources, when those have changed.
//!
//! Its builds folder holds `bin/`, the programs by the hash of their sources, and its cache `cargo/`.
//! A build can write only `source/`, `target/` and `home/` in the latter, and may leave any link there.

mod sources;
mod toolchain;

use std::fs::{self, File, Permissions, TryLockError};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use openclaw_manifest::{Context, Plan, Problem};
use openclaw_supervisor::PluginLog;
use serde::Deserialize;

use self::sources::Sources;
use crate::{Job, Language, Program, Runtimes, files, off_thread, sdk};

const DEADLINE: Duration = Duration::from_secs(30 * 60);
const LOCK_RETRY: Duration = Duration::from_millis(100);
const MAX_PROGRAM_BYTES: u64 = 1 << 30;
const SPARED_PROGRAMS: usize = 2;

impl Runtimes {
    pub(crate) async fn rust_plugin(
        &self,
        plan: &Plan,
        binary: Option<String>,
        log: &PluginLog,
    ) -> Result<Program, Problem> {
        let (sources, work, path) = self
            .blocking(plan, move |this, plan| {
                let sources = Sources::read(&this.project(plan, Language::Rust), &plan.spec.root, binary)?;
                let cache = this.plugin_cache(plan);
                let name = format!("{}-{}", plan.id(), sources.digest());
                let path = files::private_dir(&this.plugin_builds(plan).join("bin"))?.join(name);
                Ok((sources, files::private_dir(&cache.join("cargo"))?, path))
            })
            .await?;
        if !path.exists() {
            let _turn = take_turn(&work).await?;
            // Whoever had the turn before may have built the same sources.
            if !path.exists() {
                let target = work.join("target");
                let job =
                    self.blocking(plan, move |this, plan| this.cargo_job(plan, &sources, &work)).await?;
                let messages = self.run_tool(plan, job, log).await.map_err(explain_failure)?;
                let path = path.clone();
                off_thread(move || keep_program(&built_program(&messages)?, &target, &path)).await?;
            }
        }
        Ok(Program { read: vec![path.clone()], path, ..Program::default() })
    }

    fn cargo_job(&self, plan: &Plan, sources: &Sources, work: &Path) -> Result<Job, Problem> {
        let mut program = self.cargo(plan, &work.join("settings.toml"))?;
        let sdk = sdk::RUST.unpack(&self.paths.cache)?;
        let source = work.join("source");
        sources.copy_to(&source).context(format_args!("cannot copy the sources to {}", source.display()))?;
        let (target, home) =
            (files::private_dir(&work.join("target"))?, files::private_dir(&work.join("home"))?);

        let own_settings = source.join(".cargo/config.toml");
        if own_settings.exists() {
            program.arg("--config").arg(own_settings);
        }
        // Last, so that it wins over the author's own path to the SDK.
        let sdk_path = toml::Value::from(sdk.join("sdk-rust").to_string_lossy().as_ref());
        program.arg("--config").arg(format!("patch.crates-io.openclaw-sdk.path={sdk_path}"));
        program.arg("build").arg("--release").arg("--message-format=json-render-diagnostics");
        program.arg("--manifest-path").arg(source.join(&sources.package).join("Cargo.toml"));
        if let Some(binary) = &sources.binary {
            program.arg(format!("--bin={binary}"));
        }
        program.set("CARGO_HOME", &home).set("CARGO_TARGET_DIR", &target);
        program.read.push(sdk);
        program.write.extend([source, target, home]);
        // Cargo reads `.cargo/config.toml` in every folder above this one, and dies if it may not.
        Ok(Job { title: "cargo build".into(), program, cwd: "/".into(), deadline: self.deadline })
    }
}

/// One build at a time in `work`, across hosts. It polls, so that the wait can be dropped.
async fn take_turn(work: &Path) -> Result<File, Problem> {
    let subject = format!("cannot lock {}", work.display());
    let folder = File::open(work).context(&subject)?;
    let wait = async {
        loop {
            match folder.try_lock() {
                Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_RETRY).await,
                outcome => return outcome,
            }
        }
    };
    tokio::time::timeout(DEADLINE, wait).await.context(&subject)?.context(&subject)?;
    Ok(folder)
}

fn explain_failure(problem: Problem) -> Problem {
    // The log has these, and they would bury the error.
    const PROGRESS: &[&str] = &["   Compiling ", "  Downloaded ", " Downloading "];
    let lines = problem.message.lines().filter(|line| !PROGRESS.iter().any(|start| line.starts_with(start)));
    let problem = Problem { message: lines.collect::<Vec<_>>().join("\n"), ..problem };
    let says = |words| problem.message.contains(words);
    let hint = if says("Invalid cross-device link") {
        "cargo needs Linux 5.19 or later to work in the sandbox; build the plugin yourself and name the \
         program in the manifest's `command`"
    } else if says("failed to load manifest for dependency") || says("error inheriting") {
        "the build sees only the plugin's folder or its Cargo workspace: name the SDK as \
         `openclaw-sdk = \"0.1\"`, and take no path from outside"
    } else {
        return problem;
    };
    problem.with_hint(hint)
}

/// The one program that cargo's JSON messages report.
fn built_program(messages: &[u8]) -> Result<PathBuf, Problem> {
    #[derive(Deserialize)]
    struct Artifact {
        executable: PathBuf,
    }
    let lines = messages.split(|byte| *byte == b'\n');
    let mut programs = lines.filter_map(|line| serde_json::from_slice::<Artifact>(line).ok());
    match (programs.next(), programs.next()) {
        (Some(only), None) => Ok(only.executable),
        (None, _) => Err(Problem::new("the Cargo package builds no program").with_hint("add src/main.rs")),
        _ => Err(Problem::new("the Cargo package builds several programs")
            .with_hint("name the plugin's own as `entry` in the manifest")),
    }
}

fn keep_program(built: &Path, target: &Path, path: &Path) -> Result<(), Problem> {
    let built = built.canonicalize().ok().filter(|real| real.starts_with(target));
    let built = built.ok_or_else(|| Problem::new("the build left its program outside its target folder"))?;
    let content = files::read_untrusted(&built, MAX_PROGRAM_BYTES)?;
    let draft = path.with_added_extension("new");
    fs::write(&draft, content)
        .and_then(|()| fs::set_permissions(&draft, Permissions::from_mode(0o700)))
        .and_then(|()| fs::rename(&draft, path))
        .context(format_args!("cannot write {}", path.display()))?;
    files::prune(path.parent().unwrap_or(path), SPARED_PROGRAMS, |other| other != path);
    Ok(())
}
