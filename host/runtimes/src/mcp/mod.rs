//! MCP servers as plugins. A [`Bridge`] stands between the server and the supervisor, which sees a
//! plugin like any other.

mod bridge;
mod offer;
mod packages;
mod remote;
mod response;
mod wire;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use openclaw_manifest::{McpServer, Plan, Problem, Runner, Transport};
use openclaw_protocol::{PLUGIN_READ_FD, PLUGIN_WRITE_FD};
use openclaw_sandbox::{Exit, Usage};
use openclaw_supervisor::{Launched, Link, PluginLog};
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::SetOnce;
use tokio_util::sync::{CancellationToken, DropGuard};

pub use self::bridge::Bridge;
use self::remote::Remote;
use crate::{Program, Runtimes, sdk};

/// What an AweeClaw plugin is handed. The app has zod 3, and the SDK must share the plugin's copy.
const AWEECLAW_LIBRARIES: &[&str] = &["@modelcontextprotocol/sdk@1.32.3", "zod@3.25.76"];
const PIPE_BYTES: usize = 256 << 10;

impl Runtimes {
    /// Fetches what the server needs. Its arguments are returned as templates, since a variable may
    /// be set only after the install.
    pub(crate) async fn server_program(
        &self,
        plan: &Plan,
        server: &McpServer,
        log: &PluginLog,
    ) -> Result<(Program, Vec<String>), Problem> {
        match &server.transport {
            Transport::Remote { .. } => Ok(Default::default()),
            Transport::Factory(main) => Ok((self.factory_program(plan, main, log).await?, Vec::new())),
            Transport::Stdio(words) => match Runner::parse(words)? {
                Some(mut runner) => {
                    let packages = runner.packages.iter().map(|package| plan.expand(package));
                    runner.packages = packages.collect::<Result<_, _>>()?;
                    Ok((self.packaged_program(plan, &runner, log).await?, runner.args))
                }
                None => {
                    let name = [plan.expand(&words[0])?];
                    let program = self.blocking(plan, move |this, plan| this.command(plan, &name)).await?;
                    Ok((program, words[1..].to_vec()))
                }
            },
        }
    }

    async fn factory_program(&self, plan: &Plan, main: &Path, log: &PluginLog) -> Result<Program, Problem> {
        let libraries = self.npm_packages(plan, AWEECLAW_LIBRARIES, log).await?;
        let (mut program, sdk) = self
            .blocking(plan, |this, plan| Ok((this.node(plan)?, sdk::NODE.unpack(&this.paths.cache)?)))
            .await?;
        program.args.extend(plan.debug_port.map(|port| format!("--inspect=127.0.0.1:{port}").into()));
        program.arg(sdk.join("dialects/aweeclaw/main.cjs")).arg(main).arg(&libraries);
        program.read.extend([sdk, libraries]);
        Ok(program)
    }

    pub(crate) async fn launch_server(
        &self,
        plan: &Plan,
        server: &McpServer,
        log: &PluginLog,
    ) -> Result<Launched, Problem> {
        let bridge = Bridge { log: log.clone(), tool_timeout: server.timeout, ..Bridge::default() };
        let fds = match &server.transport {
            Transport::Stdio(_) => [0, 1],
            Transport::Factory(_) => [PLUGIN_READ_FD, PLUGIN_WRITE_FD],
            Transport::Remote { url, headers } => {
                let headers = headers.iter().map(|(name, value)| Ok((name, plan.expand(value)?)));
                let remote = Remote::new(&plan.expand(url)?, &headers.collect::<Result<Vec<_>, Problem>>()?)?;
                return connect(plan, bridge, remote);
            }
        };
        let (mut program, args) = self.server_program(plan, server, log).await?;
        let args = args.iter().map(|arg| plan.expand(arg)).collect::<Result<Vec<_>, _>>()?;
        program.args.extend(args.iter().map(Into::into));
        for (name, template) in &server.env {
            // A setting without a value leaves its variable unset.
            let value = Some(plan.expand(template)?).filter(|it| !it.is_empty() || template.is_empty());
            program.env.extend(value.map(|value| (name.into(), value.into())));
        }
        let cwd = server.cwd.as_ref().map(|cwd| plan.expand(cwd)).transpose()?;
        let cwd = plan.spec.root.join(cwd.unwrap_or_default());
        let named: Vec<_> = args.iter().map(PathBuf::from).chain([program.path.clone()]).collect();
        let roots = self.blocking(plan, move |_, plan| Ok(roots(plan, &named))).await?;
        let bridge = Arc::new(Bridge { roots, ..bridge });
        let (pipes, mut link) = self.start(plan, program, cwd, fds, log).await?;
        link.bridge = Some(bridge.clone());
        Ok(bridged(bridge, pipes, Arc::new(link)))
    }
}

