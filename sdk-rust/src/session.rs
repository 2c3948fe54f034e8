//! Answers the host's requests.

use std::collections::BTreeMap;
use std::mem::{replace, take};
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use openclaw_protocol::messages::{
    Activate, CallCommand, CallHook, CallTool, HOOK_STATE, Initialize, Initialized, method,
};
use openclaw_protocol::services::{Available, CALL_SERVICE, CallService, SERVICES_CHANGED};
use openclaw_protocol::{
    ErrorKind, Json, PROTOCOL_VERSIONS, Peer, RawValue, Reply, Request, RpcError, Split, parse_params,
};
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::runtime::Handle;

use crate::background::Background;
use crate::handler::Handler;
use crate::host::{Call, Link, RunState};
use crate::registry::{Offer, Registry};
use crate::{Context, Error, Host, Plugin, Result, Work, json, panics};

pub struct Session<S> {
    peer: Peer,
    /// Each stage takes its part.
    plugin: Mutex<Plugin<S>>,
    host: OnceLock<Host>,
    context: Arc<OnceLock<Context<S>>>,
    background: Arc<Background>,
}

impl<S: Send + Sync + 'static> openclaw_protocol::Handler for Session<S> {
    fn request(&self, request: Request<'_>) -> Reply {
        let begun = panics::catch(|| self.begin(request));
        Box::pin(async { panics::catch_async(async { begun??.await }).await.map_err(|error| error.0) })
    }

    fn notification(&self, method: &str, params: &RawValue) {
        if let (SERVICES_CHANGED, Some(host)) = (method, self.host.get())
            && let Ok(Available { services }) = parse_params(params)
        {
            *host.link.services.lock() = services;
        }
    }

    fn garbage(&self, error: &RpcError) {
        eprintln!("ignored a line from the host: {error}");
    }
}

