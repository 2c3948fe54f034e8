use std::fs::File;
use std::io::{self, PipeWriter};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileTypeExt;
use std::thread::{self, JoinHandle};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use openclaw_gateway::mcp::Handover;
use openclaw_manifest::{Context, Paths};
use serde_json::json;

use crate::{Outcome, client_config, session};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw mcp --print-config")]
pub struct Args {
    /// Offer only the tools that this agent of openclaw.yaml may use
    #[arg(long)]
    agent: Option<String>,
    /// Print the settings that make a client start this server
    #[arg(long)]
    print_config: bool,
    /// The client to print them for
    #[arg(long, requires = "print_config")]
    client: Option<Client>,
    #[command(flatten)]
    workspace: crate::workspace::Workspace,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Client {
    ClaudeCode,
    Cursor,
    ClaudeDesktop,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        if self.print_config {
            return self.print_config(paths);
        }
        let (input, (output, copying)) = (input().context("stdin")?, output().context("stdout")?);
        let mut session = Some(Handover::default());
        while let Some(resumed) = session {
            let fds = [input.fd.as_fd(), output.fd.as_fd()];
            let (agent, workspace) = (self.agent.clone(), self.workspace.dir.clone());
            session = session::connect(paths).await?.serve_mcp(agent, workspace, resumed, fds).await?;
        }
        drop(output);
        if let Some(copying) = copying {
            copying.join().expect("copying does not panic").context("stdout")?;
        }
        Ok(())
    }

    fn print_config(&self, paths: &Paths) -> Outcome {
        let mut args = vec!["mcp"];
        args.extend(self.agent.iter().flat_map(|agent| ["--agent", agent]));
        args.extend(
            self.workspace.dir.iter().flat_map(|dir| dir.to_str()).flat_map(|dir| ["--workspace", dir]),
        );
        let mut server = json!({"command": client_config::program()?, "args": args});
        if let Some(state) = client_config::unusual_state(paths)? {
            server["env"] = json!({"OPENCLAW_STATE_DIR": state});
        }
        let file = match self.client {
            Some(Client::ClaudeCode) => ".mcp.json in your project",
            Some(Client::Cursor) => "~/.cursor/mcp.json",
            Some(Client::ClaudeDesktop) => "claude_desktop_config.json (Settings, Developer, Edit Config)",
            None => "your MCP client's settings",
        };
        client_config::print(&json!({"mcpServers": {"openclaw": server}}), file);
        Ok(())
    }
}

/// A descriptor that is non-blocking while the host has it. The flag is shared with whoever else holds
/// the pipe, so it is put back.
struct Lent {
    fd: OwnedFd,
    flags: OFlag,
}

impl Lent {
    fn new(fd: impl Into<OwnedFd>) -> io::Result<Self> {
        let fd = fd.into();
        let flags = OFlag::from_bits_retain(fcntl(&fd, FcntlArg::F_GETFL)?);
        fcntl(&fd, FcntlArg::F_SETFL(flags | OFlag::O_NONBLOCK))?;
        Ok(Self { fd, flags })
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        // It worked a moment ago, and nothing could be done about it now.
        let _ = fcntl(&self.fd, FcntlArg::F_SETFL(self.flags));
    }
}

/// The host can wait on a pipe or a socket. A file or a terminal is copied through a pipe.
fn duplicate(stream: impl AsFd) -> io::Result<(File, bool)> {
    let file = File::from(stream.as_fd().try_clone_to_owned()?);
    let kind = file.metadata()?.file_type();
    Ok((file, kind.is_fifo() || kind.is_socket()))
}

fn input() -> io::Result<Lent> {
    let (mut stdin, can_be_lent) = duplicate(io::stdin())?;
    if can_be_lent {
        return Lent::new(stdin);
    }
    let (reader, mut writer): (_, PipeWriter) = io::pipe()?;
    thread::spawn(move || io::copy(&mut stdin, &mut writer));
    Lent::new(reader)
}

fn output() -> io::Result<(Lent, Option<JoinHandle<io::Result<u64>>>)> {
    let (mut stdout, can_be_lent) = duplicate(io::stdout())?;
    if can_be_lent {
        return Ok((Lent::new(stdout)?, None));
    }
    let (mut reader, writer) = io::pipe()?;
    Ok((Lent::new(writer)?, Some(thread::spawn(move || io::copy(&mut reader, &mut stdout)))))
}
