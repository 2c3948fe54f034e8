//! Carries a request to a plugin's route and its answer back, trusting neither side with the other's powers.

use axum::http::header::{CONNECTION, CONTENT_SECURITY_POLICY, COOKIE, X_CONTENT_TYPE_OPTIONS};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use axum::response::Response;
use base64::prelude::{BASE64_STANDARD, Engine};
use openclaw_core::Route;
use openclaw_protocol::messages::{HttpRequest, HttpResponse};
use openclaw_protocol::{ErrorKind, RpcError};

use super::{Refusal, Reply, Secret, Upload, is_credential};

const MAX_BODY_BYTES: usize = 16 << 20;
const MAX_RESPONSE_HEADERS: usize = 100;
const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
/// Besides the length, these would bind the whole origin, and not just the one page.
const NOT_A_PLUGINS_TO_SET: [&str; 6] = [
    "content-length",
    "set-cookie",
    "clear-site-data",
    "service-worker-allowed",
    "strict-transport-security",
    "alt-svc",
];
/// Without `allow-same-origin`, the page has an origin of its own.
const SANDBOX: &str = "sandbox allow-scripts allow-forms";

pub(super) async fn answer(
    route: &Route,
    head: &Parts,
    upload: &mut Upload<'_>,
    token: &Secret,
    has_token: bool,
) -> Reply {
    let query = head.uri.query().unwrap_or_default();
    if form_urlencoded::parse(query.as_bytes()).any(|(_, value)| token.is(&value)) {
        return Err(Refusal::invalid("the host's token belongs in the Authorization header, not in the URL"));
    }
    let body = upload.read(MAX_BODY_BYTES).await?;
    let headers = end_to_end(&head.headers)
        .filter(|(name, _)| *name != COOKIE && !(has_token && is_credential(name)))
        .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned()))
        .filter(|(_, value)| !value.rsplit(' ').next().is_some_and(|word| token.is(word)));
    let request = HttpRequest {
        route: route.definition.id.clone(),
        method: head.method.to_string(),
        url: head.uri.path_and_query().map(ToString::to_string).unwrap_or_default(),
        headers: headers.collect(),
        body: BASE64_STANDARD.encode(&body),
    };
    route.ask(&request).await.and_then(confined).map_err(|error| {
        let status = match error.kind() {
            ErrorKind::Timeout => StatusCode::GATEWAY_TIMEOUT,
            ErrorKind::Busy | ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::BAD_GATEWAY,
        };
        tracing::warn!("route {:?} failed: {:?}", route.definition.path, error.message);
        // The reason may quote the plugin's log, which is not for strangers.
        let message = if has_token { error.to_string() } else { "the plugin failed; see its log".to_owned() };
        Refusal::new(status, "route_error", message)
    })
}

fn confined(answer: HttpResponse) -> Result<Response, RpcError> {
    let malformed =
        |what: String| RpcError::new(ErrorKind::BadMessage, format!("the plugin answered with {what}"));
    let status = StatusCode::from_u16(answer.status).ok().filter(|_| (200..600).contains(&answer.status));
    let status = status.ok_or_else(|| malformed(format!("the status {}", answer.status)))?;
    let body = BASE64_STANDARD.decode(answer.body).map_err(|_| malformed("a body not in base64".into()))?;
    let well_formed = |(name, value): (String, String)| -> Option<(HeaderName, HeaderValue)> {
        Some((name.parse().ok()?, value.parse().ok()?))
    };
    let given: HeaderMap =
        answer.headers.into_iter().filter_map(well_formed).take(MAX_RESPONSE_HEADERS).collect();

    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    let headers = response.headers_mut();
    for (name, value) in end_to_end(&given).filter(|(name, _)| !NOT_A_PLUGINS_TO_SET.contains(&name.as_str()))
    {
        headers.append(name, value.clone());
    }
    // Browsers enforce every policy, so the plugin's own can only add to this one.
    headers.append(CONTENT_SECURITY_POLICY, HeaderValue::from_static(SANDBOX));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    Ok(response)
}

fn end_to_end(headers: &HeaderMap) -> impl Iterator<Item = (&HeaderName, &HeaderValue)> {
    let listed = headers.get_all(CONNECTION).iter().filter_map(|value| value.to_str().ok());
    let local: Vec<&str> = listed.flat_map(|list| list.split(',')).map(str::trim).chain(HOP_BY_HOP).collect();
    headers.iter().filter(move |(name, _)| !local.iter().any(|hop| hop.eq_ignore_ascii_case(name.as_str())))
}
