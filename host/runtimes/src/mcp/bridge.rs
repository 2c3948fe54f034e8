//! Speaks the plugin protocol to the supervisor and MCP to a server. Calls pass in order and their
//! payloads unparsed; `offer` answers the stages of the start.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use openclaw_protocol::messages::{Level, method};
use openclaw_protocol::{ErrorKind, Frame, FrameReader, Json, MAX_FRAME_BYTES, Outbox, RawValue, RpcError};
use openclaw_protocol::{parse_params, to_json};
use openclaw_supervisor::{PluginLog, Source};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{Notify, oneshot};

use super::offer::modern_meta;
use super::wire::{self, Message};

/// The host's requests that MCP has under the same name.
const PASSED: [&str; 4] = [method::CALL_TOOL, method::READ_RESOURCE, method::GET_PROMPT, method::PING];
const RESOURCE_NOT_FOUND: i32 = -32002;

#[derive(Default)]
pub struct Bridge {
    pub log: PluginLog,
    /// The answer to `roots/list`.
    pub roots: Vec<PathBuf>,
    pub tool_timeout: Option<Duration>,
    pub is_modern: AtomicBool,
    pub capabilities: OnceLock<Value>,
    pub activated: Notify,
    pub lists_changed: Notify,
    pub to_host: Outbox,
    pub to_server: Outbox,
    /// By the id that the server knows, which grows in the order of sending.
    pub waiting: Mutex<BTreeMap<u64, Waiter>>,
    pub last_id: AtomicU64,
    /// How many bytes of the host's have been handled.
    pub taken: AtomicU64,
}

pub enum Waiter {
    /// With the offsets at which the request begins, in the host's stream and in the server's.
    Host {
        id: u64,
        from: u64,
        to: u64,
    },
    Bridge(oneshot::Sender<Result<Json, RpcError>>),
}

#[derive(Deserialize)]
struct CallParams<'a> {
    #[serde(borrow)]
    name: Option<&'a RawValue>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    #[serde(borrow)]
    uri: Option<&'a RawValue>,
    #[serde(default)]
    progress: bool,
}

#[derive(Serialize)]
struct Request<'a> {
    jsonrpc: &'static str,
    id: u64,
    method: &'a str,
    params: BTreeMap<&'a str, &'a RawValue>,
}

impl Bridge {
    /// Runs until the server's output ends and all of it has reached the host. When the host's input
    /// ends, so does the server's.
    pub async fn run(
        &self,
        host: (impl AsyncRead + Unpin, impl AsyncWrite + Unpin),
        server: (impl AsyncRead + Unpin, impl AsyncWrite + Unpin),
    ) {
        let inward = async {
            // A failed write means that the server has gone, which the end of its output tells.
            let _ = tokio::join!(self.read_host(host.0), self.to_server.pump(server.1));
            std::future::pending().await
        };
        let relay = async {
            tokio::select! {
                biased;
                () = inward => {}
                () = self.read_server(server.0) => {}
                () = self.follow_lists() => {}
            }
            self.to_host.close();
        };
        // A host that has gone needs nothing more.
        let _ = tokio::join!(relay, self.to_host.pump(host.1));
    }

    /// How many of the host's bytes the server cannot have seen, given that `in_pipe` of its own are
    /// unread. Bytes that the bridge has yet to take are left out, which errs towards "seen".
    pub fn unread(&self, in_pipe: usize) -> usize {
        let read = self.to_server.written().saturating_sub(in_pipe as u64);
        let first_unseen = self.waiting.lock().values().find_map(|waiter| match waiter {
            Waiter::Host { from, to, .. } if *to >= read => Some(*from),
            _ => None,
        });
        first_unseen.map_or(0, |from| self.taken.load(Relaxed).saturating_sub(from) as usize)
    }

