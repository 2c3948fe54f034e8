//! MCP on a pair of byte streams, one message a line.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;

use openclaw_core::{Caller, Host};
use openclaw_protocol::{Frame, FrameReader, MAX_FRAME_BYTES, ProgressSink};
use rmcp::model::{ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::sync::mpsc;
use tokio::task::AbortHandle;
use tokio_util::sync::CancellationToken;

use super::client::Client;
use super::handler::Handler;
use super::handover::{Handover, Openers};
use super::refusal::{decode, id_from_end, id_from_start, too_large};
use super::short_cut::PlainCall;
use super::tool_call::progress_report;

/// Serves one client until its input has ended and every request is answered, or until its output
/// breaks. That, or dropping the future, cancels its calls. A session begins from `resumed`, and when the
/// host is `leaving` it answers what it has begun and returns what the next host needs.
pub async fn serve_stdio(
    host: Host,
    caller: Caller,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
    resumed: Handover,
    leaving: &CancellationToken,
) -> Option<Handover> {
    let client = Arc::new(Client::new());
    let input_ended = CancellationToken::new();
    let handler = Handler::new(host.clone(), caller.clone(), &input_ended);
    let (to_rmcp, messages) = mpsc::channel(1);
    let callee = Arc::new((host, caller));
    let mut session = Session { client: client.clone(), callee, to_rmcp, openers: Openers::default() };
    let mut handover = None;
    let protocol = async {
        match handler.serve(RmcpSide { client: client.clone(), messages }).await {
            Ok(service) => drop(service.waiting().await),
            Err(error) => tracing::warn!("an MCP session failed to start: {error}"),
        }
    };
    let requests = async {
        handover = session.read(input, resumed, leaving).await;
        input_ended.cancel();
        client.all_answered().await;
    };
    let serve = async {
        tokio::select! {
            biased;
            () = requests => {}
            () = protocol => {}
        }
        client.outbox.close();
        std::future::pending().await
    };
    tokio::select! {
        // Writing goes first, or a flood of input would use up the task's every turn.
        biased;
        // A failed write means that the client has gone, so there is nobody to tell.
        _ = client.outbox.pump(output) => {}
        () = serve => {}
    }
    handover
}

struct Session {
    client: Arc<Client>,
    callee: Arc<(Host, Caller)>,
    to_rmcp: mpsc::Sender<ClientJsonRpcMessage>,
    openers: Openers,
}

impl Session {
    /// A failed read is the end of the input.
    async fn read(
        &mut self,
        input: impl AsyncRead + Unpin,
        resumed: Handover,
        leaving: &CancellationToken,
    ) -> Option<Handover> {
        for opener in resumed.openers {
            if matches!(opener, JsonRpcMessage::Request(_)) {
                self.client.skip_next_greeting();
            }
            self.forward(opener, 0).await;
        }
        // The last line counts even without its newline.
        let mut frames = FrameReader::new(input.chain(&b"\n"[..]), MAX_FRAME_BYTES).after(&resumed.unread);
        let mut leaving = pin!(leaving.cancelled());
        loop {
            let frame = tokio::select! {
                biased;
                frame = frames.next() => frame.ok()??,
                () = &mut leaving => break,
            };
            match frame {
                Frame::Line(line) => {
                    self.receive(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()).await;
                }
                Frame::TooLong(start) => {
                    let id = match id_from_start(start) {
                        None => frames.end_of_long_line().await.ok().and_then(id_from_end),
                        id => id,
                    };
                    self.client.refuse(id, too_large()).await;
                }
            }
        }
        // The next host answers these.
        self.openers.subscriptions().for_each(|id| self.client.cancel(id));
        Some(std::mem::take(&mut self.openers).hand_over(frames.into_unread()))
    }

    async fn receive(&mut self, frame: &[u8]) {
        if frame.is_empty() {
            return;
        }
        if let Some(call) = PlainCall::parse(frame).filter(|call| self.client.may_call(call.era)) {
            self.client.admit(call.id.clone(), frame.len(), || Some(self.start(call))).await;
            return;
        }
        match decode(frame) {
            Ok(message) => self.forward(message, frame.len()).await,
            Err(error) => {
                self.client.refuse(id_from_start(frame).or_else(|| id_from_end(frame)), error).await
            }
        }
    }

    fn start(&self, call: PlainCall) -> AbortHandle {
        let on_progress = call.progress_token.clone().map(|token| -> ProgressSink {
            let (client, id) = (self.client.clone(), call.id.clone());
            Arc::new(move |progress| client.report_progress(&id, progress_report(&token, progress)))
        });
        let (client, callee, era) = (self.client.clone(), self.callee.clone(), call.era);
        let task = tokio::spawn(async move {
            let answer = call.run(&callee.0, &callee.1, on_progress).await;
            client.answer(&answer.id, Some(era), &answer);
        });
        task.abort_handle()
    }

    async fn forward(&mut self, message: ClientJsonRpcMessage, bytes: usize) {
        let wanted = match &message {
            JsonRpcMessage::Request(request) => self.client.admit(request.id.clone(), bytes, || None).await,
            JsonRpcMessage::Notification(sent) => {
                if let ClientNotification::CancelledNotification(cancelled) = &sent.notification {
                    cancelled.params.request_id.iter().for_each(|id| self.client.cancel(id));
                }
                true
            }
            // The host asks nothing, and rmcp ends a session that opens with an answer.
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => false,
        };
        if wanted {
            self.openers.note(&message);
            // If rmcp has stopped, the session is ending with it.
            let _ = self.to_rmcp.send(message).await;
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.client.cancel_all();
        self.client.outbox.abandon();
    }
}

/// The session as rmcp sees it: every message but the plain calls.
struct RmcpSide {
    client: Arc<Client>,
    messages: mpsc::Receiver<ClientJsonRpcMessage>,
}

impl Transport<RoleServer> for RmcpSide {
    type Error = Infallible;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Infallible>> + Send + 'static {
        let client = self.client.clone();
        async move {
            client.relay(message).await;
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.recv().await
    }

    async fn close(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}
