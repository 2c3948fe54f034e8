//! The client of a registry, and what the two say to each other; see `docs/registry.md`.

mod client;
mod logins;

use std::collections::BTreeMap;

use openclaw_manifest::Translation;
use serde::{Deserialize, Serialize};

pub use client::Registry;

/// The largest archive that a registry takes or a client downloads from one.
pub const MAX_ARCHIVE_BYTES: usize = 64 << 20;

/// One version of one plugin.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Release {
    #[serde(flatten)]
    pub package: Package,
    pub publisher: String,
    pub published_at: jiff::Timestamp,
    pub status: Status,
    /// Why it was rejected.
    pub note: Option<String>,
}

/// What is fixed at upload.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Package {
    pub name: String,
    pub version: String,
    pub description: String,
    /// By language, such as `zh`.
    #[serde(default)]
    pub translations: BTreeMap<String, Translation>,
    /// The permissions that it asks for, as `plugin grant` spells them.
    pub permissions: Vec<String>,
    pub changelog: String,
    pub sha256: String,
    pub size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Only its publisher and admins see it.
    Pending,
    Listed,
    Rejected,
    /// Installed only by its exact version, so that lock files go on working.
    Yanked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Approve,
    Reject,
    Yank,
    Unyank,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Decision {
    pub action: Action,
    pub note: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Credentials {
    pub name: String,
    pub password: String,
    /// Makes the account.
    #[serde(default)]
    pub register: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Account {
    pub name: String,
    pub admin: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Login {
    pub account: Account,
    pub token: String,
}

impl Release {
    /// Sorts the release that a bare name means last: listed, not a pre-release, the highest version.
    pub fn preference(&self) -> impl Ord + use<> {
        let version = self.package.version.parse::<pep440_rs::Version>().ok();
        let is_final = version.as_ref().is_some_and(|version| !version.any_prerelease());
        (self.status == Status::Listed, is_final, version, self.published_at)
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
