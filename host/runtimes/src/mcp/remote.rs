//! Carries the bridge's lines to a server over Streamable HTTP, or the older HTTP and SSE, and back.

use std::collections::HashMap;
use std::error::Error;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{Stream, StreamExt, TryStreamExt};
use openclaw_manifest::{Context, Problem};
use openclaw_protocol::messages::method;
use openclaw_protocol::{Frame, FrameReader, MAX_FRAME_BYTES, Outbox, RawValue, RpcError};
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url, redirect};
use serde_json::{Value, json};
use sse_stream::Sse;
use tokio::io::DuplexStream;
use tokio::sync::Notify;
use tokio::task::{AbortHandle, JoinSet};

use super::response::{EVENTS, events, is_stream, messages, refusal, unavailable};
use super::wire::{self, Message};

const SESSION: &str = "mcp-session-id";
const VERSION: &str = "mcp-protocol-version";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Between two attempts to hear of changes.
const LISTEN_PAUSE: Duration = Duration::from_secs(5);

pub struct Remote {
    client: reqwest::Client,
    url: Url,
    outbox: Outbox,
    session: Mutex<Session>,
    /// Held while a session that the server has forgotten is replaced.
    renewing: tokio::sync::Mutex<()>,
    /// The stream that carries an older server's answers has ended.
    lost: Notify,
    streams: Mutex<JoinSet<()>>,
}

#[derive(Clone, Default)]
struct Session {
    /// The `initialize` request, to open the next session with.
    opening: Vec<u8>,
    headers: HeaderMap,
    /// Where an older server takes messages.
    endpoint: Option<Url>,
}

impl Remote {
    /// Errors quote neither the address nor a header, which may hold secrets.
    pub fn new(url: &str, headers: &[(&String, String)]) -> Result<Self, Problem> {
        let url = Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url =
            url.ok_or_else(|| Problem::new("the server's address is not an http:// or https:// URL"))?;
        let header = |(name, value): &(&String, String)| {
            let subject = format!("the header {name:?}");
            let mut value = HeaderValue::try_from(value.trim()).context(&subject)?;
            value.set_sensitive(true);
            Ok((HeaderName::try_from(*name).context(&subject)?, value))
        };
        // The headers must not follow a redirect to someone else.
        let origin = url.origin();
        let redirects = redirect::Policy::custom(move |attempt| {
            let stays = attempt.url().origin() == origin && attempt.previous().len() < 5;
            if stays { attempt.follow() } else { attempt.stop() }
        });
        let client = crate::http_client()
            .default_headers(headers.iter().map(header).collect::<Result<_, Problem>>()?)
            .redirect(redirects)
            .connect_timeout(CONNECT_TIMEOUT);
        Ok(Self {
            client: client.build().context("cannot make an HTTP client")?,
            url,
            outbox: Outbox::default(),
            session: Mutex::default(),
            renewing: tokio::sync::Mutex::default(),
            lost: Notify::new(),
            streams: Mutex::default(),
        })
    }

    /// Runs until the bridge's lines end, which is a success, or the connection is lost.
    pub async fn run(self, bridge: DuplexStream) -> bool {
        let (this, (reader, writer)) = (Arc::new(self), tokio::io::split(bridge));
        // The streams hold `this` too, so dropping it would not end them.
        let _streams = AbortStreams(this.clone());
        tokio::select! {
            () = this.dispatch(reader) => true,
            _ = this.outbox.pump(writer) => true,
            () = this.lost.notified() => false,
        }
    }

