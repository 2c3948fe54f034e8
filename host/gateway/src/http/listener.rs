//! Accepts connections, keeps them within bounds, and lets them finish when the host leaves.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use openclaw_manifest::{Context, Problem};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Notify;
use tokio::task::AbortHandle;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Token;
use super::front::Front;
use super::mcp::Mcp;
use super::rpc::Rpc;
use super::upload::Budget;
use crate::control::Server;

const MAX_CONNECTIONS: usize = 1024;
const MAX_HEADER_BYTES: usize = 64 << 10;
/// How long a client may take over a request's head, stay idle, or leave an answer unread.
const PATIENCE: Duration = Duration::from_secs(30);
const FIRST_REQUEST: Duration = Duration::from_secs(1);
/// How long a leaving host lets requests finish.
const LAST_REQUESTS: Duration = Duration::from_secs(20);

pub struct Listener {
    socket: TcpListener,
    /// With the port that was picked.
    pub address: SocketAddr,
}

impl Listener {
    pub fn bind(address: SocketAddr) -> Result<Self, Problem> {
        let socket = listen(address).context(format_args!("cannot listen on {address}"));
        let hint = "choose another --port or --bind; `--port 0` picks a free port";
        let socket = socket.map_err(|problem| problem.with_hint(hint))?;
        Ok(Self { address: socket.local_addr().context(address)?, socket })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The future serves and delivers webhooks until `control` is leaving and the last requests are over.
    pub fn serve(self, control: &Server, token: Token) -> impl Future<Output = ()> + use<> {
        let shared = &control.shared;
        shared.url.get_or_init(|| self.url());
        let (rpc, sockets) = Rpc::new(control.remote_methods());
        let front = Arc::new(Front {
            host: shared.host.clone(),
            token: token.secret,
            mcp: Mcp::new(shared.host.clone(), shared.leaving.clone()),
            rpc,
            webhooks: shared.webhooks.clone(),
            console: shared.console.clone(),
            has_started: AtomicBool::new(false),
            leaving: shared.leaving.clone(),
            trusted_bodies: Budget::new(),
            other_bodies: Budget::new(),
        });
        async move {
            let (webhooks, leaving) = (front.webhooks.clone(), front.leaving.clone());
            let requests = async {
                self.accept_until_drained(front).await;
                // It fails only when there is no WebSocket left to stop.
                let _ = sockets.stop();
                sockets.stopped().await;
            };
            let overdue = async {
                leaving.cancelled().await;
                sleep(LAST_REQUESTS).await;
            };
            tokio::select! {
                _ = async { tokio::join!(requests, webhooks.deliver_until(&leaving)) } => {}
                () = overdue => tracing::warn!("requests were still running at shutdown"),
            }
        }
    }

    async fn accept_until_drained(self, front: Arc<Front>) {
        let mut serving = Connections::new(front.clone(), front.leaving.clone());
        let start = async {
            front.host.plugins().await;
            front.has_started.store(true, Relaxed);
        };
        front
            .leaving
            .run_until_cancelled(async {
                tokio::join!(start, serving.accept(&self.socket), front.console.keep_history())
            })
            .await;
        // A load balancer has yet to see `/readyz` fail, so those that it still sends are served too.
        let mut late = Connections::new(front, CancellationToken::new());
        tokio::select! {
            () = late.accept(&self.socket) => {}
            () = serving.finish() => {}
        }
        // Closing the socket would reset those that the kernel has already taken on.
        let last: Vec<_> = self
            .socket
            .into_std()
            .iter()
            .flat_map(|socket| socket.incoming().map_while(Result::ok))
            .collect();
        for stream in last {
            if let Ok(stream) = stream.set_nonblocking(true).and_then(|()| TcpStream::from_std(stream)) {
                late.admit(stream);
            }
        }
        late.finish().await;
    }
}

/// With the usual backlog, a burst of connections would wait a second for each hundred or so.
fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(MAX_CONNECTIONS as u32)
}

struct Connections {
    front: Arc<Front>,
    /// Makes each close once its request is answered.
    closing: CancellationToken,
    tasks: TaskTracker,
    /// Oldest first, each with whether it has shown the token.
    newcomers: VecDeque<(AbortHandle, Arc<AtomicBool>)>,
}

impl Connections {
    fn new(front: Arc<Front>, closing: CancellationToken) -> Self {
        Self { front, closing, tasks: TaskTracker::new(), newcomers: VecDeque::new() }
    }

    async fn accept(&mut self, socket: &TcpListener) {
        loop {
            match socket.accept().await {
                Ok((stream, _)) if self.make_room() => {
                    self.admit(stream);
                    // Lets a connection that was ended for this one leave the count.
                    tokio::task::yield_now().await;
                }
                Ok(_) => tracing::debug!("refused a connection past the limit of {MAX_CONNECTIONS}"),
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    sleep(Duration::from_millis(100)).await;
                }
            }
        }
    }

    fn admit(&mut self, stream: TcpStream) {
        let trusted = Arc::new(AtomicBool::new(false));
        let served = serve(self.front.clone(), stream, trusted.clone(), self.closing.child_token());
        self.newcomers.push_back((self.tasks.spawn(served).abort_handle(), trusted));
    }

    /// When full, ends the oldest connection that has not shown the token: slow strangers lock nobody out.
    fn make_room(&mut self) -> bool {
        self.newcomers.retain(|(task, trusted)| !task.is_finished() && !trusted.load(Relaxed));
        self.tasks.len() < MAX_CONNECTIONS
            || self.newcomers.pop_front().inspect(|(task, _)| task.abort()).is_some()
    }

    async fn finish(&self) {
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}

async fn serve(front: Arc<Front>, stream: TcpStream, trusted: Arc<AtomicBool>, closing: CancellationToken) {
    // These fail only on a connection that has already gone.
    let _ = stream.set_nodelay(true);
    #[cfg(target_os = "linux")]
    {
        use nix::sys::socket::{setsockopt, sockopt::TcpUserTimeout};
        let _ = setsockopt(&stream, TcpUserTimeout, &(PATIENCE.as_millis() as u32));
    }
    let (front, trusted, has_asked) = (&front, &trusted, &Notify::new());
    let service = service_fn(|request| async move {
        has_asked.notify_one();
        Ok::<_, Infallible>(front.answer(request, trusted).await)
    });
    let time_to_close = async {
        closing.cancelled().await;
        // Whoever has just connected has a request on its way, which a proxy would not send again.
        let _ = tokio::time::timeout(FIRST_REQUEST, has_asked.notified()).await;
    };
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_header_size(MAX_HEADER_BYTES);
    builder.keep_alive(!front.leaving.is_cancelled());
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service).with_upgrades());
    let ended = tokio::select! {
        biased;
        ended = &mut connection => ended,
        () = time_to_close => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if let Err(error) = ended {
        tracing::debug!("an HTTP client left: {error}");
    }
}
