//! The HTTP API; see `docs/registry.md`.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{ConnectInfo, DefaultBodyLimit, Path, Query, State};
use axum::http::header::{AUTHORIZATION, FORWARDED, ORIGIN, VIA};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Json, Router};
use openclaw_packages::registry::{Account, Credentials, Decision, Login, MAX_ARCHIVE_BYTES, Release};
use serde::Deserialize;
use tokio::sync::Semaphore;
use tokio_util::io::ReaderStream;

use crate::Registry;
use crate::refusal::Refusal;

const MAX_JSON_BYTES: usize = 16 << 10;
const MAX_CHANGELOG_BYTES: usize = 16 << 10;
const UPLOAD_TIME: Duration = Duration::from_secs(300);
/// Each is held in memory, and unpacked.
static UPLOADS: Semaphore = Semaphore::const_new(4);

type Shared = State<Arc<Registry>>;
type Answer<T> = Result<Json<T>, Refusal>;

pub fn router(registry: Arc<Registry>) -> Router {
    Router::new()
        .route("/v1/tokens", post(login).delete(logout))
        .route("/v1/account", get(account))
        .route("/v1/plugins", get(search).post(publish))
        .route("/v1/plugins/{name}", get(releases))
        .route("/v1/plugins/{name}/{version}", post(decide))
        .route("/v1/plugins/{name}/{version}/archive", get(archive))
        .route("/v1/reviews", get(reviews))
        .layer(DefaultBodyLimit::max(MAX_JSON_BYTES))
        .with_state(registry)
}

fn token(headers: &HeaderMap) -> &str {
    headers
        .get(AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "))
        .unwrap_or_default()
}

async fn signed_in(registry: &Registry, headers: &HeaderMap) -> Result<Account, Refusal> {
    registry.accounts.of_token(token(headers)).await?.ok_or_else(|| {
        Refusal::new(StatusCode::UNAUTHORIZED, "the registry does not know this token")
            .with_hint("run `openclaw plugin registry login`")
    })
}

async fn login(
    State(registry): Shared,
    ConnectInfo(client): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Json(credentials): Json<Credentials>,
) -> Answer<Login> {
    // A proxy or a browser on this machine speaks for someone else.
    let relayed = [FORWARDED.as_str(), VIA.as_str(), ORIGIN.as_str(), "x-forwarded-for", "x-real-ip"];
    let is_local = client.ip().is_loopback() && !relayed.iter().any(|name| headers.contains_key(*name));
    registry.accounts.login(credentials, is_local).await.map(Json)
}

async fn logout(State(registry): Shared, headers: HeaderMap) -> Answer<()> {
    Ok(Json(registry.accounts.revoke(token(&headers)).await?))
}

async fn account(State(registry): Shared, headers: HeaderMap) -> Answer<Account> {
    signed_in(&registry, &headers).await.map(Json)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Options {
    q: String,
    changelog: String,
}

async fn search(State(registry): Shared, Query(options): Query<Options>) -> Answer<Vec<Release>> {
    Ok(Json(registry.releases.search(&options.q).await?))
}

async fn publish(
    State(registry): Shared,
    Query(options): Query<Options>,
    headers: HeaderMap,
    body: Body,
) -> Answer<Release> {
    let account = signed_in(&registry, &headers).await?;
    let too_large = |message: String| Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message);
    if options.changelog.len() > MAX_CHANGELOG_BYTES {
        return Err(too_large(format!("the changelog is over {} KiB", MAX_CHANGELOG_BYTES >> 10)));
    }
    let _turn = UPLOADS.acquire().await;
    let archive = tokio::time::timeout(UPLOAD_TIME, axum::body::to_bytes(body, MAX_ARCHIVE_BYTES)).await;
    let archive =
        archive.map_err(|_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the upload took too long"))?;
    let archive = archive.map_err(|_| {
        too_large(format!("the archive is cut short, or over {} MiB", MAX_ARCHIVE_BYTES >> 20))
    })?;
    registry.releases.publish(account, archive, options.changelog).await.map(Json)
}

async fn releases(
    State(registry): Shared,
    Path(name): Path<String>,
    headers: HeaderMap,
) -> Answer<Vec<Release>> {
    let viewer = registry.accounts.of_token(token(&headers)).await?;
    registry.releases.of_plugin(name, viewer.as_ref()).await.map(Json)
}

async fn archive(
    State(registry): Shared,
    Path((name, version)): Path<(String, String)>,
    headers: HeaderMap,
) -> Result<Body, Refusal> {
    let viewer = registry.accounts.of_token(token(&headers)).await?;
    let file = registry.releases.archive(name, &version, viewer.as_ref()).await?;
    Ok(Body::from_stream(ReaderStream::with_capacity(file, 64 << 10)))
}

async fn decide(
    State(registry): Shared,
    Path((name, version)): Path<(String, String)>,
    headers: HeaderMap,
    Json(decision): Json<Decision>,
) -> Answer<Release> {
    let account = signed_in(&registry, &headers).await?;
    registry.releases.decide(&account, name, version, decision).await.map(Json)
}

async fn reviews(State(registry): Shared, headers: HeaderMap) -> Answer<Vec<Release>> {
    Ok(Json(registry.releases.reviews(signed_in(&registry, &headers).await?).await?))
}
