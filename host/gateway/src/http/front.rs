//! Decides where each request goes, and what it must show first.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use axum::http::request::Parts;
use axum::http::{Request, StatusCode};
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use openclaw_core::Host;
use openclaw_protocol::messages::RouteAuth;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::access::check_names;
use super::mcp::Mcp;
use super::rpc::Rpc;
use super::upload::Budget;
use super::{Refusal, Reply, Secret, Upload, bearer, invoke, json, metrics, only_post, plugin_route};
use crate::console::Console;
use crate::webhooks::Webhooks;

pub(super) struct Front {
    pub host: Host,
    pub token: Secret,
    pub mcp: Mcp,
    pub rpc: Rpc,
    pub webhooks: Webhooks,
    pub console: Console,
    /// The plugins have had their time to start.
    pub has_started: AtomicBool,
    pub leaving: CancellationToken,
    /// Apart, so that those without the token cannot crowd out those with it.
    pub trusted_bodies: Budget,
    pub other_bodies: Budget,
}

impl Front {
    /// Sets `trusted` when the request carries the token.
    pub async fn answer(&self, request: Request<Incoming>, trusted: &AtomicBool) -> Response {
        let (head, body) = request.into_parts();
        let has_token = bearer(&head.headers).is_some_and(|token| self.token.is(token));
        trusted.fetch_or(has_token, Relaxed);
        let mut upload = Upload::new(body, if has_token { &self.trusted_bodies } else { &self.other_bodies });
        let reply = self.dispatch(head, &mut upload, has_token).await;
        upload.discard_rest();
        reply.into_response()
    }

    async fn dispatch(&self, head: Parts, upload: &mut Upload<'_>, has_token: bool) -> Reply {
        let path = head.uri.path().trim_end_matches('/');
        match path {
            "/readyz" if self.leaving.is_cancelled() => return Err(Refusal::unavailable("shutting down")),
            "/readyz" if !self.has_started.load(Relaxed) => return Err(Refusal::unavailable("starting")),
            "/healthz" | "/readyz" => return Ok(json(StatusCode::OK, &json!({"ok": true}))),
            _ => {}
        }
        let settings = self.host.settings();
        check_names(&head.headers, &settings.http)?;
        match path {
            "/mcp" if has_token => return self.mcp.answer(head, upload).await,
            "/tools/invoke" if has_token => return invoke::answer(&self.host, &head, upload).await,
            "/rpc"
                if has_token || bearer(&head.headers).is_some_and(|key| self.console.sign_in.admits(key)) =>
            {
                return Box::pin(self.rpc.answer(head, upload)).await;
            }
            "/metrics" if has_token => return Ok(metrics::answer(&self.host)),
            "/console/sign-in" => {
                only_post(&head)?;
                let sign_in = &self.console.sign_in;
                let key = match has_token {
                    true => Some(sign_in.issue_key()),
                    false => bearer(&head.headers).and_then(|ticket| sign_in.redeem(ticket)),
                };
                let key = key.ok_or_else(|| {
                    Refusal::unauthorized("the token is wrong, or the ticket is used or too old")
                })?;
                return Ok(json(StatusCode::OK, &json!({"key": key})));
            }
            _ => {}
        }
        if let Some(file) = Console::file(path) {
            return Ok(file);
        }
        let hook = path.strip_prefix("/hooks/");
        if let Some((name, webhook)) = hook.and_then(|name| settings.webhooks.get_key_value(name)) {
            return Box::pin(self.webhooks.receive(name, webhook, &head, upload)).await;
        }
        match Box::pin(self.host.route(path)).await {
            Some(route) if has_token || route.definition.auth == RouteAuth::Plugin => {
                Box::pin(plugin_route::answer(&route, &head, upload, &self.token, has_token)).await
            }
            None if hook.is_some() => Err(Refusal::not_found("there is no such webhook in openclaw.yaml")),
            None if has_token => Err(Refusal::not_found("nothing is served at this path")),
            _ => Err(Refusal::unauthorized("send the host's token as `Authorization: Bearer TOKEN`")),
        }
    }
}
