//! Serves the control socket, and decides when a host that was started on demand leaves.

use std::io::{self, Cursor};
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use interprocess::local_socket::tokio::Listener;
use jsonrpsee::{Methods, RpcModule};
use openclaw_agent::Agents;
use openclaw_core::{Caller, Host};
use openclaw_manifest::{Context, Problem};
use openclaw_protocol::{ErrorKind, Frame, FrameReader, MAX_FRAME_BYTES, Outbox, RpcError, as_text};
use openclaw_runtimes::Runtimes;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::agent::{AgentApiServer, AgentMethods};
use super::api::{Api, ControlServer};
use super::descriptors;
use super::socket::{self, Attach, Detach, Greeting, Hello};
use crate::console::{Console, ConsoleApiServer};
use crate::manage::{ManageServer, Manager};
use crate::mcp::serve_stdio;
use crate::webhooks::{Webhooks, WebhooksApiServer};

/// How long a host that was started on demand waits for the client that started it.
const FIRST_CLIENT: Duration = Duration::from_secs(10);
/// How long a leaving host lets its clients' requests finish.
const LAST_REQUESTS: Duration = Duration::from_secs(10);
const FIRST_WORD: Duration = Duration::from_secs(1);
const MOST_REQUESTS_AT_ONCE: usize = 256;

/// How long a host stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tenure {
    /// Until it is told to stop.
    Serve,
    /// Until its last client has gone.
    OnDemand,
}

pub struct Server {
    pub(crate) shared: Arc<Shared>,
    listener: Listener,
}

pub(crate) struct Shared {
    pub url: OnceLock<String>,
    pub webhooks: Webhooks,
    agents: AgentMethods,
    pub console: Console,
    manager: Manager,
    pub host: Host,
    pub tenure: Tenure,
    pub started_at: jiff::Timestamp,
    pub clients: TaskTracker,
    pub leaving: CancellationToken,
}

impl Shared {
    pub(super) async fn caller(
        &self,
        agent: Option<String>,
        workspace: Option<PathBuf>,
    ) -> Result<Caller, RpcError> {
        let mut caller = Caller::for_agent(agent.as_deref());
        self.host.check_caller(&caller)?;
        if let Some(folder) = workspace {
            let entered = match folder.is_absolute() {
                true => self.host.enter(&folder).await,
                false => Err(Problem::new(format!("the workspace {folder:?} is not an absolute path"))),
            };
            caller.workspace = entered.map_err(|problem| problem.into_error(ErrorKind::InvalidArguments))?;
        }
        Ok(caller)
    }
}

impl Server {
    /// `leaving` ends [`Server::run`], and is cancelled by it when the host's time is up.
    pub fn bind(
        host: Host,
        agents: Agents,
        runtimes: Runtimes,
        tenure: Tenure,
        leaving: CancellationToken,
    ) -> Result<Self, Problem> {
        let listener = socket::listen(host.paths()).context(socket::file(host.paths()).display())?;
        let (started_at, clients) = (jiff::Timestamp::now(), TaskTracker::new());
        Ok(Self {
            shared: Arc::new(Shared {
                url: OnceLock::new(),
                webhooks: Webhooks::new(host.clone(), agents.clone()),
                agents: AgentMethods::new(agents),
                console: Console::new(host.clone()),
                manager: Manager::new(host.clone(), runtimes),
                host,
                tenure,
                started_at,
                clients,
                leaving,
            }),
            listener,
        })
    }

    fn methods(&self) -> RpcModule<Api> {
        let mut methods = Api(self.shared.clone()).into_rpc();
        methods.merge(self.shared.webhooks.clone().into_rpc()).expect("the names differ");
        methods.merge(self.shared.agents.clone().into_rpc()).expect("the names differ");
        methods.merge(self.shared.console.clone().into_rpc()).expect("the names differ");
        methods.merge(self.shared.manager.clone().into_rpc()).expect("the names differ");
        methods
    }

    /// The control API for `/rpc`, without what only concerns this machine.
    pub(crate) fn remote_methods(&self) -> Methods {
        let mut methods = self.methods();
        methods.remove_method("host.yield");
        methods.remove_method("console.ticket");
        methods.into()
    }

    pub async fn run(self) {
        let (methods, Self { shared, listener }) = (Methods::from(self.methods()), self);
        // A closed tracker still takes tasks; closing only lets `wait` resolve when it is empty.
        shared.clients.close();
        let mut has_had_a_client = false;
        loop {
            let deserted = async {
                if has_had_a_client { shared.clients.wait().await } else { sleep(FIRST_CLIENT).await }
            };
            let accepted = tokio::select! {
                biased;
                () = shared.leaving.cancelled() => break,
                () = deserted, if shared.tenure == Tenure::OnDemand => break,
                accepted = socket::accept(&listener) => accepted,
            };
            match accepted {
                Ok(stream) => {
                    // The config that the first client started the host with has only just been read.
                    let is_fresh = !has_had_a_client && shared.tenure == Tenure::OnDemand;
                    shared.clients.spawn(serve_client(shared.clone(), methods.clone(), stream, is_fresh));
                    has_had_a_client = true;
                }
                Err(error) => {
                    tracing::warn!("cannot accept a client: {error}");
                    sleep(Duration::from_millis(100)).await;
                }
            }
        }
        shared.leaving.cancel();
        drop(listener);
        // The next host would replace it anyway.
        let _ = std::fs::remove_file(socket::file(shared.host.paths()));
        let _ = timeout(LAST_REQUESTS, shared.clients.wait()).await;
    }
}

