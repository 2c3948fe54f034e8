//! Checks a webhook's sender, and acknowledges the delivery once it is stored.

use std::borrow::Cow;
use std::collections::BTreeMap;

use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use openclaw_manifest::Webhook;
use openclaw_protocol::{Json, MAX_FRAME_BYTES, check_json, to_json};
use serde::Serialize;
use serde_json::json;
use sha2::Sha256;

use super::Webhooks;
use super::queue::{Admission, Arrival};
use crate::http::{Refusal, Reply, Secret, Upload, bearer, is_credential, json, only_post, text_of};

/// The most that GitHub sends.
const MAX_BODY_BYTES: usize = 25 << 20;
/// Leaves room in a frame for what goes around it.
const MAX_PAYLOAD_BYTES: usize = MAX_FRAME_BYTES - (4 << 20);
const MAX_ID_BYTES: usize = 256;
const ID_HEADERS: [&str; 4] = ["x-github-delivery", "webhook-id", "idempotency-key", "x-delivery-id"];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Payload<'a> {
    name: &'a str,
    delivery_id: &'a str,
    headers: BTreeMap<&'a str, String>,
    #[serde(flatten)]
    content: Content<'a>,
}

#[derive(Serialize)]
enum Content<'a> {
    #[serde(rename = "body")]
    Parsed(Json),
    #[serde(rename = "body")]
    Text(&'a str),
    #[serde(rename = "bodyBase64")]
    Binary(String),
}

impl Webhooks {
    pub async fn receive(
        &self,
        name: &str,
        webhook: &Webhook,
        head: &Parts,
        upload: &mut Upload<'_>,
    ) -> Reply {
        only_post(head)?;
        let no_secret = |_| Refusal::unavailable("this webhook has no secret; `openclaw status` says why");
        let secret = webhook.secret.as_deref().map_err(no_secret)?;
        let body = authentic_body(secret, &head.headers, upload).await?;
        let id = delivery_id(&head.headers)?;
        let content = content(&head.headers, &body)?;
        let payload = Payload { name, delivery_id: &id, headers: headers(&head.headers, secret), content };
        let payload = to_json(&payload).map_err(Refusal::invalid)?;
        if payload.get().len() > MAX_PAYLOAD_BYTES {
            return Err(Refusal::too_large(MAX_PAYLOAD_BYTES));
        }
        // What cannot be delivered must not be acknowledged.
        check_json(&payload)
            .map_err(|error| Refusal::invalid(format!("the body is not usable JSON: {error}")))?;
        let arrival =
            Arrival { name: name.to_owned(), id: id.clone(), payload, max_queued: webhook.max_queued };
        let (status, duplicate) = match self.queue.admit(arrival).await {
            Some(Admission::Stored) => (StatusCode::ACCEPTED, false),
            Some(Admission::Duplicate) => (StatusCode::OK, true),
            Some(Admission::Full) => return Err(Refusal::unavailable("this webhook's queue is full")),
            None => return Err(Refusal::unavailable("the delivery could not be stored")),
        };
        Ok(json(status, &json!({"ok": true, "deliveryId": id, "duplicate": duplicate})))
    }
}

/// Only a request with the secret, or with something that could be its signature, has its body read.
async fn authentic_body(
    secret: &str,
    headers: &HeaderMap,
    upload: &mut Upload<'_>,
) -> Result<bytes::Bytes, Refusal> {
    if bearer(headers).is_some_and(|given| Secret::new(secret).is(given)) {
        return upload.read(MAX_BODY_BYTES).await;
    }
    let stranger = || {
        Refusal::unauthorized("send the webhook's secret as a bearer token, or sign with X-Hub-Signature-256")
    };
    let signature = text_of(headers, "x-hub-signature-256").and_then(|text| text.strip_prefix("sha256="));
    let signature = signature.and_then(|text| hex::decode(text).ok()).ok_or_else(stranger)?;
    let body = upload.read(MAX_BODY_BYTES).await?;
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("a key may have any length");
    mac.chain_update(&body).verify_slice(&signature).map_err(|_| stranger())?;
    Ok(body)
}

fn delivery_id(headers: &HeaderMap) -> Result<String, Refusal> {
    match ID_HEADERS.iter().find_map(|name| text_of(headers, name).filter(|id| !id.is_empty())) {
        Some(id) if id.len() > MAX_ID_BYTES => {
            Err(Refusal::invalid(format!("the delivery id is longer than {MAX_ID_BYTES} bytes")))
        }
        Some(id) => Ok(id.to_owned()),
        None => Ok(uuid::Uuid::new_v4().to_string()),
    }
}

fn headers<'a>(headers: &'a HeaderMap, secret: &str) -> BTreeMap<&'a str, String> {
    let names = headers.keys().filter(|name| !is_credential(name) && !name.as_str().contains("signature"));
    let joined = names.map(|name| {
        let values = headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        (name.as_str(), values.collect::<Vec<Cow<str>>>().join(", "))
    });
    joined.filter(|(_, value)| value != secret).collect()
}

fn content<'a>(headers: &HeaderMap, body: &'a [u8]) -> Result<Content<'a>, Refusal> {
    let Ok(text) = str::from_utf8(body) else { return Ok(Content::Binary(BASE64_STANDARD.encode(body))) };
    let text = text.trim_start_matches('\u{feff}');
    let media_type = text_of(headers, "content-type").and_then(|value| value.split(';').next());
    let media_type = media_type.unwrap_or_default().trim().to_ascii_lowercase();
    let parse = |text: &str| serde_json::from_str(text).map(Content::Parsed);
    Ok(match media_type.as_str() {
        _ if text.is_empty() => Content::Text(text),
        declared if declared.ends_with("json") => {
            parse(text).map_err(|error| Refusal::invalid(format!("the body is not JSON: {error}")))?
        }
        // GitHub's form holds the JSON in one field, and curl gives this type to plain JSON too.
        "application/x-www-form-urlencoded" | "" => {
            let field = || form_urlencoded::parse(text.as_bytes()).find(|(key, _)| key == "payload");
            parse(text).ok().or_else(|| parse(&field()?.1).ok()).unwrap_or(Content::Text(text))
        }
        _ => Content::Text(text),
    })
}