    async fn dispatch(self: &Arc<Self>, lines: impl tokio::io::AsyncRead + Unpin) {
        let (mut frames, mut posts) = (FrameReader::new(lines, MAX_FRAME_BYTES), JoinSet::new());
        let mut requests = HashMap::<u64, AbortHandle>::new();
        while let Ok(Some(Frame::Line(line))) = frames.next().await {
            while posts.try_join_next().is_some() {}
            requests.retain(|_, post| !post.is_finished());
            let message = Message::read(line).unwrap_or_default();
            let (this, id) = (self.clone(), message.number().filter(|_| message.method.is_some()));
            match message.method.as_deref() {
                // There is no process to restart, and each call shows for itself whether the server is up.
                Some(method::PING) => self.say(&Message::answer(id, Ok(RawValue::NULL))),
                // Nothing may overtake it.
                Some(wire::INITIALIZED) => {
                    this.deliver(line.to_vec(), None).await;
                    self.streams.lock().spawn(self.clone().listen());
                }
                other => {
                    if other == Some(wire::CANCELLED) {
                        let request = message.parsed_params()["requestId"].as_u64();
                        request.and_then(|id| requests.remove(&id)).inspect(|post| post.abort());
                    }
                    let post = posts.spawn(this.deliver(line.to_vec(), id));
                    requests.extend(id.map(|id| (id, post)));
                }
            }
        }
        if self.has_session() {
            // The server forgets an idle session anyway.
            let _ = self.request(Method::DELETE).send().await;
        }
    }

    fn has_session(&self) -> bool {
        self.session.lock().headers.contains_key(SESSION)
    }

    fn say(&self, message: &impl serde::Serialize) {
        // What is relayed was read within the same limit.
        let _ = self.outbox.push(message);
    }

    /// A request that the server leaves unanswered gets an error in its place.
    async fn deliver(self: Arc<Self>, line: Vec<u8>, id: Option<u64>) {
        let error = match self.exchange(&line, id).await {
            Ok(true) => return,
            Ok(false) => unavailable("the server closed the connection without an answer"),
            Err(error) => error,
        };
        id.inspect(|id| self.say(&Message::answer(*id, Err(error))));
    }