    /// A request of the bridge's own.
    pub async fn ask(&self, method: &str, params: Value) -> Result<Json, RpcError> {
        let (answer, answered) = oneshot::channel();
        let (id, params) = (self.next_id(), to_json(&params)?);
        self.send(id, method, parse_params(&params)?, false)?;
        self.waiting.lock().insert(id, Waiter::Bridge(answer));
        answered.await.expect("the bridge outlives its requests")
    }

    pub fn tell(&self, outbox: &Outbox, message: &impl Serialize) {
        if let Err(error) = outbox.push(message) {
            self.log.note(error.message);
        }
    }

    fn next_id(&self) -> u64 {
        self.last_id.fetch_add(1, Relaxed) + 1
    }

    fn send(
        &self,
        id: u64,
        method: &str,
        params: BTreeMap<&str, &RawValue>,
        progress: bool,
    ) -> Result<u64, RpcError> {
        let mut meta = if self.is_modern.load(Relaxed) { modern_meta() } else { Default::default() };
        meta.extend(progress.then(|| ("progressToken".to_owned(), id.into())));
        let meta = (!meta.is_empty()).then(|| to_json(&meta)).transpose()?;
        let params = params.into_iter().chain(meta.as_deref().map(|meta| ("_meta", meta))).collect();
        self.to_server.push(&Request { jsonrpc: "2.0", id, method, params })
    }

    async fn read_host(&self, host: impl AsyncRead + Unpin) {
        let mut frames = FrameReader::new(host, MAX_FRAME_BYTES);
        while let Ok(Some(Frame::Line(line))) = frames.next().await {
            self.to_server.room().await;
            let from = self.taken.fetch_add(line.len() as u64 + 1, Relaxed);
            let message = Message::read(line).unwrap_or_default();
            match (message.number(), message.method.as_deref()) {
                (Some(id), Some(method)) if PASSED.contains(&method) => {
                    if let Err(error) = self.pass(id, from, method, message.params.unwrap_or(RawValue::NULL))
                    {
                        self.answer_host(id, Err(error));
                    }
                }
                (Some(id), Some(method)) => {
                    let outcome = self.stage(method).await;
                    self.answer_host(id, outcome.as_deref().map_err(Clone::clone));
                }
                (None, Some(method::CANCEL)) => self.cancel(&message.parsed_params()["id"]),
                _ => {}
            }
        }
        self.to_server.close();
    }

    fn pass(&self, id: u64, from: u64, method: &str, params: &RawValue) -> Result<(), RpcError> {
        let CallParams { name, arguments, uri, progress } = parse_params(params)?;
        let fields = [("name", name), ("arguments", arguments), ("uri", uri)];
        let params = fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
        let theirs = self.next_id();
        let to = self.send(theirs, method, params, progress)?;
        self.waiting.lock().insert(theirs, Waiter::Host { id, from, to });
        Ok(())
    }

    fn cancel(&self, ours: &Value) {
        let is_it = |_: &u64, it: &mut Waiter| matches!(it, Waiter::Host { id, .. } if ours == id);
        let cancelled = self.waiting.lock().extract_if(.., is_it).next();
        if let Some((theirs, _)) = cancelled {
            self.tell(&self.to_server, &wire::notification(wire::CANCELLED, json!({"requestId": theirs})));
        }
    }

    fn answer_host(&self, id: u64, outcome: Result<&RawValue, RpcError>) {
        if let Err(error) = self.to_host.push(&Message::answer(id, outcome)) {
            self.answer_host(id, Err(error));
        }
    }

    async fn read_server(&self, server: impl AsyncRead + Unpin) {
        let mut frames = FrameReader::new(server, MAX_FRAME_BYTES);
        while let Ok(Some(frame)) = frames.next().await {
            match frame {
                Frame::Line(line) if line.trim_ascii().is_empty() => {}
                Frame::Line(line) => match Message::read(line) {
                    Some(message) => self.hear(message),
                    None => self.log.write(Source::Stdout, String::from_utf8_lossy(line).trim_end()),
                },
                Frame::TooLong(head) => {
                    let head = head.to_vec();
                    let id = wire::id_from_ends(&head, frames.end_of_long_line().await.unwrap_or_default());
                    self.end(id, Err(RpcError::too_large("the result")));
                }
            }
            self.to_host.room().await;
        }
    }

