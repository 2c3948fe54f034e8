//! The smallest host: runs the command that its argument describes in JSON, on this process's standard
//! streams, and exits as the command does.

use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, io};

use nix::unistd::{Gid, Uid, setgid, setuid};
use openclaw_sandbox::{Command, Exit, Policy, Sandbox};
use serde::Deserialize;

#[derive(Deserialize)]
struct Job {
    user: Option<u32>,
    command: Vec<String>,
    env: Vec<(String, String)>,
    cwd: PathBuf,
    confined: bool,
    read: Vec<PathBuf>,
    write: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    network: bool,
    listen: bool,
    shared_memory: bool,
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    openclaw_sandbox::run_keeper_if_asked();
    let job: Job = serde_json::from_str(&env::args().nth(1).ok_or("no job")?)?;
    if let Some(user) = job.user {
        #[cfg(target_os = "linux")]
        nix::unistd::setgroups(&[])?;
        setgid(Gid::from_raw(user))?;
        setuid(Uid::from_raw(user))?;
        // Changing user clears this, and an ordinary user's host has it.
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_dumpable(true)?;
    }
    let Job { read, write, hidden, network, listen, shared_memory, .. } = job;
    let command = Command {
        program: job.command[0].clone().into(),
        args: job.command[1..].iter().map(Into::into).collect(),
        env: job.env.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
        cwd: job.cwd,
        fds: vec![
            (1, io::stdout().as_fd().try_clone_to_owned()?),
            (2, io::stderr().as_fd().try_clone_to_owned()?),
        ],
        open_files: None,
        policy: job.confined.then_some(Policy { read, write, hidden, network, listen, shared_memory }),
    };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let tree = Sandbox::with_current_exe().spawn(command).await.map_err(|error| error.to_string())?;
        match tree.exited().await {
            Exit::Code(code) => Ok(ExitCode::from(code as u8)),
            signal => Err(signal.to_string().into()),
        }
    })
}
