//! Who may ask: credentials, and the names that a request arrives under.

use std::net::IpAddr;

use axum::http::header::ORIGIN;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName};
use openclaw_manifest::HttpSettings;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{Refusal, text_of};

/// Upstream's other place for a bearer token.
const TOKEN_HEADER: &str = "x-openclaw-token";

/// Kept as a digest, so that the time a comparison takes shows neither its content nor its length.
pub struct Secret([u8; 32]);

impl Secret {
    pub fn new(text: &str) -> Self {
        Self(Sha256::digest(text).into())
    }

    pub fn is(&self, text: &str) -> bool {
        self.0.ct_eq(&Self::new(text).0).into()
    }
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let standard = text_of(headers, "authorization").and_then(|value| value.split_once(' '));
    let standard = standard.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    standard.map(|(_, token)| token.trim()).or_else(|| text_of(headers, TOKEN_HEADER))
}

pub fn is_credential(name: &HeaderName) -> bool {
    ["authorization", "proxy-authorization", "cookie", TOKEN_HEADER].contains(&name.as_str())
}

/// Keeps out web pages, those whose name has been pointed at this machine included.
pub fn check_names(headers: &HeaderMap, settings: &HttpSettings) -> Result<(), Refusal> {
    let host = text_of(headers, "host").and_then(|host| host.parse::<Authority>().ok());
    let host = host.ok_or_else(|| Refusal::invalid("the request needs one valid Host header"))?;
    let name = host.host().trim_matches(['[', ']']);
    let is_listed = |allowed: &String| allowed == "*" || allowed.eq_ignore_ascii_case(name);
    // An address cannot be rebound.
    if !(name.parse::<IpAddr>().is_ok() || is_loopback(&host) || settings.allowed_hosts.iter().any(is_listed))
    {
        let message = format!("the host `{name}` is not in `http.allowedHosts` of openclaw.yaml");
        return Err(Refusal::forbidden(message));
    }
    if !headers.contains_key(ORIGIN) {
        return Ok(());
    }
    let origin = text_of(headers, "origin").unwrap_or_default();
    let page = origin.split_once("://").and_then(|(_, page)| page.parse::<Authority>().ok());
    let is_own = page.is_some_and(|page| {
        page == host || is_loopback(&page) && is_loopback(&host) && page.port_u16() == host.port_u16()
    });
    if is_own || settings.allowed_origins.iter().any(|allowed| allowed.eq_ignore_ascii_case(origin)) {
        return Ok(());
    }
    Err(Refusal::forbidden(format!("the origin `{origin}` is not in `http.allowedOrigins` of openclaw.yaml")))
}

fn is_loopback(authority: &Authority) -> bool {
    ["localhost", "127.0.0.1", "[::1]"].iter().any(|name| name.eq_ignore_ascii_case(authority.host()))
}