/// The granted folders, but for those that are granted only because the server's code is in them.
/// `named` are the words of its command.
fn roots(plan: &Plan, named: &[PathBuf]) -> Vec<PathBuf> {
    let is_code = |folder: &PathBuf| {
        let is_libraries = ["node_modules", "lib"].iter().any(|name| folder.ends_with(name));
        !named.contains(folder) && (is_libraries || named.iter().any(|path| path.starts_with(folder)))
    };
    let readable = plan.permissions.read.iter().filter(|folder| !is_code(folder));
    let granted = plan.permissions.write.iter().chain(readable).filter(|path| path.is_dir());
    plan.workspace.iter().chain(granted).cloned().collect()
}

/// The bridge ends with the server's output.
fn bridged(
    bridge: Arc<Bridge>,
    server: (impl AsyncRead + Send + Unpin + 'static, impl AsyncWrite + Send + Unpin + 'static),
    link: Arc<dyn Link>,
) -> Launched {
    // A pipe each way, so that either direction can end alone.
    let ((writer, from_host), (to_host, reader)) =
        (tokio::io::duplex(PIPE_BYTES), tokio::io::duplex(PIPE_BYTES));
    tokio::spawn(async move { bridge.run((from_host, to_host), server).await });
    Launched { reader: Box::new(reader), writer: Box::new(writer), entry: json!({}), link }
}

/// The host connects on the plugin's behalf, so it is the one to check the permission.
fn connect(plan: &Plan, bridge: Bridge, remote: Remote) -> Result<Launched, Problem> {
    if plan.sandboxed && !plan.permissions.network {
        return Err(Problem::new("a remote server needs the `network` permission")
            .with_hint(format!("run `openclaw plugin grant {} network`", plan.id())));
    }
    let (near, far) = tokio::io::duplex(PIPE_BYTES);
    let (end, exit) = (CancellationToken::new(), Arc::new(SetOnce::new()));
    let link = RemoteLink { exit: exit.clone(), end: end.clone(), _end: end.clone().drop_guard() };
    let (killed, log) = (end, bridge.log.clone());
    tokio::spawn(async move {
        let is_lost = killed.run_until_cancelled(remote.run(far)).await == Some(false);
        if is_lost {
            log.note("the server closed its event stream");
        }
        exit.set(Exit::Code(is_lost.into())).expect("it is set here alone");
    });
    Ok(bridged(Arc::new(bridge), tokio::io::split(near), Arc::new(link)))
}

struct RemoteLink {
    exit: Arc<SetOnce<Exit>>,
    end: CancellationToken,
    _end: DropGuard,
}

#[async_trait]
impl Link for RemoteLink {
    fn pid(&self) -> Option<u32> {
        None
    }

    async fn exited(&self) -> Exit {
        *self.exit.wait().await
    }

    fn terminate(&self) {
        self.end.cancel();
    }

    fn kill(&self) {
        self.end.cancel();
    }

    fn usage(&self) -> Usage {
        Usage::default()
    }

    fn unread(&self) -> usize {
        0
    }
}
