//! Connects a plugin's process to the supervisor.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use async_trait::async_trait;
use openclaw_manifest::{Context, Plan, Problem};
use openclaw_protocol::{PLUGIN_READ_FD, PLUGIN_WRITE_FD};
use openclaw_sandbox::{Exit, Usage, pipe_unread};
use openclaw_supervisor::{Launched, Launcher, Link, PluginLog};

use crate::pipes::{self, Growing};
use crate::process::{Process, Setting};
use crate::{Prepared, Runtimes, files, off_thread};

#[async_trait]
impl Launcher for Runtimes {
    async fn launch(&self, plan: &Plan, log: &PluginLog) -> Result<Launched, Problem> {
        let Prepared { mut program, entry } = self.prepared(plan, log).await?;
        let data = plan.data_dir();
        off_thread(move || files::private_dir(&data)).await?;

        program.read.push(plan.spec.root.clone());
        program.set("OPENCLAW_PLUGIN_ID", plan.id()).set("OPENCLAW_DATA_DIR", plan.data_dir());
        program.env.extend(plan.env.iter().map(|(name, value)| (name.into(), value.into())));
        let mut grants = plan.permissions.clone();
        grants.listen |= plan.debug_port.is_some();

        let (writer, input) = pipes::to_child().context("cannot make a pipe")?;
        let (reader, output) = pipes::from_child().context("cannot make a pipe")?;
        let setting = Setting {
            cwd: plan.spec.root.clone(),
            home: Some(plan.data_dir()),
            grants,
            fds: vec![
                (PLUGIN_READ_FD, input.try_clone().context("cannot make a pipe")?),
                (PLUGIN_WRITE_FD, output),
            ],
            open_files: Some(plan.limits.open_files),
        };
        let process = self.spawn(plan, program, setting, log).await?;
        Ok(Launched {
            reader: Box::new(Growing::new(reader)),
            writer: Box::new(Growing::new(writer)),
            entry,
            link: Arc::new(ProcessLink { process, input }),
        })
    }
}

struct ProcessLink {
    process: Process,
    /// The plugin's end of the pipe that it reads, which keeps what it left unread when it died.
    input: OwnedFd,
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
        pipe_unread(self.input.as_fd())
    }
}
