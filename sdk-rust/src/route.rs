//! A path that the plugin serves on the host's HTTP port.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use openclaw_protocol::messages::{HttpRequest, HttpResponse, RouteAuth, RouteDefinition, RouteMatch};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::handler::{self, Handler};
use crate::{Context, Result, json};

pub struct Route<S = ()> {
    pub(crate) definition: RouteDefinition,
    pub(crate) handler: Handler<S>,
}

impl<S: Send + Sync + 'static> Route<S> {
    /// Serves exactly this path, to those who have the host's token.
    ///
    /// # Panics
    /// If the path does not start with `/`.
    #[track_caller]
    pub fn new<F>(
        path: impl Into<String>,
        function: impl Fn(Request, Context<S>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Response>> + Send + 'static,
    {
        let path = path.into();
        assert!(path.starts_with('/'), "the route `{path}` must start with `/`");
        let function = Arc::new(function);
        let handler = handler::from_async("request", move |request: HttpRequest, context| {
            let function = function.clone();
            async move {
                let HttpRequest { method, url, headers, body, .. } = request;
                let request = Request { method, url, headers, body: BASE64_STANDARD.decode(body)? };
                let Response { status, headers, body } = function(request, context).await?;
                Ok(HttpResponse { status, headers, body: BASE64_STANDARD.encode(body) })
            }
        });
        let id = format!("exact {path}");
        let definition = RouteDefinition { id, path, r#match: RouteMatch::Exact, auth: RouteAuth::Gateway };
        Self { definition, handler }
    }

    /// Serves the paths below it too.
    #[must_use]
    pub fn prefix(mut self) -> Self {
        self.definition.r#match = RouteMatch::Prefix;
        self.definition.id = format!("prefix {}", self.definition.path);
        self
    }

    /// The host checks no token: the handler decides whom to serve.
    #[must_use]
    pub fn own_auth(mut self) -> Self {
        self.definition.auth = RouteAuth::Plugin;
        self
    }
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub method: String,
    /// The path and the query, as they were sent.
    pub url: String,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn path(&self) -> &str {
        self.url.split_once('?').map_or(&self.url, |(path, _)| path)
    }

    /// The first of that name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        json::decode("body", serde_json::from_slice(&self.body)?)
    }
}

#[derive(Clone, Debug)]
#[must_use]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Response {
    /// With status 200 and no headers.
    pub fn new(body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, headers: Vec::new(), body: body.into() }
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::new(text.into()).header("content-type", "text/plain; charset=utf-8")
    }

    pub fn json(value: &impl Serialize) -> Result<Self> {
        Ok(Self::new(json::encode(value)?.get()).header("content-type", "application/json"))
    }

    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}