    fn hear(&self, message: Message<'_>) {
        match (message.method.as_deref(), &message.id) {
            (None, _) => {
                let result = message.result.unwrap_or(RawValue::NULL);
                let outcome = message.error.as_ref().map_or(Ok(result), |error| Err(translated(error)));
                self.end(message.number(), outcome.and_then(|result| self.complete(result)));
            }
            // A server that asks without reading gets no answers.
            (Some(_), Some(_)) if self.to_server.is_congested() => {}
            (Some(method), Some(id)) => {
                let outcome = self.serve(method).and_then(|result| to_json(&result));
                self.tell(
                    &self.to_server,
                    &Message::answer(id.clone(), outcome.as_deref().map_err(Clone::clone)),
                );
            }
            (Some("notifications/progress"), None) => self.report(message.parsed_params()),
            (Some("notifications/message"), None) => self.write_log(&message.parsed_params()),
            (Some(method), None) if method.ends_with("/list_changed") => self.lists_changed.notify_one(),
            (Some(_), None) => {}
        }
    }

    fn end(&self, id: Option<u64>, outcome: Result<&RawValue, RpcError>) {
        let waiter = id.and_then(|id| self.waiting.lock().remove(&id));
        match (waiter, outcome) {
            (Some(Waiter::Host { id, .. }), outcome) => self.answer_host(id, outcome),
            (Some(Waiter::Bridge(answer)), outcome) => drop(answer.send(outcome.map(RawValue::to_owned))),
            (None, Err(error)) if id.is_none() => self.log.note(format!("the server reported: {error}")),
            (None, _) => {}
        }
    }

    /// Refuses the result by which a server without a handshake asks for input.
    fn complete<'a>(&self, result: &'a RawValue) -> Result<&'a RawValue, RpcError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Typed {
            result_type: String,
        }

        let is_modern = self.is_modern.load(Relaxed);
        if is_modern && parse_params(result).is_ok_and(|it: Typed| it.result_type == "input_required") {
            let message =
                "the server asked for input from the user or a model, which openclaw does not pass on";
            return Err(RpcError::new(ErrorKind::Failed, message));
        }
        Ok(result)
    }

    fn serve(&self, method: &str) -> Result<Value, RpcError> {
        match method {
            method::PING => Ok(json!({})),
            "roots/list" => {
                let uris = self.roots.iter().flat_map(reqwest::Url::from_file_path);
                Ok(json!({"roots": uris.map(|uri| json!({"uri": uri.as_str()})).collect::<Vec<_>>()}))
            }
            _ => Err(RpcError::new(
                ErrorKind::UnknownMethod,
                format!("openclaw does not pass `{method}` on to its clients"),
            )),
        }
    }

    fn report(&self, mut progress: Value) {
        let waiting = self.waiting.lock();
        if let Some(Waiter::Host { id, .. }) =
            progress["progressToken"].as_u64().and_then(|it| waiting.get(&it))
        {
            progress["id"] = json!(id);
            self.tell(&self.to_host, &wire::notification(method::PROGRESS, progress));
        }
    }

    fn write_log(&self, entry: &Value) {
        let level = match entry["level"].as_str() {
            Some("debug") => Level::Debug,
            Some("warning") => Level::Warn,
            Some("error" | "critical" | "alert" | "emergency") => Level::Error,
            _ => Level::Info,
        };
        let text = entry["data"].as_str().map_or_else(|| entry["data"].to_string(), str::to_owned);
        self.log.write(Source::Plugin(level), &text);
    }
}

fn translated(error: &RpcError) -> RpcError {
    let code = if error.code == RESOURCE_NOT_FOUND { ErrorKind::NotFound as i32 } else { error.code };
    RpcError { code, ..error.clone() }
}
