//! Connects a plugin's process to the supervisor.

use std::os::fd::{AsFd, OwnedFd, RawFd};
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use openclaw_manifest::{Access, Code, Context, Plan, Problem};
use openclaw_protocol::{PLUGIN_READ_FD, PLUGIN_WRITE_FD};
use openclaw_sandbox::{Exit, Usage, pipe_unread};
use openclaw_supervisor::{Launched, Launcher, Link, PluginLog};
use tokio::net::unix::pipe::{Receiver, Sender};

use crate::mcp::Bridge;
use crate::pipes::{self, Growing};
use crate::process::{Process, Setting};
use crate::{Prepared, Program, Runtimes, files, off_thread};

#[async_trait]
impl Launcher for Runtimes {
    async fn launch(&self, plan: &Plan, log: &PluginLog) -> Result<Launched, Problem> {
        if let Code::Mcp(server) = &plan.spec.code {
            return self.launch_server(plan, server, log).await;
        }
        let Prepared { program, entry } = self.prepared(plan, log).await?;
        let (cwd, fds) = (plan.spec.root.clone(), [PLUGIN_READ_FD, PLUGIN_WRITE_FD]);
        let ((reader, writer), link) = self.start(plan, program, cwd, fds, log).await?;
        Ok(Launched { reader: Box::new(reader), writer: Box::new(writer), entry, link: Arc::new(link) })
    }
}

impl Runtimes {
    /// Starts the plugin's own process, which reads the first of `fds` and writes the second.
    pub(crate) async fn start(
        &self,
        plan: &Plan,
        mut program: Program,
        mut cwd: PathBuf,
        fds: [RawFd; 2],
        log: &PluginLog,
    ) -> Result<((Growing<Receiver>, Growing<Sender>), ProcessLink), Problem> {
        let data = plan.data_dir();
        off_thread(move || files::private_dir(&data)).await?;

        program.read.push(plan.spec.root.clone());
        program.set("OPENCLAW_PLUGIN_ID", plan.id()).set("OPENCLAW_DATA_DIR", plan.data_dir());
        program.env.extend(plan.env.iter().map(|(name, value)| (name.into(), value.into())));
        let mut grants = plan.permissions.clone();
        grants.listen |= plan.debug_port.is_some();
        if let Some(workspace) = plan.workspace.clone().filter(|_| grants.workspace != Access::None) {
            if workspace == self.paths.workspace() {
                std::fs::create_dir_all(&workspace).context(workspace.display())?;
            }
            program.set("OPENCLAW_WORKSPACE", &workspace);
            // A command's arguments may be relative to the plugin's own folder.
            if !matches!(plan.spec.code, Code::Command(_) | Code::Mcp(_)) {
                cwd.clone_from(&workspace);
            }
            let may_write = grants.workspace == Access::Write;
            if may_write { &mut grants.write } else { &mut grants.read }.insert(workspace);
        }

        let (writer, input) = pipes::to_child().context("cannot make a pipe")?;
        let (reader, output) = pipes::from_child().context("cannot make a pipe")?;
        let setting = Setting {
            cwd,
            home: Some(plan.data_dir()),
            grants,
            fds: vec![(fds[0], input.try_clone().context("cannot make a pipe")?), (fds[1], output)],
            open_files: Some(plan.limits.open_files),
        };
        let process = self.spawn(plan, program, setting, log).await?;
        Ok(((Growing::new(reader), Growing::new(writer)), ProcessLink { process, input, bridge: None }))
    }
}

pub(crate) struct ProcessLink {
    process: Process,
    /// The plugin's end of the pipe that it reads, which keeps what it left unread when it died.
    input: OwnedFd,
    /// What stands between the supervisor and that pipe, if anything.
    pub bridge: Option<Arc<Bridge>>,
}

#[async_trait]
impl Link for ProcessLink {
    fn pid(&self) -> Option<u32> {
        Some(self.process.tree.pid())
    }

    async fn exited(&self) -> Exit {
        self.process.exited().await
    }

    fn terminate(&self) {
        self.process.tree.terminate();
    }

    fn kill(&self) {
        self.process.tree.kill();
    }

    fn usage(&self) -> Usage {
        self.process.tree.usage()
    }

    fn unread(&self) -> usize {
        let in_pipe = pipe_unread(self.input.as_fd());
        self.bridge.as_ref().map_or(in_pipe, |bridge| bridge.unread(in_pipe))
    }
}
