//! Works out from a server's command which files it needs, and makes its paths absolute.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use openclaw_manifest::{Context, Permissions, Problem, Runner, WORKSPACE, escaped, normalized};

const SCRIPTS: [&str; 9] = ["py", "js", "mjs", "cjs", "ts", "mts", "sh", "rb", "jar"];
/// A database writes its journal beside itself.
const DATABASES: [&str; 5] = ["db", "sqlite", "sqlite3", "duckdb", "jsonl"];
const PROJECT_FILES: [&str; 2] = ["package.json", "pyproject.toml"];
/// The sandbox has its own rules for these.
const SYSTEM: [&str; 8] = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/dev", "/proc", "/sys"];

pub struct Reach {
    pub grants: Permissions,
    /// What the user should know of the choices made.
    pub remarks: Vec<String>,
    /// What the user granted by name. It stands as it is.
    chosen: Permissions,
    here: PathBuf,
    home: PathBuf,
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|it| extensions.iter().any(|extension| it == *extension))
}

fn is_script(path: &Path) -> bool {
    has_extension(path, &SCRIPTS)
}

fn template(path: &Path) -> String {
    escaped(&path.to_string_lossy())
}

/// The virtual environment in whose `bin` the program is.
fn venv_of(program: &Path) -> Option<&Path> {
    program.parent()?.parent().filter(|venv| venv.join("pyvenv.cfg").exists())
}

/// The program on the `#!` line.
fn interpreter_of(script: &Path) -> Option<PathBuf> {
    let mut head = Vec::new();
    File::open(script).ok()?.take(256).read_to_end(&mut head).ok()?;
    Some(String::from_utf8_lossy(head.strip_prefix(b"#!")?).split_whitespace().next()?.into())
}

impl Reach {
    pub fn new(grants: Permissions) -> Result<Self, Problem> {
        let here = std::env::current_dir().context("cannot tell the current folder")?;
        Ok(Self {
            chosen: grants.clone(),
            grants,
            remarks: Vec::new(),
            here,
            home: std::env::home_dir().unwrap_or_default(),
        })
    }

    /// Returns what identifies the server: its package, script, module or program.
    pub fn command(&mut self, words: &mut Vec<String>, cwd: &mut Option<String>) -> Result<String, Problem> {
        words.iter_mut().chain(cwd.as_mut()).for_each(|word| self.fill_in_home(word));
        if Path::new(&words[0]).ends_with("uv") && Runner::parse(words)?.is_none() {
            self.leave_uv_run(words, cwd)?;
        }
        if let Some(cwd) = cwd
            && let Some(folder) = self.path(cwd)
        {
            *cwd = template(&folder);
            self.read(&folder);
            self.here = folder;
        }
        let (first_arg, identity) = match Runner::parse(words)? {
            Some(runner) => (words.len() - runner.args.len(), runner.package_name().to_owned()),
            None => self.program(words, cwd)?,
        };
        words[first_arg..].iter_mut().for_each(|word| self.argument(word));
        Ok(identity)
    }

    pub fn variable(&mut self, name: &str, value: &mut String) {
        self.fill_in_home(value);
        if !["PATH", "HOME"].contains(&name) && ["/", "~/", "./"].iter().any(|it| value.starts_with(it)) {
            self.data(value);
        }
    }

    /// The server's own `HOME` is its data folder.
    fn fill_in_home(&self, text: &mut String) {
        *text = text.replace("${HOME}", &template(&self.home));
    }