impl<S: Send + Sync + 'static> Session<S> {
    pub fn new(plugin: Plugin<S>, peer: Peer) -> Self {
        Self {
            peer,
            plugin: Mutex::new(plugin),
            host: OnceLock::new(),
            context: Arc::default(),
            background: Arc::default(),
        }
    }

    fn begin(&self, Request { id, method, params }: Request<'_>) -> Result<Work<Json>> {
        match method {
            method::CALL_TOOL => self.call_tool(id, params),
            method::CALL_HOOK => self.call_hook(id, parse_params(params)?),
            method::CALL_COMMAND => self.call_command(id, params),
            CALL_SERVICE => self.call_service(id, params),
            method::HTTP_REQUEST => self.call_route(id, params),
            method::INITIALIZE => self.initialize(parse_params(params)?),
            method::CONFIGURE => self.configure(parse_params(params)?),
            method::ACTIVATE => self.activate(parse_params(params)?),
            method::DEACTIVATE => self.deactivate(),
            method::PING => Ok(acknowledge(async { Ok(()) })),
            _ => Err(RpcError::unknown_method(method).into()),
        }
    }

    fn initialize(&self, params: Initialize) -> Result<Work<Json>> {
        let offered = params.protocol_versions;
        let Some(&protocol_version) = PROTOCOL_VERSIONS.iter().filter(|ours| offered.contains(ours)).max()
        else {
            let message =
                format!("the host speaks protocol versions {offered:?}, and this SDK {PROTOCOL_VERSIONS:?}");
            return Err(Error::new(message).with_hint("rebuild the plugin with the host's SDK"));
        };
        let link = Link {
            peer: self.peer.clone(),
            runtime: Handle::current(),
            info: params.plugin,
            plugins: OnceLock::new(),
            services: Mutex::default(),
        };
        let host = self.host.get_or_init(|| Host { link: Arc::new(link), call: None }).clone();
        let load = take(&mut self.plugin.lock().load).run(host);
        Ok(Box::pin(async move { load.await.and_then(|()| json::encode(&Initialized { protocol_version })) }))
    }

    fn configure(&self, Configure { config }: Configure) -> Result<Work<Json>> {
        let host = self.host.get().ok_or("`configure` came before `initialize`")?.clone();
        let mut plugin = self.plugin.lock();
        let make_state = plugin.configure.take().ok_or("the plugin is configured already")?;
        let registry = Arc::new(Registry::new(replace(&mut plugin.offer, Offer::new())));
        let (register, slot) = (take(&mut plugin.register), self.context.clone());
        let work = async move {
            let state = make_state(&config, host.clone())?;
            let state = Arc::new(state.await?);
            let context = slot.get_or_init(|| Context { host, state, registry });
            register.run(context.clone()).await?;
            json::encode(&context.registry.announce())
        };
        Ok(Box::pin(async {
            panics::catch_async(work).await.map_err(|error| error.with_kind(ErrorKind::InvalidConfig))
        }))
    }

    fn activate(&self, params: Activate) -> Result<Work<Json>> {
        let context = self.context()?;
        context.link.plugins.get_or_init(|| params.plugins);
        *context.link.services.lock() = params.services;
        context.registry.activate(&self.peer)?;
        let mut plugin = self.plugin.lock();
        let (callbacks, services) = (take(&mut plugin.activate), take(&mut plugin.services));
        let background = self.background.clone();
        Ok(acknowledge(async move {
            callbacks.run(context.clone()).await?;
            background.start(services, &context).await;
            Ok(())
        }))
    }

    fn deactivate(&self) -> Result<Work<Json>> {
        let callbacks = take(&mut self.plugin.lock().deactivate).run(self.context()?);
        let background = self.background.clone();
        Ok(acknowledge(async move {
            background.stop().await;
            callbacks.await
        }))
    }

    fn call_tool(&self, id: u64, params: &RawValue) -> Result<Work<Json>> {
        let split = Split::new(params.get(), &[&["arguments"]]);
        let (params, context) = (split.parse::<CallTool>()?, self.context()?);
        let workspace_dir = workspace_dir(params.context.as_deref());
        let call = Call { id, wants_progress: params.progress, workspace_dir, ..Call::default() };
        serve(&context.registry.tool(&params.name)?, split.restore(params.arguments), call, context)
    }

    fn call_service(&self, id: u64, params: &RawValue) -> Result<Work<Json>> {
        let split = Split::new(params.get(), &[&["args"]]);
        let (params, context) = (split.parse::<CallService>()?, self.context()?);
        let (workspace_dir, consumer) =
            (workspace_dir(params.context.as_deref()), params.consumer.map(Into::into));
        let call = Call { id, wants_progress: params.progress, workspace_dir, consumer, ..Call::default() };
        serve(
            &context.registry.method(&params.service, &params.method)?,
            split.restore(params.args),
            call,
            context,
        )
    }

    fn call_hook(&self, id: u64, params: CallHook<'_>) -> Result<Work<Json>> {
        let context = self.context()?;
        let run_state = RunState { json: params.state.map(ToOwned::to_owned), has_changed: false }.into();
        let call = Call { id, hook_context: Some(params.context.to_owned()), run_state, ..Call::default() };
        serve(&context.registry.hook(&params.handler)?, params.payload, call, context)
    }

    fn call_command(&self, id: u64, params: &RawValue) -> Result<Work<Json>> {
        let (context, CallCommand { name, .. }) = (self.context()?, parse_params(params)?);
        serve(&context.registry.command(&name)?, params, Call { id, ..Call::default() }, context)
    }

    fn call_route(&self, id: u64, params: &RawValue) -> Result<Work<Json>> {
        let context = self.context()?;
        let Routed { route } = parse_params(params)?;
        serve(&context.registry.route(&route)?, params, Call { id, ..Call::default() }, context)
    }

    fn context(&self) -> Result<Context<S>> {
        Ok(self.context.get().ok_or("the plugin is not configured yet")?.clone())
    }
}

/// With the config as text, for the author's type to read.
#[derive(Deserialize)]
struct Configure {
    config: Json,
}

/// The rest of an HTTP request is for the route to read.
#[derive(Deserialize)]
struct Routed {
    route: String,
}

fn workspace_dir(context: Option<&RawValue>) -> Option<String> {
    let context: serde_json::Value = parse_params(context?).ok()?;
    context["workspaceDir"].as_str().map(Into::into)
}

fn acknowledge(work: impl crate::Step) -> Work<Json> {
    Box::pin(async { work.await.and_then(|()| json::encode(&())) })
}

fn serve<S>(
    handler: &Handler<S>,
    input: &RawValue,
    call: Call,
    mut context: Context<S>,
) -> Result<Work<Json>> {
    let open = OpenCall(Arc::new(call));
    context.host.call = Some(open.0.clone());
    let work = handler(input, context)?;
    Ok(Box::pin(async move {
        let result = work.await?;
        open.with_run_state(result)
    }))
}

/// Dropped with the call's task, whether that finishes or is cancelled.
struct OpenCall(Arc<Call>);

impl OpenCall {
    fn with_run_state(&self, result: Json) -> Result<Json> {
        let state = self.0.run_state.lock();
        let RunState { json: Some(state), has_changed: true } = &*state else { return Ok(result) };
        // Anything but an object is no opinion.
        let mut fields: BTreeMap<String, &RawValue> = serde_json::from_str(result.get()).unwrap_or_default();
        fields.insert(HOOK_STATE.into(), state);
        json::encode(&fields)
    }
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        self.0.is_over.store(true, Ordering::Relaxed);
    }
}
