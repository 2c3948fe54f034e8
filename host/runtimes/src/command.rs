//! Plugins that are any program.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use openclaw_manifest::{Plan, Problem};

use crate::{Program, Runtimes, installed};

/// How much of a `#!` line the kernel reads.
const SHEBANG_BYTES: u64 = 256;

impl Runtimes {
    pub(crate) fn command(&self, plan: &Plan, words: &[String]) -> Result<Program, Problem> {
        let (name, args) = words.split_first().ok_or_else(|| Problem::new("`command` is empty"))?;
        let mut program = match self.interpreter(plan, name) {
            Some(interpreter) => interpreter?,
            None => self.executable(plan, name)?,
        };
        program.args.extend(args.iter().map(Into::into));
        Ok(program)
    }

    fn interpreter(&self, plan: &Plan, name: &str) -> Option<Result<Program, Problem>> {
        match name {
            "python" | "python3" => Some(self.python(plan)),
            "node" => Some(self.node(plan)),
            _ => None,
        }
    }

    fn executable(&self, plan: &Plan, name: &str) -> Result<Program, Problem> {
        let beside = plan.spec.root.join(name);
        // A path that the manifest chose grants nothing: it could be, or link to, any file.
        let (path, on_path) = match name.contains('/') {
            true => (beside, false),
            false => match self.find_program(plan, name) {
                Some(found) => (found, true),
                None if beside.is_file() => (beside, false),
                None => return Err(installed::missing(name, "it")),
            },
        };
        // `env` would find a shim, which does not work in the sandbox.
        let mut program = match env_interpreter(&path) {
            Some(wanted) => match self.interpreter(plan, &wanted) {
                Some(interpreter) => interpreter?,
                None if self.find_program(plan, &wanted).is_some() => Program::default(),
                None => {
                    let script = format!("the `#!` line of {}", path.display());
                    return Err(installed::missing(&wanted.escape_debug().to_string(), "it").about(script));
                }
            },
            None => Program::default(),
        };
        program.read.extend(on_path.then(|| path.clone()));
        Ok(Program { path, ..program })
    }
}

/// The `name` of a script that begins `#!/usr/bin/env name`.
fn env_interpreter(script: &Path) -> Option<String> {
    let mut head = Vec::new();
    File::open(Some(script).filter(|path| path.is_file())?)
        .ok()?
        .take(SHEBANG_BYTES)
        .read_to_end(&mut head)
        .ok()?;
    let head = String::from_utf8_lossy(&head);
    // A carriage return stays part of the name, as it does for the kernel.
    let line = head.split('\n').next()?.strip_prefix("#!")?;
    let mut words = line.split([' ', '\t']).filter(|word| !word.is_empty());
    words.next().filter(|program| program.ends_with("/env"))?;
    words.find(|word| !word.starts_with('-') && !word.contains('=')).map(str::to_owned)
}
