//! Talks to one registry.

use std::error::Error;
use std::net::IpAddr;
use std::time::Duration;

use openclaw_manifest::{Context, Paths, Problem, check_id, check_version, configured_registry};
use openclaw_runtimes::http_client;
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use super::logins::Logins;
use super::{Account, Credentials, Decision, Login, MAX_ARCHIVE_BYTES, Release, Status};

const VARIABLE: &str = "OPENCLAW_REGISTRY";
const TOKEN_VARIABLE: &str = "OPENCLAW_REGISTRY_TOKEN";
const SILENCE: Duration = Duration::from_secs(60);
const MAX_ANSWER_BYTES: usize = 16 << 20;

pub struct Registry {
    url: Url,
    token: Option<String>,
    http: reqwest::Client,
}

impl Registry {
    /// The registry of the environment, of openclaw.yaml or of the last login.
    pub fn configured(paths: &Paths) -> Result<Self, Problem> {
        let named = variable(VARIABLE).or(configured_registry(paths)?).or(Logins::read(paths)?.last);
        let url = named.ok_or_else(|| {
            Problem::new("no registry is configured").with_hint(format!(
                "`openclaw registry serve` runs one; name it with `openclaw plugin registry login URL`, \
                 {VARIABLE}, or `registry: URL` in openclaw.yaml"
            ))
        })?;
        let registry = Self::at(paths, &url)?;
        Ok(Self { token: variable(TOKEN_VARIABLE).or(registry.token), ..registry })
    }

    pub fn at(paths: &Paths, url: &str) -> Result<Self, Problem> {
        let parsed = Url::parse(&format!("{}/", url.trim().trim_end_matches('/'))).ok();
        let url = parsed.filter(|url| ["http", "https"].contains(&url.scheme())).ok_or_else(|| {
            Problem::new(format!("{url:?} is not a registry's address"))
                .with_hint("write it like https://plugins.example")
        })?;
        let mut client = http_client().connect_timeout(SILENCE).read_timeout(SILENCE);
        if is_local(&url) {
            client = client.no_proxy();
        }
        let token = Logins::read(paths)?.tokens.remove(url.as_str());
        Ok(Self { url, token, http: client.build().context("cannot make an HTTP client")? })
    }

    pub fn url(&self) -> &str {
        self.url.as_str().trim_end_matches('/')
    }

    /// Stores the token. `Ok(None)` means that there is no such account.
    pub async fn login(&self, paths: &Paths, credentials: &Credentials) -> Result<Option<Account>, Problem> {
        self.check_is_private()?;
        let request = self.request(Method::POST, "tokens").json(credentials);
        let Some(Login { account, token }) = self.ask_if_there(request).await? else { return Ok(None) };
        Logins::update(paths, |logins| {
            logins.last = Some(self.url().to_owned());
            logins.tokens.insert(self.url.to_string(), token);
        })?;
        Ok(Some(account))
    }

    /// Forgets the token, and has the registry revoke it.
    pub async fn logout(&self, paths: &Paths) -> Result<(), Problem> {
        let request = self.signed(Method::DELETE, "tokens")?;
        Logins::update(paths, |logins| drop(logins.tokens.remove(self.url.as_str())))?;
        self.ask(request).await
    }

    pub async fn publish(&self, archive: Vec<u8>, changelog: &str) -> Result<Release, Problem> {
        if archive.len() > MAX_ARCHIVE_BYTES {
            return Err(Problem::new(format!(
                "the archive is over the limit of {} MiB",
                MAX_ARCHIVE_BYTES >> 20
            )));
        }
        // A refusal would otherwise arrive in the middle of the upload, as a broken connection.
        self.ask::<Account>(self.signed(Method::GET, "account")?).await?;
        self.ask(self.signed(Method::POST, "plugins")?.query(&[("changelog", changelog)]).body(archive)).await
    }

    /// The newest listed release of each plugin that matches every word.
    pub async fn search(&self, words: &str) -> Result<Vec<Release>, Problem> {
        self.ask(self.request(Method::GET, "plugins").query(&[("q", words)])).await
    }

    /// What waits for review or was rejected: all of it for an admin, one's own for an author.
    pub async fn reviews(&self) -> Result<Vec<Release>, Problem> {
        self.ask(self.signed(Method::GET, "reviews")?).await
    }

    pub async fn decide(&self, name: &str, version: &str, decision: &Decision) -> Result<Release, Problem> {
        self.ask(self.signed(Method::POST, &release_path(name, version)?)?.json(decision)).await
    }

