//! Node plugins.

use std::path::{Path, PathBuf};

use openclaw_manifest::{Context, Plan, Problem};
use openclaw_supervisor::PluginLog;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{Language, Prepared, Program, Runtimes, files, installed, sdk, typescript};

/// The first with `module.register`, which the SDK's loader falls back on.
const OLDEST: &[u32] = &[20, 6];

/// For as many other installations of Node.
const SPARED_PACKS: usize = 4;

const IDENTIFY: &str = "JSON.stringify({program: process.execPath, \
    version: process.versions.node.split('.').map(part => parseInt(part)), \
    prefixes: [require('path').resolve(process.execPath, '../..')]})";

impl Runtimes {
    pub(crate) async fn node_plugin(
        &self,
        plan: &Plan,
        main: PathBuf,
        mut entry: Value,
        log: &PluginLog,
    ) -> Result<Prepared, Problem> {
        let (mut program, sdk, pack, main) = self
            .blocking(plan, move |this, plan| {
                let main = plan.spec.root.join(main);
                let real = main.canonicalize().context(format_args!("cannot load {}", main.display()));
                let real =
                    real.map_err(|problem| problem.with_hint("build it in its folder (`npm run build` or `npx tsc`), or let `openclaw plugin install` do that"))?;
                let (node, sdk) = (this.node(plan)?, sdk::NODE.unpack(&this.paths.cache)?);
                let pack = precompiled(&node.path, &sdk)?;
                Ok((node, sdk, pack, real))
            })
            .await?;
        if let Some(port) = plan.debug_port {
            program.arg(format!("--inspect=127.0.0.1:{port}"));
        }
        program.arg("--expose-internals").arg(sdk.join("runner/main.cjs")).arg(pack);
        program.read.push(sdk);
        if let Ok(lent) = self.lent_packages(plan).canonicalize() {
            program.set("NODE_PATH", lent.join("node_modules")).read.push(lent);
        }
        entry["main"] = json!(main.to_string_lossy());
        let packages = self.entry_packages(plan, log).await?;
        if let Some(packages) = &packages {
            entry["modules"] = json!(packages.folder.to_string_lossy());
            program.read.push(packages.folder.clone());
        }
        let mut others = entry["others"].as_array().into_iter().flatten().filter_map(Value::as_str);
        if packages.is_some()
            || typescript::is_source(&main)
            || others.any(|other| typescript::is_source(other.as_ref()))
        {
            let fetched = packages.map(|it| it.uncompiled).unwrap_or_default();
            let compiled = self.compile_typescript(plan, fetched, log).await?;
            entry["compiled"] = serde_json::to_value(compiled.copies).context(plan.spec.root.display())?;
            program.read.push(compiled.folder);
        }
        Ok(Prepared { program, entry })
    }

    /// The user's Node. It blocks.
    pub fn node(&self, plan: &Plan) -> Result<Program, Problem> {
        let found =
            self.find_program(plan, "node").ok_or_else(|| installed::missing("node", "Node 20 or later"))?;
        let node = self.identify(&found, &["-p", IDENTIFY])?;
        installed::check_version("Node", &node.program, &node.version, OLDEST)?;
        let read = [node.libraries(), self.shared_code(plan, Language::Node)].concat();
        Ok(Program::installed(node.program, read))
    }
}

/// The SDK's runner as this Node compiles it. The host makes it, because all plugins run it.
fn precompiled(node: &Path, sdk: &Path) -> Result<PathBuf, Problem> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let folder = sdk.join("packs");
    let pack = folder.join(files::digest([installed::stamp(node)]));
    if !pack.exists() {
        let subject = format!("cannot write {}", pack.display());
        let draft = tempfile::NamedTempFile::new_in(files::private_dir(&folder)?).context(&subject)?;
        let script = sdk.join("runner/precompile.cjs");
        installed::ask(node, &[&script.to_string_lossy(), &draft.path().to_string_lossy()])?;
        // V8 trusts what it is given, so a power cut must not leave part of it.
        draft.as_file().sync_all().context(&subject)?;
        draft.persist(&pack).context(&subject)?;
        files::prune(&folder, SPARED_PACKS, |other| other != pack);
    }
    Ok(pack)
}
