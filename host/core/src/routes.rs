//! The HTTP paths that plugins serve.

use std::sync::Arc;

use openclaw_protocol::messages::{HttpRequest, HttpResponse, RouteDefinition, RouteMatch, method};
use openclaw_protocol::{ErrorKind, RpcError};

use crate::catalogue::Member;
use crate::plugin::Plugin;
use crate::readiness::Need;
use crate::{Caller, Host};

/// With everything below them, and `/` itself.
const HOSTS_PATHS: [&str; 7] =
    ["/mcp", "/rpc", "/tools/invoke", "/healthz", "/readyz", "/metrics", "/console"];
/// Only an exact route is served below this, so that no plugin can collect other senders' webhooks.
const WEBHOOKS: &str = "/hooks";

#[derive(Clone)]
pub struct Route {
    pub definition: RouteDefinition,
    plugin: Arc<Plugin>,
    /// It comes from a load of the present code.
    is_known: bool,
}

#[derive(Default)]
pub(crate) struct Routes {
    /// The best match first.
    served: Vec<Route>,
    /// A plugin's id, and why one of its routes is left out.
    left_out: Vec<(String, String)>,
}

impl Routes {
    pub fn build(members: &[Member]) -> Self {
        let mut routes = Self::default();
        for Member { plugin, offer, is_known, .. } in members {
            for definition in &offer.registrations.routes {
                let route =
                    Route { definition: definition.clone(), plugin: plugin.clone(), is_known: *is_known };
                match routes.objection(&route) {
                    None => routes.served.push(route),
                    Some(why) => {
                        let warning = format!("route `{}` is left out: {why}", definition.path);
                        routes.left_out.push((plugin.id.clone(), warning));
                    }
                }
            }
        }
        routes.served.sort_by_key(|route| (std::cmp::Reverse(route.path().len()), route.is_prefix()));
        routes
    }

    fn objection(&self, route: &Route) -> Option<String> {
        let written = &route.definition.path;
        if !written.starts_with('/') || written.contains(|c: char| !c.is_ascii_graphic() || "?#".contains(c))
        {
            return Some("a path starts with `/`, is percent-encoded and has no query".to_owned());
        }
        if is_the_hosts(route.path()) {
            return Some("the path is the host's own".to_owned());
        }
        if route.is_prefix() && is_within(route.path(), WEBHOOKS) {
            return Some(format!("a route under {WEBHOOKS}/ must be exact"));
        }
        let same = |other: &&Route| other.path() == route.path() && other.is_prefix() == route.is_prefix();
        self.served.iter().find(same).map(|first| format!("plugin `{}` already serves it", first.plugin.id))
    }

    fn find(&self, path: &str) -> Option<Route> {
        let matches =
            |route: &&Route| route.path() == path || route.is_prefix() && is_within(path, route.path());
        self.served.iter().find(matches).cloned()
    }

    pub fn warnings(&self, plugin: &str) -> impl Iterator<Item = String> {
        self.left_out.iter().filter(move |(id, _)| id == plugin).map(|(_, warning)| warning.clone())
    }
}

fn is_the_hosts(path: &str) -> bool {
    path.is_empty() || HOSTS_PATHS.iter().any(|own| is_within(path, own))
}

fn is_within(path: &str, prefix: &str) -> bool {
    path.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Host {
    /// The plugin's route with the longest match for `path`. A slash at the end makes no difference.
    pub async fn route(&self, path: &str) -> Option<Route> {
        let path = Some(path.trim_end_matches('/')).filter(|path| !is_the_hosts(path))?;
        let route = match self.0.ready_for(Need::Registrations).await.routes.find(path) {
            Some(route) => route,
            None => self.0.ready_for(Need::Offer).await.routes.find(path)?,
        };
        if route.is_known {
            return Some(route);
        }
        // Other code may have had other ids and another `auth`. If it cannot start, the request says why.
        if let Ok(supervisor) = route.plugin.supervisor().await {
            let _ = supervisor.ready().await;
        }
        self.0.catalogue().routes.find(path)
    }
}

impl Route {
    fn path(&self) -> &str {
        self.definition.path.trim_end_matches('/')
    }

    fn is_prefix(&self) -> bool {
        self.definition.r#match == RouteMatch::Prefix
    }

    /// Dropping the future cancels the request.
    pub async fn ask(&self, request: &HttpRequest) -> Result<HttpResponse, RpcError> {
        let answer =
            self.plugin.ask(method::HTTP_REQUEST, request, &self.definition.path, &Caller::default()).await?;
        serde_json::from_str(answer.get()).map_err(|error| {
            RpcError::new(ErrorKind::BadMessage, format!("the answer is not an HTTP response: {error}"))
        })
    }
}
