//! Tells the files that hold credentials. It cannot find a token that is written into source code.

use std::path::Path;
use std::sync::LazyLock;

use regex_lite::Regex;

/// No key file is larger.
const LARGEST_KEY: u64 = 64 << 10;

const NAMES: &str = r"(?ix) (^|/) (
      \.env[^/]* | [^/]+\.env | \.dev\.vars
    | \.(npmrc|yarnrc\.yml|pypirc|netrc|git-credentials|pgpass|htpasswd)
    | \.(ssh|aws|gnupg|kube|docker) (/.*)?
    | \.cargo/credentials(\.toml)?
    | (credentials|secrets?|client_secret[^/]*)\.(json|ya?ml|toml)
    | id_(rsa|dsa|ecdsa|ed25519)(_sk)?
    | [^/]+\.(key|p12|pfx|jks|keystore|ppk|kdbx)
    | [^/]*(key|private)[^/]*\.pem
) $";
const SAMPLES: &str = r"(?i)\.(example|sample|template)$|(^|/)[^/]*pub[^/]*\.pem$";
/// The start of a key's body is required, so that code that only parses keys is let through.
const PRIVATE_KEY: &str = r"-----BEGIN [A-Z ]*PRIVATE KEY-----(\s|\\n)+(Proc-Type|[A-Za-z0-9+/]{40})";

static PATTERNS: LazyLock<[Regex; 3]> =
    LazyLock::new(|| [NAMES, SAMPLES, PRIVATE_KEY].map(|it| Regex::new(it).expect("the pattern is valid")));

/// `name` is relative to `root`.
pub fn is_secret(root: &Path, name: &Path) -> bool {
    let ([names, samples, private_key], text) = (&*PATTERNS, name.to_string_lossy());
    if names.is_match(&text) && !samples.is_match(&text) {
        return true;
    }
    let path = root.join(name);
    path.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_KEY)
        && std::fs::read_to_string(path)
            .is_ok_and(|text| text.contains("PRIVATE KEY-----") && private_key.is_match(&text))
}
