//! `/mcp`: Streamable HTTP, in which no request depends on an earlier one having reached this process.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, Request, StatusCode};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use openclaw_core::{Caller, Host};
use openclaw_protocol::MAX_FRAME_BYTES;
use rmcp::model::{ClientNotification, ClientRequest, JsonRpcMessage, ProtocolVersion, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::{Map, Value};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::mcp_sessions::{EVENT_STREAM, InFlight};
use super::{Refusal, Reply, Upload, json, text_of};
use crate::mcp::{Era, Handler, List, Lists, PlainCall, decode, id_from_start};

const SESSION: &str = "mcp-session-id";
const VERSION: &str = "mcp-protocol-version";

pub(super) struct Mcp {
    host: Host,
    /// Ends the streams that only listen.
    leaving: CancellationToken,
    in_flight: InFlight,
}

impl Mcp {
    pub fn new(host: Host, leaving: CancellationToken) -> Self {
        Self { host, leaving, in_flight: InFlight::default() }
    }

    pub async fn answer(&self, head: Parts, upload: &mut Upload<'_>) -> Reply {
        let mut query = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
        let caller =
            Caller::for_agent(query.find(|(key, _)| key == "agent").map(|(_, name)| name).as_deref());
        self.host.check_caller(&caller).map_err(Refusal::forbidden)?;
        let body = upload.read(MAX_FRAME_BYTES).await?;
        let session = text_of(&head.headers, SESSION).map(str::to_owned);
        Ok(match head.method {
            Method::POST => match PlainCall::parse(&body).filter(|call| self.is_plain(call, &head.headers)) {
                Some(call) => {
                    let key = session.map(|session| (session, call.id.clone()));
                    let answer = async { json(StatusCode::OK, &call.run(&self.host, &caller, None).await) };
                    self.in_flight.run(key, answer).await
                }
                None => Box::pin(self.post(head, body, caller, session)).await,
            },
            Method::GET if is_legacy(&head.headers) && accepts(&head.headers, EVENT_STREAM) => {
                Box::pin(self.list_changes(caller)).await
            }
            _ => Box::pin(self.ask_rmcp(head, body, caller)).await,
        })
    }

    /// Whether the headers are beyond doubt and the answer is one message. rmcp judges all others.
    fn is_plain(&self, call: &PlainCall, headers: &HeaderMap) -> bool {
        let says = |name, value| text_of(headers, name) == Some(value);
        let fits_era = match call.era {
            Era::Legacy => is_legacy(headers),
            Era::Modern => {
                says(VERSION, ProtocolVersion::V_2026_07_28.as_str())
                    && says("mcp-method", "tools/call")
                    && says("mcp-name", &call.name)
                    && self.host.tool(&call.name).is_some_and(|tool| !names_a_header(tool.input_schema()))
            }
        };
        fits_era
            && call.progress_token.is_none()
            && says("content-type", "application/json")
            && accepts(headers, "application/json")
            && accepts(headers, EVENT_STREAM)
    }

    async fn post(&self, head: Parts, body: Bytes, caller: Caller, session: Option<String>) -> Response {
        let (mut id, mut opens_session) = (None, false);
        match decode(&body) {
            Err(error) => {
                return json(
                    StatusCode::BAD_REQUEST,
                    &ServerJsonRpcMessage::error(error, id_from_start(&body)),
                );
            }
            Ok(JsonRpcMessage::Request(sent)) => {
                opens_session = matches!(sent.request, ClientRequest::InitializeRequest(_));
                id = Some(sent.id);
            }
            Ok(JsonRpcMessage::Notification(sent)) => {
                if let ClientNotification::CancelledNotification(cancelled) = sent.notification {
                    session
                        .clone()
                        .zip(cancelled.params.request_id)
                        .inspect(|key| self.in_flight.cancel(key));
                }
            }
            Ok(_) => {}
        }
        let mut response = self.in_flight.run(session.zip(id), self.ask_rmcp(head, body, caller)).await;
        if opens_session && response.status().is_success() {
            let label = HeaderValue::try_from(uuid::Uuid::new_v4().to_string()).expect("it is ASCII");
            response.headers_mut().insert(SESSION, label);
        }
        response
    }

    async fn ask_rmcp(&self, head: Parts, body: Bytes, caller: Caller) -> Response {
        // Host and Origin have been checked already, for every path alike.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(MAX_FRAME_BYTES);
        let (host, leaving) = (self.host.clone(), self.leaving.clone());
        let handler = move || Ok(Handler::new(host.clone(), caller.clone(), &leaving));
        let service = StreamableHttpService::new(handler, Arc::new(NeverSessionManager::default()), config);
        service.handle(Request::from_parts(head, Body::from(body))).await.map(Body::new)
    }

    /// The stream on which a legacy client hears of changes.
    async fn list_changes(&self, caller: Caller) -> Response {
        let lists = Lists::new(self.host.clone(), caller);
        // Changes count from before the client sees the stream open.
        for list in List::ALL {
            lists.note_given(list).await;
        }
        let (changed, mut changes) = mpsc::channel(1);
        let watch = async move { lists.watch(|list| changed.send(list)).await };
        let events = stream::poll_fn(move |context| changes.poll_recv(context))
            .map(|list: List| Event::default().data(list.notification()))
            .take_until(self.leaving.clone().run_until_cancelled_owned(watch));
        let events = stream::iter([Event::default().comment("open")]).chain(events).map(Ok::<_, Infallible>);
        ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::new())).into_response()
    }
}

fn is_legacy(headers: &HeaderMap) -> bool {
    let mut legacy = ProtocolVersion::KNOWN_VERSIONS.iter().filter(|known| known.has_initialize());
    !headers.contains_key(VERSION) || legacy.any(|known| text_of(headers, VERSION) == Some(known.as_str()))
}

fn accepts(headers: &HeaderMap, media_type: &str) -> bool {
    text_of(headers, "accept").is_some_and(|list| list.split(',').any(|item| item.trim() == media_type))
}

/// Whether some argument must be repeated in an `Mcp-Param-` header.
fn names_a_header(schema: &Map<String, Value>) -> bool {
    schema.iter().any(|(key, value)| key == "x-mcp-header" || value.as_object().is_some_and(names_a_header))
}
