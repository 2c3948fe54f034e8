//! Starts a [`Program`] in the sandbox. Every process, plugin or build, comes through here.

use std::collections::BTreeSet;
use std::os::fd::{OwnedFd, RawFd};
use std::path::{Path, PathBuf};
use std::time::Duration;

use openclaw_manifest::{Context, Permissions, Plan, Problem};
use openclaw_sandbox::{Command, Exit, Policy, SpawnError, Tree};
use openclaw_supervisor::{PluginLog, Source};
use tokio::sync::watch;

use crate::scratch::Scratch;
use crate::{Program, Runtimes, environment, files, pipes};

/// How long the last output may take to reach the log. Only a pipe that was passed out of the tree
/// stays open that long.
const LAST_OUTPUT: Duration = Duration::from_secs(1);

/// How a program is started, apart from what it is.
#[derive(Default)]
pub struct Setting {
    pub cwd: PathBuf,
    /// Without one, `HOME` is the temp folder.
    pub home: Option<PathBuf>,
    pub grants: Permissions,
    /// Stdout and stderr go to the log, unless they are named here.
    pub fds: Vec<(RawFd, OwnedFd)>,
    pub open_files: Option<u64>,
}

/// Dropping it ends the tree and removes its temp folder.
pub struct Process {
    pub tree: Tree,
    /// Closes when the last of the tasks that feed the log has ended.
    logging: watch::Sender<()>,
    _scratch: Scratch,
}

impl Process {
    pub async fn exited(&self) -> Exit {
        let exit = self.tree.exited().await;
        let _ = tokio::time::timeout(LAST_OUTPUT, self.logging.closed()).await;
        exit
    }
}

impl Runtimes {
    pub(crate) async fn spawn(
        &self,
        plan: &Plan,
        program: Program,
        setting: Setting,
        log: &PluginLog,
    ) -> Result<Process, Problem> {
        let Setting { cwd, home, grants, mut fds, open_files } = setting;
        let scratch = self.scratch().await?;
        let (temp, network) = (scratch.path(), program.network || grants.network);

        let mut env = environment::base(network);
        env.push(("PATH".into(), environment::path_with(&program.path_first)));
        env.push(("HOME".into(), home.as_ref().unwrap_or(&temp).into()));
        env.push(("TMPDIR".into(), temp.clone().into()));
        env.extend(program.env);

        let authorities = if network { environment::authority_files() } else { Vec::new() };
        let grantable =
            |paths: BTreeSet<PathBuf>| paths.into_iter().filter(|path| self.paths.is_grantable(path));
        let policy = plan.sandboxed.then(|| Policy {
            read: program.read.into_iter().chain(grantable(grants.read)).chain(authorities).collect(),
            write: program
                .write
                .into_iter()
                .chain(grantable(grants.write))
                .chain(home)
                .chain([temp])
                .collect(),
            hidden: self.paths.hidden(),
            network,
            listen: grants.listen,
            shared_memory: grants.shared_memory,
        });

        let logging = watch::Sender::new(());
        for (number, source) in [(1, Source::Stdout), (2, Source::Stderr)] {
            if fds.iter().all(|(taken, _)| *taken != number) {
                let (output, theirs) = pipes::from_child().context("cannot make a pipe")?;
                fds.push((number, theirs));
                let (log, running) = (log.clone(), logging.subscribe());
                tokio::spawn(async move {
                    log.pump(source, output).await;
                    drop(running);
                });
            }
        }

        let command =
            Command { program: program.path.clone(), args: program.args, env, cwd, fds, open_files, policy };
        let tree = self.sandbox.spawn(command).await.map_err(|error| explain(&program.path, &error))?;
        Ok(Process { tree, logging, _scratch: scratch })
    }

    /// A temp folder that is removed with the value, or after a kill by the next to want one.
    pub async fn scratch(&self) -> Result<Scratch, Problem> {
        let runtimes = self.clone();
        crate::off_thread(move || {
            let parent = files::private_dir(&runtimes.paths.cache.join("tmp"))?;
            runtimes.swept.call_once(|| {
                let parent = parent.clone();
                tokio::task::spawn_blocking(move || Scratch::sweep(&parent));
            });
            Scratch::create(&parent).context(format_args!("cannot make a folder in {}", parent.display()))
        })
        .await
    }
}

fn explain(program: &Path, error: &SpawnError) -> Problem {
    let problem = Problem::new(format!("cannot start {}: {error}", program.display()));
    match error {
        SpawnError::NotFound => problem.with_hint("check `command` in the manifest, or build the program"),
        SpawnError::BadInterpreter | SpawnError::BadFormat => problem
            .with_hint("begin a script with a line such as `#!/bin/sh`, and save it with Unix line ends"),
        _ => problem,
    }
}
