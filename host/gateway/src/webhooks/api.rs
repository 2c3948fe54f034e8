//! The control API's methods for webhooks.

use jsonrpsee::core::{RpcResult, async_trait};
use jsonrpsee::proc_macros::rpc;

use super::{Delivery, Webhooks};
use crate::control::refused;

#[rpc(server, client)]
pub trait WebhooksApi {
    /// The deliveries that some handler has yet to take, oldest first.
    #[method(name = "webhooks.list", param_kind = map)]
    async fn list_webhooks(&self, name: Option<String>) -> RpcResult<Vec<Delivery>>;

    /// Tries the deliveries that have failed again at once, and says how many there were.
    #[method(name = "webhooks.replay", param_kind = map)]
    async fn replay_webhooks(&self, name: Option<String>, id: Option<String>) -> RpcResult<usize>;
}

#[async_trait]
impl WebhooksApiServer for Webhooks {
    async fn list_webhooks(&self, name: Option<String>) -> RpcResult<Vec<Delivery>> {
        self.queue.list(name).await.map_err(refused)
    }

    async fn replay_webhooks(&self, name: Option<String>, id: Option<String>) -> RpcResult<usize> {
        self.queue.replay(name, id).await.map_err(refused)
    }
}
