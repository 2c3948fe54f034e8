//! What a plugin may ask of the host.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use openclaw_protocol::messages::{Level, Log, Metric, Parent, PluginInfo, RegistryEntry, method};
use openclaw_protocol::services::Provided;
use openclaw_protocol::{Json, Peer, ProgressSink, RpcError};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::runtime::Handle;

use crate::{Result, Store};

/// A cheap handle to the host, which any task or thread may keep.
#[derive(Clone)]
pub struct Host {
    pub(crate) link: Arc<Link>,
    pub(crate) call: Option<Arc<Call>>,
}

pub(crate) struct Link {
    pub peer: Peer,
    pub runtime: Handle,
    pub info: PluginInfo,
    pub plugins: OnceLock<Vec<RegistryEntry>>,
    pub services: Mutex<Vec<Provided>>,
}

/// One request from the host for a tool, a hook or a route.
#[derive(Default)]
pub(crate) struct Call {
    pub id: u64,
    pub wants_progress: bool,
    pub workspace_dir: Option<String>,
    /// The plugin that calls a service.
    pub consumer: Option<String>,
    pub hook_context: Option<Json>,
    pub run_state: Mutex<RunState>,
    /// It has been answered or cancelled.
    pub is_over: AtomicBool,
}

/// What the plugin keeps for the run that a hook's event belongs to.
#[derive(Default)]
pub(crate) struct RunState {
    pub json: Option<Json>,
    pub has_changed: bool,
}

#[derive(Serialize)]
struct WithParent<P> {
    #[serde(flatten)]
    parent: Parent,
    #[serde(flatten)]
    params: P,
}

impl Host {
    /// The plugin's id, version and folders.
    pub fn plugin(&self) -> &PluginInfo {
        &self.link.info
    }

    /// Every plugin, with its tools and hooks, as of activation. Before that it is empty.
    pub fn registry(&self) -> &[RegistryEntry] {
        self.link.plugins.get().map_or(&[], Vec::as_slice)
    }

    pub fn store(&self) -> Store<'_> {
        Store(self)
    }

    /// Writes to the plugin's log. A line is dropped if the host is far behind, or it passes 64 MiB.
    pub fn log(&self, level: Level, message: impl Into<String>) {
        self.tell(method::LOG, &Log { level, message: message.into() });
    }

    /// Adds one measurement. It is dropped if the host is far behind, or it is not finite.
    pub fn record_metric(&self, name: impl Into<String>, value: f64) {
        if value.is_finite() {
            self.tell(method::METRIC, &Metric { name: name.into(), value });
        }
    }

    fn tell(&self, method: &str, params: &impl Serialize) {
        if !self.link.peer.outbox().is_congested() {
            let _ = self.link.peer.notify(method, params);
        }
    }

    /// Waits for a future, such as a store request, in a blocking tool or on a thread of your own.
    ///
    /// # Panics
    /// In async code, where `.await` does this.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.link.runtime.block_on(future)
    }

    /// The call that this handle was given to, while its caller waits.
    pub(crate) fn open_call(&self) -> Option<&Call> {
        self.call.as_deref().filter(|call| !call.is_over.load(Ordering::Relaxed))
    }

    pub(crate) async fn request<R: DeserializeOwned>(
        &self,
        method: &str,
        params: impl Serialize,
    ) -> Result<R> {
        self.request_with_progress(method, params, None).await
    }

    pub(crate) async fn request_with_progress<R: DeserializeOwned>(
        &self,
        method: &str,
        params: impl Serialize,
        on_progress: Option<ProgressSink>,
    ) -> Result<R> {
        let params = WithParent { parent: Parent { parent: self.open_call().map(|call| call.id) }, params };
        self.link.peer.outbox().room().await;
        let pending = self.link.peer.send(method, &params, (), on_progress).map_err(RpcError::from)?;
        crate::json::decode("answer", &pending.await.map_err(RpcError::from)?)
    }
}
