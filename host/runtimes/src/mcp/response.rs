//! Reads a remote server's HTTP responses, within the limit of a message.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures_util::{Stream, StreamExt, TryStreamExt};
use openclaw_protocol::{ErrorKind, MAX_FRAME_BYTES, RpcError};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, StatusCode};
use sse_stream::{Sse, SseStream};

use super::wire::Message;

pub const EVENTS: &str = "text/event-stream";

pub fn unavailable(message: impl Into<String>) -> RpcError {
    RpcError::new(ErrorKind::Unavailable, message)
}

pub async fn refusal(response: Response) -> RpcError {
    let (status, body) = (response.status(), whole(response).await.unwrap_or_default());
    let error = Message::read(body.as_bytes()).and_then(|message| message.error);
    match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => unavailable(format!(
            "the server answered {status}"
        ))
        .with_hint("give it a token with `--header 'Authorization: Bearer …'`; there is no OAuth sign-in"),
        _ => error.unwrap_or_else(|| unavailable(format!("the server answered {status}"))),
    }
}

pub fn is_stream(response: &Response) -> bool {
    response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(EVENTS.as_bytes()))
}

pub fn messages(response: Response) -> futures_util::stream::BoxStream<'static, Result<String, RpcError>> {
    match is_stream(&response) {
        true => events(response).try_filter_map(async |event| Ok(event.data)).boxed(),
        false => futures_util::stream::once(whole(response)).boxed(),
    }
}

/// The body, which fails once `count` passes the limit of a message.
fn bounded(
    response: Response,
    count: Arc<AtomicUsize>,
) -> impl Stream<Item = Result<bytes::Bytes, RpcError>> {
    response.bytes_stream().map(move |chunk| {
        let chunk =
            chunk.map_err(|error| unavailable(format!("the answer broke off: {}", error.without_url())))?;
        let fits = count.fetch_add(chunk.len(), Relaxed) + chunk.len() <= MAX_FRAME_BYTES;
        fits.then_some(chunk).ok_or_else(|| RpcError::too_large("the result"))
    })
}

async fn whole(response: Response) -> Result<String, RpcError> {
    let chunks: Vec<_> = bounded(response, Arc::default()).try_collect().await?;
    Ok(String::from_utf8_lossy(&chunks.concat()).into_owned())
}

pub fn events(response: Response) -> impl Stream<Item = Result<Sse, RpcError>> {
    let count = Arc::new(AtomicUsize::new(0));
    SseStream::from_bytes_stream(bounded(response, count.clone())).map(move |event| {
        count.store(0, Relaxed);
        event.map_err(|error| unavailable(error.to_string()))
    })
}
