//! Compiles a plugin's TypeScript ahead of its start, as `sdk-node/README.md` describes.
//!
//! The parser recurses as deep as its input nests, so it runs in a sandboxed process of its own.

mod compiler;

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use openclaw_manifest::{Context, Plan, Problem};
use openclaw_supervisor::PluginLog;
use serde::{Deserialize, Serialize};

pub use compiler::run_compiler_if_asked;

use crate::{Job, Program, Runtimes, files};

/// Part of each copy's name. Raise it when the same source should give another copy.
const FORMAT: &str = concat!("2 ", env!("CARGO_PKG_VERSION"));
const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_TOTAL_BYTES: usize = 64 << 20;
const DEADLINE: Duration = Duration::from_secs(60);
const SPARED_COPIES: usize = 256;

pub struct Compiled {
    pub folder: PathBuf,
    /// By the path of the source.
    pub copies: BTreeMap<PathBuf, PathBuf>,
}

/// One file for the compiler. It gets the very text that was hashed, whatever is saved meanwhile.
#[derive(Serialize, Deserialize)]
struct Unit {
    source: PathBuf,
    text: String,
    /// The copy's path, but for the extension.
    stem: PathBuf,
}

impl Unit {
    fn copy(&self) -> Option<PathBuf> {
        ["mjs", "cjs", "error"]
            .into_iter()
            .map(|extension| self.stem.with_extension(extension))
            .find(|copy| copy.exists())
    }
}

pub fn is_source(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.rsplit_once('.').is_some_and(|(stem, extension)| {
        ["ts", "mts", "cts", "tsx"].contains(&extension) && !stem.ends_with(".d")
    })
}

impl Runtimes {
    /// Compiles the plugin's project, and the folders in `fetched`.
    pub async fn compile_typescript(
        &self,
        plan: &Plan,
        fetched: Vec<PathBuf>,
        log: &PluginLog,
    ) -> Result<Compiled, Problem> {
        let (mut compiled, stale) = self.blocking(plan, |this, plan| this.survey(plan, fetched)).await?;
        if stale.is_empty() {
            return Ok(compiled);
        }
        let scratch = self.scratch().await?;
        let order = scratch.path().join("units.json");
        let host = self.sandbox.keeper_as_program();
        let mut program =
            Program { read: vec![host.clone(), order.clone()], path: host, ..Program::default() };
        program.arg(compiler::FLAG).arg(&order).write.push(compiled.folder.clone());
        let stale = crate::off_thread(move || {
            let json = serde_json::to_vec(&stale).context("a file's name is not UTF-8")?;
            fs::write(&order, json).context(format_args!("cannot write {}", order.display()))?;
            Ok(stale)
        })
        .await?;

        let job =
            Job { title: "the TypeScript compiler".into(), program, cwd: "/".into(), deadline: DEADLINE };
        let outcome = self.run_tool(plan, job, log).await;
        crate::off_thread(move || {
            // The files are done in order, so the first without a copy is the one that stopped it.
            for unit in stale {
                let Some(copy) = unit.copy() else {
                    let cause = outcome.err().unwrap_or_else(|| Problem::new("the compiler wrote nothing"));
                    return Err(cause.about(format_args!("cannot compile {}", unit.source.display())));
                };
                compiled.copies.insert(unit.source, copy);
            }
            let used: HashSet<_> = compiled.copies.values().map(PathBuf::as_path).collect();
            files::prune(&compiled.folder, SPARED_COPIES, |copy| !used.contains(copy));
            Ok(compiled)
        })
        .await
    }

    /// The copies that exist, and the files that have none.
    fn survey(&self, plan: &Plan, fetched: Vec<PathBuf>) -> Result<(Compiled, Vec<Unit>), Problem> {
        let folder = files::private_dir(&self.plugin_cache(plan).join("typescript"))?;
        let mut entries = Vec::new();
        for root in [self.project(plan, crate::Language::Node)].into_iter().chain(fetched) {
            entries.extend(files::list(&root, |folder| {
                folder.file_name() != "node_modules"
                    && !folder.file_name().as_encoded_bytes().starts_with(b".")
            })?);
        }
        let (mut copies, mut stale, mut total) = (BTreeMap::new(), Vec::new(), 0);
        for entry in
            entries.into_iter().filter(|entry| entry.file_type().is_file() && is_source(entry.path()))
        {
            let source = entry.into_path();
            let content = files::read_untrusted(&source, MAX_FILE_BYTES)?;
            total += content.len();
            if total > MAX_TOTAL_BYTES {
                let limit = MAX_TOTAL_BYTES >> 20;
                return Err(Problem::new(format!("the plugin has more than {limit} MiB of TypeScript"))
                    .with_hint("compile it yourself, and name the JavaScript as its entry"));
            }
            let stem = folder.join(files::digest([
                FORMAT.as_bytes(),
                source.as_os_str().as_encoded_bytes(),
                &content,
            ]));
            let unit = Unit { source, text: String::from_utf8_lossy(&content).into_owned(), stem };
            match unit.copy() {
                Some(copy) => drop(copies.insert(unit.source, copy)),
                None => stale.push(unit),
            }
        }
        Ok((Compiled { folder, copies }, stale))
    }
}