    /// `uv run` would write to the project and to uv's cache, so its environment is used directly.
    fn leave_uv_run(&self, words: &mut Vec<String>, cwd: &mut Option<String>) -> Result<(), Problem> {
        let (mut project, mut rest) = (cwd.clone().unwrap_or_else(|| ".".into()), words[1..].iter());
        let program = loop {
            match rest.next().map(|word| word.split_once('=').unwrap_or((word.as_str(), ""))) {
                Some(("--directory" | "--project", "")) => project = rest.next().cloned().unwrap_or_default(),
                Some(("--directory" | "--project", folder)) => project = folder.to_owned(),
                Some(("run" | "--frozen" | "--locked" | "--no-sync" | "--quiet" | "-q" | "--", "")) => {}
                Some((word, _)) if !word.starts_with('-') => break word,
                _ => {
                    return Err(Problem::new("this form of `uv` command is not supported")
                        .with_hint("use `uvx PACKAGE`, or `uv run --directory PROJECT SCRIPT`"));
                }
            }
        };
        let project = self.path(&project).unwrap_or_default();
        let bin = project.join(".venv/bin");
        if !bin.is_dir() {
            return Err(Problem::new(format!("{} has no .venv to run in", project.display()))
                .with_hint("run `uv sync` there first"));
        }
        let start = match is_script(Path::new(program)) {
            true => vec![template(&bin.join("python")), program.to_owned()],
            false => vec![template(&bin.join(program))],
        };
        (*words, *cwd) = (start.into_iter().chain(rest.cloned()).collect(), Some(template(&project)));
        Ok(())
    }

    /// Grants the program and its script. Returns where its own arguments begin, and its identity.
    fn program(
        &mut self,
        words: &mut [String],
        cwd: &mut Option<String>,
    ) -> Result<(usize, String), Problem> {
        let name = Path::new(&words[0]).file_name().unwrap_or_default().to_string_lossy().into_owned();
        let is_interpreter =
            name.starts_with("python") || ["node", "sh", "bash", "ruby", "java"].contains(&&*name);
        let subject = (1..words.len()).find(|at| !words[*at].starts_with('-')).filter(|_| is_interpreter);
        let mut code = None;
        if let Some(at) = subject {
            let path = self.path(&words[at]);
            if words[at - 1] == "-m" {
                let top = self.here.join(words[at].split('.').next().unwrap_or_default());
                code = (top.with_extension("py").exists() || top.is_dir()).then(|| self.here.clone());
                *cwd = code.as_ref().map(|_| template(&self.here)).or(cwd.take());
            } else if let Some(path) = path.filter(|path| path.exists() || is_script(path)) {
                path.metadata().context(format_args!("cannot open {}", path.display()))?;
                words[at] = template(&path);
                code = Some(path);
            }
        }
        let project = code.map(|code| self.code(&code));
        let venvs = project
            .iter()
            .flat_map(|project| [".venv", "venv"].map(|it| project.join(it).join("bin/python")));
        let own_python =
            venvs.into_iter().find(|it| it.exists() && ["python", "python3"].contains(&&*words[0]));
        if let Some(program) = own_python.map_or_else(|| self.locate(&words[0]), |it| Ok(Some(it)))? {
            words[0] = template(&program);
            self.executable(&program);
        }
        let at = subject.filter(|at| !["-c", "-e"].contains(&&*words[at - 1]));
        Ok((subject.unwrap_or(0) + 1, words[at.unwrap_or(0)].clone()))
    }

    /// `None` for what the host finds by itself at each start.
    fn locate(&self, name: &str) -> Result<Option<PathBuf>, Problem> {
        let found = match self.path(name) {
            None => return Ok(None),
            Some(path) if name.contains('/') => Some(path).filter(|path| path.is_file()),
            Some(beside) => which::which(name).ok().or(Some(beside).filter(|path| path.is_file())),
        };
        if ["python", "python3", "node"].contains(&name) {
            return Ok(found.filter(|program| venv_of(program).is_some()));
        }
        let missing = || Problem::new(format!("there is no program `{}`", name.escape_debug()));
        found.map(Some).ok_or_else(|| missing().with_hint("install it, or give its full path"))
    }

