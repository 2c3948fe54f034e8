//! Python plugins, and the choice of their interpreter.

use std::path::{Path, PathBuf};

use openclaw_manifest::{Plan, Problem};
use serde_json::Value;

use crate::environment::{in_home, tool_home};
use crate::installed::{self, Installation};
use crate::{Language, Prepared, Program, Runtimes, files, sdk};

const OLDEST: &[u32] = &[3, 10];
const MAX_CONFIG_BYTES: u64 = 64 << 10;

const IDENTIFY: &str = "import json, sys; print(json.dumps({'program': sys.executable, \
    'version': sys.version_info[:3], 'prefixes': [sys.prefix, sys.base_prefix, sys.base_exec_prefix]}))";

/// Where version managers keep interpreters: a manager's variable, and its usual folder.
const MANAGERS: &[(&str, &str)] = &[
    ("PYENV_ROOT", ".pyenv"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("MAMBA_ROOT_PREFIX", "micromamba"),
    ("CONDA_PREFIX", ".conda"),
];
/// The other places for interpreters; relative ones are in the home folder.
const PLACES: &[&str] =
    &["/usr", "/opt", "/nix/store", "/home/linuxbrew/.linuxbrew", "miniconda3", "anaconda3", "miniforge3"];

impl Runtimes {
    pub(crate) fn python_plugin(&self, plan: &Plan, mut entry: Value) -> Result<Prepared, Problem> {
        let mut program = self.python(plan)?;
        let sdk = sdk::PYTHON.unpack(&self.paths.cache)?;
        let bytecode = files::private_dir(&self.plugin_cache(plan).join("bytecode"))?;
        program.arg("-u").arg("-s").arg(sdk.join("run_plugin.py"));
        // PYTHONPYCACHEPREFIX would also turn away from the standard library's caches.
        program.set("OPENCLAW_BYTECODE_DIR", &bytecode);
        program.read.push(sdk);
        program.write.push(bytecode);
        if let Some(port) = plan.debug_port {
            entry["debugPort"] = port.into();
        }
        Ok(Prepared { program, entry })
    }

    /// The interpreter of the plugin's virtual environment, or else the user's. It blocks.
    pub fn python(&self, plan: &Plan) -> Result<Program, Problem> {
        let made = || Some(self.plugin_builds(plan).join("venv")).filter(|venv| is_venv(venv));
        let Some(venv) = self.own_venv(plan).or_else(made) else { return self.base_python(plan) };
        let mut program = self.venv_python(plan, &venv).map_err(|problem| problem.about(venv.display()))?;
        program.read.extend(self.shared_code(plan, Language::Python));
        program.read.extend(Some(venv).filter(|venv| !venv.is_symlink()));
        Ok(program)
    }

    /// The `.venv` of the plugin, or of its workspace.
    pub(crate) fn own_venv(&self, plan: &Plan) -> Option<PathBuf> {
        let folders = [plan.spec.root.clone(), self.project(plan, Language::Python)];
        folders.map(|folder| folder.join(".venv")).into_iter().find(|venv| is_venv(venv))
    }

    pub(crate) fn base_python(&self, plan: &Plan) -> Result<Program, Problem> {
        let python = self.users_python(plan)?;
        installed::check_version("Python", &python.program, &python.version, OLDEST)?;
        Ok(Program::installed(python.program.clone(), python.libraries()))
    }

    fn users_python(&self, plan: &Plan) -> Result<Installation, Problem> {
        let found = self.find_program(plan, "python3");
        let found = found.ok_or_else(|| installed::missing("python3", "Python 3.10 or later"))?;
        self.identify(&found, &["-I", "-c", IDENTIFY])
    }

    /// Everything in a `.venv` is the plugin's word. So nothing is run to learn about it, and it gets
    /// to read only the libraries of an interpreter in a place where the user installs those.
    pub(crate) fn venv_python(&self, plan: &Plan, venv: &Path) -> Result<Program, Problem> {
        const REMAKE: &str = "make it again, with Python 3.10 or later: `python3 -m venv --clear .venv`";
        let config = files::read_untrusted(&venv.join("pyvenv.cfg"), MAX_CONFIG_BYTES)?;
        let config = String::from_utf8_lossy(&config);
        let setting = |names: &[&str]| {
            let mut pairs = config.lines().filter_map(|line| line.split_once('='));
            pairs.find(|(name, _)| names.contains(&name.trim())).map(|(_, value)| value.trim())
        };

        let path = venv.join("bin/python");
        if let Some(version) = setting(&["version", "version_info"]) {
            let version: Vec<u32> = version.split('.').map_while(|number| number.parse().ok()).collect();
            installed::check_version("Python", &path, &version, OLDEST)
                .map_err(|old| old.with_hint(REMAKE))?;
        }
        let gone =
            || Problem::new("the Python that it was made from is not on this machine").with_hint(REMAKE);
        let mut base = path.canonicalize().map_err(|_| gone())?;
        if base.starts_with(&plan.spec.root) || base.starts_with(venv) {
            // It was made with `--copies`.
            let home = Path::new(setting(&["home"]).ok_or_else(gone)?);
            base = home.join("python3").canonicalize().map_err(|_| gone())?;
        }

        let mut program = Program { path, path_first: vec![venv.join("bin")], ..Program::default() };
        program.set("VIRTUAL_ENV", venv);
        // Otherwise it starts only if the operator has granted that interpreter's folder.
        if let Some(prefix) = self.trusted_prefix(plan, &base) {
            let installation = Installation { program: base, version: Vec::new(), prefixes: vec![prefix] };
            program.read = installation.libraries();
            program.read.push(installation.program);
        }
        Ok(program)
    }

    /// The prefix of `program`, a path without links, if that is a Python that the user installed.
    fn trusted_prefix(&self, plan: &Plan, program: &Path) -> Option<PathBuf> {
        let prefix = program.parent().filter(|folder| folder.ends_with("bin"))?.parent()?;
        let within = |place: PathBuf| place.canonicalize().is_ok_and(|place| prefix.starts_with(place));
        let managed = MANAGERS.iter().filter_map(|(variable, usual)| tool_home(variable, usual));
        let mut places = managed.chain(PLACES.iter().filter_map(in_home));
        let is_python = program.file_name()?.to_str()?.starts_with("python3");
        let is_users = || {
            self.users_python(plan)
                .is_ok_and(|python| python.program.canonicalize().is_ok_and(|real| real == program))
        };
        let is_foreign =
            [&plan.spec.root, &self.paths.state, &self.paths.cache].into_iter().cloned().any(within);
        (!is_foreign && (is_python && places.any(within) || is_users())).then(|| prefix.to_owned())
    }
}

fn is_venv(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").exists()
}
