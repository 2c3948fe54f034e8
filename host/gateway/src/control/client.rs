//! The client's end of the control socket.

use std::io;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use jsonrpsee::core::ClientError;
use jsonrpsee::core::client::{Client, ClientBuilder, ReceivedMessage, TransportReceiverT, TransportSenderT};
use openclaw_manifest::{Context, Paths, Problem};
use openclaw_protocol::{ErrorKind, RpcError};
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};

use super::descriptors;
use super::socket::{self, Attach, Detach, Hello, hear, read_line, to_line};
use crate::mcp::Handover;

/// A host that takes longer than this to greet a client is frozen.
const GREETING: Duration = Duration::from_secs(30);
/// The host applies each request's deadline.
const NO_DEADLINE: Duration = Duration::from_secs(365 * 24 * 3600);
/// A subscription that falls this many notifications behind is dropped.
const MOST_UNREAD: usize = 1 << 20;

/// A running host. It stays for at least as long as this does.
pub struct Connection {
    stream: UnixStream,
    /// Why the config on disk is not the one in effect.
    pub problem: Option<Problem>,
}

impl Connection {
    /// `None` when no host is running, or it is just leaving.
    pub async fn open(paths: &Paths) -> Result<Option<Self>, Problem> {
        use io::ErrorKind::{ConnectionRefused, ConnectionReset, NotFound, UnexpectedEof};
        let greeted = async {
            let mut stream = socket::connect(paths).await?;
            let hello: Hello = tokio::time::timeout(GREETING, hear(&mut stream)).await??;
            io::Result::Ok(Self { stream, problem: hello.params.problem })
        };
        match greeted.await {
            Err(error)
                if matches!(error.kind(), NotFound | ConnectionRefused | ConnectionReset | UnexpectedEof) =>
            {
                Ok(None)
            }
            greeted => {
                greeted.map(Some).context(format_args!("cannot reach {}", socket::file(paths).display()))
            }
        }
    }

    /// Its methods are those of [`super::ControlClient`].
    pub fn into_client(self) -> Client {
        let (reader, writer) = self.stream.into_split();
        let builder = ClientBuilder::new()
            .request_timeout(NO_DEADLINE)
            .max_buffer_capacity_per_subscription(MOST_UNREAD);
        builder.build_with_tokio(Requests(writer), Responses(BufReader::new(reader)))
    }

    /// Has the host serve MCP on the two descriptors, which must be non-blocking pipes or sockets, and
    /// waits for the session's end. If the host leaves first, this returns what the next one resumes from.
    pub async fn serve_mcp(
        mut self,
        agent: Option<String>,
        workspace: Option<std::path::PathBuf>,
        resumed: Handover,
        fds: [BorrowedFd<'_>; 2],
    ) -> Result<Option<Handover>, Problem> {
        let served = async {
            descriptors::send(
                &mut self.stream,
                to_line(&Attach { agent, workspace, resumed })?.as_bytes(),
                fds,
            )
            .await?;
            hear(&mut self.stream).await
        };
        match served.await.context("the host has gone")? {
            Detach::Ended => Ok(None),
            Detach::Moved(handover) => Ok(Some(handover)),
            Detach::Refused(problem) => Err(problem),
        }
    }
}

pub fn to_error(error: ClientError) -> RpcError {
    match error {
        ClientError::Call(error) => RpcError {
            code: error.code(),
            message: error.message().to_owned(),
            data: error.data().and_then(|data| serde_json::from_str(data.get()).ok()),
        },
        other => RpcError::new(ErrorKind::Unavailable, format!("the host did not answer: {other}")),
    }
}

struct Requests(OwnedWriteHalf);

impl TransportSenderT for Requests {
    type Error = io::Error;

    async fn send(&mut self, request: String) -> io::Result<()> {
        // Arguments may be pretty-printed; a line break in JSON can only lie between tokens.
        self.0.write_all((request.replace('\n', " ") + "\n").as_bytes()).await
    }
}

struct Responses(BufReader<OwnedReadHalf>);

impl TransportReceiverT for Responses {
    type Error = io::Error;

    async fn receive(&mut self) -> io::Result<ReceivedMessage> {
        read_line(&mut self.0).await.map(ReceivedMessage::Text)
    }
}