    /// Says whether the answer has come or will come another way.
    async fn exchange(self: &Arc<Self>, line: &[u8], id: Option<u64>) -> Result<bool, RpcError> {
        let is_opening = Message::read(line).is_some_and(|it| it.method.as_deref() == Some(wire::INITIALIZE));
        let session = self.session.lock().headers.get(SESSION).cloned();
        let mut response = self.post(line).await?;
        let is_refused = [StatusCode::BAD_REQUEST, StatusCode::NOT_FOUND, StatusCode::METHOD_NOT_ALLOWED]
            .contains(&response.status());
        if is_refused && is_opening && self.open_older_stream().await.is_some() {
            response = self.post(line).await?;
        } else if let Some(session) = session.filter(|_| is_refused && id.is_some()) {
            // The server did not act on it, so it is safe to send again.
            self.renew(&session).await?;
            response = self.post(line).await?;
        }
        if is_opening {
            self.session.lock().opening = line.to_vec();
            self.keep_session(&response);
        }
        if !response.status().is_success() {
            return Err(refusal(response).await);
        }
        if id.is_none() || self.session.lock().endpoint.is_some() {
            return Ok(true);
        }
        let mut messages = messages(response);
        while let Some(text) = messages.try_next().await? {
            let Some(message) = Message::read(text.as_bytes()) else { continue };
            let is_answer = message.method.is_none() && message.number() == id;
            if is_answer && is_opening {
                self.keep_version(&message);
            }
            self.outbox.room().await;
            self.outbox.push(&message)?;
            if is_answer {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn request(&self, method: Method) -> RequestBuilder {
        let session = self.session.lock();
        let url = session.endpoint.as_ref().unwrap_or(&self.url);
        self.client.request(method, url.clone()).headers(session.headers.clone())
    }

    async fn post(&self, line: &[u8]) -> Result<Response, RpcError> {
        let mut request = self.request(Method::POST);
        if self.session.lock().headers.is_empty() {
            request = with_modern_headers(request, &Message::read(line).unwrap_or_default());
        }
        self.send(request, line.to_vec()).await
    }

    async fn send(&self, request: RequestBuilder, body: Vec<u8>) -> Result<Response, RpcError> {
        let request = request.header(CONTENT_TYPE, "application/json").body(body);
        let request = request.header(ACCEPT, "application/json, text/event-stream");
        request.send().await.map_err(|error| self.unreachable(error))
    }

    fn unreachable(&self, error: reqwest::Error) -> RpcError {
        let error = error.without_url();
        let cause = std::iter::successors(Some(&error as &dyn Error), |&it| it.source()).last();
        let server = self.url.origin().ascii_serialization();
        unavailable(format!("cannot reach {server}: {}", cause.unwrap_or(&error)))
    }

    fn keep_session(&self, response: &Response) {
        if let Some(id) = response.headers().get(SESSION) {
            self.session.lock().headers.insert(SESSION, id.clone());
        }
    }

    fn keep_version(&self, answer: &Message<'_>) {
        let greeting: Option<Value> = answer.result.and_then(|it| serde_json::from_str(it.get()).ok());
        if let Some(version) = greeting.and_then(|it| it["protocolVersion"].as_str()?.parse().ok()) {
            self.session.lock().headers.insert(VERSION, version);
        }
    }

    async fn renew(&self, forgotten: &HeaderValue) -> Result<(), RpcError> {
        let _one_at_a_time = self.renewing.lock().await;
        let Session { opening, headers, .. } = self.session.lock().clone();
        if headers.get(SESSION) != Some(forgotten) {
            return Ok(());
        }
        let response = self.send(self.client.post(self.url.clone()), opening).await?;
        self.keep_session(&response);
        messages(response).try_next().await?;
        self.post(wire::notification(wire::INITIALIZED, json!({})).to_string().as_bytes()).await?;
        // It may be a new version of the server.
        self.say(&wire::notification(wire::TOOLS_CHANGED, json!({})));
        Ok(())
    }

    /// Hears what the server says apart from any request, if it offers a stream for that.
    async fn listen(self: Arc<Self>) {
        while self.session.lock().endpoint.is_none() {
            match self.request(Method::GET).header(ACCEPT, EVENTS).send().await {
                Ok(response) if response.status() == StatusCode::METHOD_NOT_ALLOWED => return,
                // With a session, it may only be that the session has to be opened again.
                Ok(response) if response.status().is_client_error() && !self.has_session() => return,
                Ok(response) if is_stream(&response) => self.relay(events(response)).await,
                _ => {}
            }
            tokio::time::sleep(LISTEN_PAUSE).await;
        }
    }

    async fn relay(&self, events: impl Stream<Item = Result<Sse, RpcError>>) {
        let mut events = pin!(events);
        while let Some(Ok(event)) = events.next().await {
            self.outbox.room().await;
            Message::read(event.data.unwrap_or_default().as_bytes()).inspect(|message| self.say(message));
        }
    }

    /// An older server answers on one stream, whose first event says where to post.
    async fn open_older_stream(self: &Arc<Self>) -> Option<()> {
        let response =
            self.request(Method::GET).header(ACCEPT, EVENTS).send().await.ok().filter(is_stream)?;
        let mut events = events(response).boxed();
        let first = events.next().await?.ok().filter(|event| event.event.as_deref() == Some("endpoint"))?;
        let endpoint = self.url.join(&first.data?).ok().filter(|url| url.origin() == self.url.origin())?;
        self.session.lock().endpoint = Some(endpoint);
        let this = self.clone();
        self.streams.lock().spawn(async move {
            this.relay(events).await;
            this.lost.notify_one();
        });
        Some(())
    }
}

struct AbortStreams(Arc<Remote>);

impl Drop for AbortStreams {
    fn drop(&mut self) {
        self.0.streams.lock().abort_all();
    }
}

/// Without a handshake, a request repeats in its headers what a proxy would route by.
fn with_modern_headers(request: RequestBuilder, message: &Message<'_>) -> RequestBuilder {
    let params = message.parsed_params();
    let Some(version) = params["_meta"][wire::VERSION_KEY].as_str() else { return request };
    let request =
        request.header(VERSION, version).header("mcp-method", message.method.as_deref().unwrap_or_default());
    match params["name"].as_str().or(params["uri"].as_str()) {
        Some(name) if name.bytes().all(|byte| byte.is_ascii_graphic()) => request.header("mcp-name", name),
        Some(name) => request.header("mcp-name", format!("=?base64?{}?=", BASE64_STANDARD.encode(name))),
        None => request,
    }
}
