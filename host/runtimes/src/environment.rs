//! What a sandboxed process gets of the host's environment.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub type Variables = Vec<(OsString, OsString)>;

const PROXIES: &[&str] = &["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "NODE_USE_ENV_PROXY"];

/// Each names the files or folders of the certificate authorities to trust.
const AUTHORITIES: &[&str] = &[
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NIX_SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "AWS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
];

/// The host's variables whose names are `wanted`.
pub fn inherit(wanted: impl Fn(&str) -> bool) -> Variables {
    env::vars_os().filter(|(name, _)| name.to_str().is_some_and(&wanted)).collect()
}

/// Locale and time zone, and with the network the proxy and CA settings.
pub fn base(network: bool) -> Variables {
    inherit(|name| {
        let is_proxy = PROXIES.iter().any(|proxy| proxy.eq_ignore_ascii_case(name));
        ["LANG", "LANGUAGE", "TZ"].contains(&name)
            || name.starts_with("LC_")
            || network && (is_proxy || AUTHORITIES.contains(&name))
    })
}

/// What the host's CA settings name.
pub fn authority_files() -> Vec<PathBuf> {
    let lists: Vec<_> = AUTHORITIES.iter().filter_map(env::var_os).collect();
    lists.iter().flat_map(env::split_paths).filter(|path| path.is_absolute()).collect()
}

/// The folders of the host's `PATH`. A relative one would mean something else in a plugin's folder.
pub fn search_path() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

/// `PATH` with `first` in front, leaving out folders whose names it cannot hold.
pub fn path_with(first: &[PathBuf]) -> OsString {
    let rest = search_path();
    let fits = |folder: &&PathBuf| env::join_paths([folder]).is_ok();
    env::join_paths(first.iter().chain(&rest).filter(fits)).unwrap_or_default()
}

/// The folder that `variable` names, or else `usual` in the user's home folder.
pub fn tool_home(variable: &str, usual: &str) -> Option<PathBuf> {
    let named = env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
    named.or_else(|| in_home(usual))
}

pub fn in_home(path: impl AsRef<Path>) -> Option<PathBuf> {
    env::home_dir().map(|home| home.join(path))
}