async fn serve_client(shared: Arc<Shared>, methods: Methods, mut stream: UnixStream, is_fresh: bool) {
    let served = async {
        let problem = if is_fresh { None } else { shared.host.refresh().await.err() };
        let greeting = Greeting { pid: std::process::id(), problem };
        say(&mut stream, &Hello { jsonrpc: "2.0".into(), method: "host.hello".into(), params: greeting })
            .await?;
        let (first_bytes, fds) = tokio::select! {
            first = descriptors::receive(&stream) => first?,
            // A client that was greeted just now is about to speak.
            () = async { shared.leaving.cancelled().await; sleep(FIRST_WORD).await } => return Ok(()),
        };
        match <[OwnedFd; 2]>::try_from(fds) {
            Ok(fds) => {
                let attach = socket::hear(Cursor::new(first_bytes).chain(&mut stream)).await?;
                serve_mcp(&shared, stream, attach, fds).await
            }
            Err(_) => {
                let (reader, writer) = stream.split();
                let outbox = Arc::new(Outbox::default());
                let requests = async {
                    let read =
                        answer_requests(&shared, methods, Cursor::new(first_bytes).chain(reader), &outbox)
                            .await;
                    outbox.close();
                    read
                };
                tokio::try_join!(requests, outbox.pump(writer)).map(drop)
            }
        }
    };
    if let Err(error) = served.await {
        tracing::debug!("a client of the control socket left: {error}");
    }
}

async fn say(stream: &mut UnixStream, message: &impl Serialize) -> io::Result<()> {
    stream.write_all(socket::to_line(message)?.as_bytes()).await
}

/// Serves MCP on the client's own stdin and stdout, so that the client is out of the data path.
async fn serve_mcp(
    shared: &Shared,
    mut stream: UnixStream,
    attach: Attach,
    fds: [OwnedFd; 2],
) -> io::Result<()> {
    let caller = match shared.caller(attach.agent, attach.workspace).await {
        Ok(caller) => caller,
        Err(error) => return say(&mut stream, &Detach::Refused(error.into())).await,
    };
    let [input, output] = fds;
    // Unchecked, because some clients give their children sockets where others give pipes.
    let (input, output) =
        (pipe::Receiver::from_owned_fd_unchecked(input)?, pipe::Sender::from_owned_fd_unchecked(output)?);
    shared.host.start_all(None);
    let host = shared.host.seen_by(&caller).clone();
    let session = serve_stdio(host, caller, input, output, attach.resumed, &shared.leaving);
    tokio::select! {
        handover = session => say(&mut stream, &handover.map_or(Detach::Ended, Detach::Moved)).await,
        // The client says no more, so this is its exit.
        _ = stream.read_u8() => Ok(()),
    }
}

/// Until the client hangs up, which cancels its requests, or the host is leaving, which lets them finish.
async fn answer_requests(
    shared: &Shared,
    methods: Methods,
    reader: impl AsyncRead + Unpin,
    outbox: &Arc<Outbox>,
) -> io::Result<()> {
    let (mut frames, mut running) = (FrameReader::new(reader, MAX_FRAME_BYTES), JoinSet::new());
    loop {
        outbox.room().await;
        let frame = tokio::select! {
            biased;
            Some(_) = running.join_next() => continue,
            frame = frames.next(), if running.len() < MOST_REQUESTS_AT_ONCE => frame?,
            () = shared.leaving.cancelled() => break,
        };
        match frame {
            None => return Ok(()),
            Some(Frame::TooLong(_)) => refuse(outbox, RpcError::too_large("the request")),
            Some(Frame::Line(line)) => {
                let (request, methods, outbox) =
                    (as_text(line).map(str::to_owned), methods.clone(), outbox.clone());
                running.spawn(async move { answer(&methods, request, &outbox).await });
            }
        }
    }
    running.join_all().await;
    Ok(())
}

async fn answer(methods: &Methods, request: Option<String>, outbox: &Outbox) {
    let malformed = |error: &dyn std::fmt::Display| RpcError::new(ErrorKind::BadMessage, error.to_string());
    let answered = async {
        let request = request.ok_or_else(|| malformed(&"the request is not UTF-8"))?;
        let (response, mut notifications) =
            methods.raw_json_request(&request, 1).await.map_err(|error| malformed(&error))?;
        outbox.push(&response)?;
        // Only a subscription has any.
        while let Some(notification) = notifications.recv().await {
            outbox.room().await;
            outbox.push(&notification)?;
        }
        Ok(())
    };
    if let Err(error) = answered.await {
        refuse(outbox, error);
    }
}

fn refuse(outbox: &Outbox, error: RpcError) {
    outbox.push(&json!({"jsonrpc": "2.0", "id": null, "error": error})).expect("the error is small");
}