    /// The release that `name` means, or that exact version of it.
    pub async fn find(&self, name: &str, version: Option<&str>) -> Result<Release, Problem> {
        check_id(name)?;
        let releases: Vec<Release> =
            self.ask_if_there(self.optionally_signed(&format!("plugins/{name}"))).await?.unwrap_or_default();
        let wanted = |release: &&Release| match version {
            Some(version) => release.package.version == version,
            None => release.status == Status::Listed,
        };
        releases.iter().filter(wanted).max_by_key(|release| release.preference()).cloned().ok_or_else(|| {
            let versions =
                releases.iter().map(|release| format!("{} ({})", release.package.version, release.status));
            let hint = match versions.collect::<Vec<_>>() {
                none if none.is_empty() => {
                    format!("for a package elsewhere, write npm:{name} or pypi:{name}")
                }
                versions => format!("it has {}", versions.join(", ")),
            };
            let wanted = version.map_or_else(|| name.to_owned(), |version| format!("{name}@{version}"));
            Problem::new(format!("{} does not list `{wanted}`", self.url())).with_hint(hint)
        })
    }

    /// The archive, checked against the release's hash.
    pub async fn download(&self, Release { package, .. }: &Release) -> Result<Vec<u8>, Problem> {
        let request = self.optionally_signed(&(release_path(&package.name, &package.version)? + "/archive"));
        let (status, archive) = self.send(request, MAX_ARCHIVE_BYTES).await?;
        if !status.is_success() {
            return Err(self.refusal(status, &archive));
        }
        if hex::encode(Sha256::digest(&archive)) != package.sha256 {
            let message =
                format!("the download of {} {} does not match its hash", package.name, package.version);
            return Err(
                Problem::new(message).with_hint("it was damaged or replaced; tell the registry's admin")
            );
        }
        Ok(archive)
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}v1/{path}", self.url))
    }

    fn signed(&self, method: Method, path: &str) -> Result<RequestBuilder, Problem> {
        self.check_is_private()?;
        let token = self.token.as_ref().ok_or_else(|| {
            Problem::new(format!("you are not logged in to {}", self.url()))
                .with_hint("run `openclaw plugin registry login`")
        })?;
        Ok(self.request(method, path).bearer_auth(token))
    }

    /// Signed, it also finds what is waiting for review, so that an admin can try it.
    fn optionally_signed(&self, path: &str) -> RequestBuilder {
        self.signed(Method::GET, path).unwrap_or_else(|_| self.request(Method::GET, path))
    }

    fn check_is_private(&self) -> Result<(), Problem> {
        if self.url.scheme() == "https" || is_local(&self.url) {
            return Ok(());
        }
        let problem =
            Problem::new(format!("a password or token sent to {} could be read on the way", self.url()));
        Err(problem.with_hint("put a TLS proxy in front of the registry, and use its https address"))
    }

    async fn ask<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Problem> {
        let (status, body) = self.send(request, MAX_ANSWER_BYTES).await?;
        self.read(status, &body)
    }

    async fn ask_if_there<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<Option<T>, Problem> {
        let (status, body) = self.send(request, MAX_ANSWER_BYTES).await?;
        let is_absent = status == StatusCode::NOT_FOUND && serde_json::from_slice::<Problem>(&body).is_ok();
        if is_absent { Ok(None) } else { self.read(status, &body).map(Some) }
    }

    fn read<T: DeserializeOwned>(&self, status: StatusCode, body: &[u8]) -> Result<T, Problem> {
        let answer = status.is_success().then(|| serde_json::from_slice(body).ok()).flatten();
        answer.ok_or_else(|| self.refusal(status, body))
    }

    fn refusal(&self, status: StatusCode, body: &[u8]) -> Problem {
        serde_json::from_slice(body).unwrap_or_else(|_| {
            Problem::new(format!("{} answered {status}, and not as a registry would", self.url()))
                .with_hint("check the address")
        })
    }

    async fn send(&self, request: RequestBuilder, limit: usize) -> Result<(StatusCode, Vec<u8>), Problem> {
        let unreachable = |error: reqwest::Error| {
            let cause = std::iter::successors(Some(&error as &dyn Error), |&error| error.source()).last();
            Problem::new(format!("cannot reach the registry at {}: {}", self.url(), cause.unwrap_or(&error)))
        };
        let (mut response, mut body) = (request.send().await.map_err(unreachable)?, Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            body.extend_from_slice(&chunk);
            if body.len() > limit {
                return Err(Problem::new(format!("{} sent more than {} MiB", self.url(), limit >> 20)));
            }
        }
        Ok((response.status(), body))
    }
}

fn release_path(name: &str, version: &str) -> Result<String, Problem> {
    check_id(name).and(check_version(version)).map(|()| format!("plugins/{name}/{version}"))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost"
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
