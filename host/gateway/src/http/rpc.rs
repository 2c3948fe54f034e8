//! `/rpc`: the control API over HTTP and WebSocket.

use axum::body::Body;
use axum::http::Request;
use axum::http::request::Parts;
use jsonrpsee::Methods;
use jsonrpsee::server::{
    BatchRequestConfig, PingConfig, Server, ServerConfig, ServerHandle, TowerService, stop_channel,
};
use openclaw_protocol::MAX_FRAME_BYTES;
use tower::ServiceExt;
use tower::layer::util::Identity;

use super::{Refusal, Reply, Upload};

/// WebSockets and requests in flight, together.
const MOST_AT_ONCE: u32 = 256;
const LONGEST_BATCH: u32 = 256;

pub(super) struct Rpc(TowerService<Identity, Identity>);

impl Rpc {
    /// The handle ends the WebSockets.
    pub fn new(methods: Methods) -> (Self, ServerHandle) {
        let config = ServerConfig::builder()
            .max_request_body_size(MAX_FRAME_BYTES as u32)
            .max_response_body_size(MAX_FRAME_BYTES as u32)
            .max_connections(MOST_AT_ONCE)
            .set_batch_request_config(BatchRequestConfig::Limit(LONGEST_BATCH))
            .enable_ws_ping(PingConfig::new());
        let (stop, handle) = stop_channel();
        (Self(Server::builder().set_config(config.build()).to_service_builder().build(methods, stop)), handle)
    }

    pub async fn answer(&self, head: Parts, upload: &mut Upload<'_>) -> Reply {
        let request = Request::from_parts(head, Body::from(upload.read(MAX_FRAME_BYTES).await?));
        let answer: futures_util::future::BoxFuture<'static, _> = Box::pin(self.0.clone().oneshot(request));
        Ok(answer.await.map_err(Refusal::invalid)?.map(Body::new))
    }
}