    fn executable(&mut self, program: &Path) {
        let real = program.canonicalize().unwrap_or_else(|_| program.to_owned());
        let interpreter = interpreter_of(&real);
        match venv_of(program) {
            Some(venv) => self.read(venv),
            None if interpreter.is_some() => drop(self.code(&real)),
            None => {}
        }
        if let Some(prefix) = real.parent().filter(|folder| folder.ends_with("bin")).and_then(Path::parent)
            && real.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"python"))
        {
            self.read(&prefix.join("lib"));
        }
        self.read(&real);
        // An interpreter has none of its own, so this ends.
        if let Some(interpreter) = interpreter.filter(|it| it.is_file() && interpreter_of(it).is_none()) {
            self.executable(&interpreter);
        }
    }

    /// Grants the project that `file` belongs to, with the packages that it can import, and returns it.
    fn code(&mut self, file: &Path) -> PathBuf {
        let file = file.canonicalize().unwrap_or_else(|_| file.to_owned());
        let mut folders = file.ancestors().filter(|it| it.is_dir() && !self.is_shared(it));
        let packages = folders.clone().filter(|folder| folder.ends_with("node_modules")).last();
        let project = folders.clone().find(|it| PROJECT_FILES.iter().any(|name| it.join(name).exists()));
        let project = packages.or(project).or_else(|| folders.next()).unwrap_or(&file).to_owned();
        self.read(&project);
        if !has_extension(&file, &["py", "sh"]) {
            let importable = file.ancestors().flat_map(|folder| folder.join("node_modules").canonicalize());
            importable.for_each(|folder| self.read(&folder));
        }
        project
    }

    fn argument(&mut self, word: &mut String) {
        let option =
            word.split_once('=').filter(|_| word.starts_with('-')).map_or(0, |(name, _)| name.len() + 1);
        let mut value = word.split_off(option);
        if value == "." || value == "./" {
            WORKSPACE.clone_into(&mut value);
            self.remarks
                .push("`.` stands for each client's workspace; for one fixed folder, give its path".into());
        } else if !value.is_empty() && !value.starts_with('-') {
            self.data(&mut value);
        }
        word.push_str(&value);
    }

    /// Grants what `value` names, if that is a path.
    fn data(&mut self, value: &mut String) {
        let is_surely_path = ["/", "~", "./", "../"].iter().any(|start| value.starts_with(start));
        let Some(path) = self.path(value).filter(|path| is_surely_path || path.exists()) else { return };
        *value = template(&path);
        if self.chosen.may_read(&path) || is_system(&path) {
            return;
        }
        let is_written = !path.exists() || has_extension(&path, &DATABASES);
        let folder = path.parent().filter(|it| is_written && it.is_dir() && !self.is_shared(it));
        if path.is_dir() || path.exists() && is_written && folder.is_none() {
            self.grants.write.insert(path);
        } else if let Some(folder) = folder.filter(|_| path.extension().is_some()) {
            self.grants.write.insert(folder.to_owned());
        } else if path.exists() {
            self.read(&path);
        } else {
            self.remarks.push(format!("{} does not exist, so it is not granted", path.display()));
        }
    }

    /// `None` if only the host can tell what it will be.
    fn path(&self, text: &str) -> Option<PathBuf> {
        let in_home = Path::new(text).strip_prefix("~").ok();
        let path = in_home.map_or_else(|| self.here.join(text), |rest| self.home.join(rest));
        (!path.to_string_lossy().contains("${")).then(|| normalized(&path))
    }

    /// Too much else is in such a folder to grant it for the sake of one file.
    fn is_shared(&self, folder: &Path) -> bool {
        let is_usual =
            ["Desktop", "Documents", "Downloads"].iter().any(|name| self.home.join(name) == folder);
        is_usual || self.home.starts_with(folder) || folder.components().count() <= 2
    }

    fn read(&mut self, path: &Path) {
        if !self.grants.may_read(path) && !is_system(path) {
            self.grants.read.insert(path.to_owned());
        }
    }
}

fn is_system(path: &Path) -> bool {
    SYSTEM.iter().any(|folder| path.starts_with(folder))
}
