//! A policy as a Seatbelt profile. Nothing here needs macOS, so its tests run everywhere.

pub mod self_check;

use std::ffi::OsString;

use crate::grants::Grants;
use crate::launch::Confine;
use crate::wire::Confinement;

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// Not all of `/System`, which holds the data volume, nor of Homebrew, which holds databases.
const SYSTEM_READ: &[&str] = &[
    // Programs and libraries.
    "/bin",
    "/sbin",
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib",
    "/usr/libexec",
    "/usr/share",
    "/System/Library",
    "/System/Volumes/Preboot/Cryptexes",
    "/Library/Apple",
    "/Library/Frameworks",
    "/Library/Developer/CommandLineTools",
    "/Applications/Xcode.app",
    "/var/db/dyld",
    "/nix/store",
    "/opt/homebrew/Cellar",
    "/opt/homebrew/lib",
    "/usr/local/Cellar",
    "/usr/local/bin",
    "/usr/local/lib",
    // Users, names and time.
    "/etc/passwd",
    "/etc/group",
    "/etc/hosts",
    "/etc/resolv.conf",
    "/etc/services",
    "/etc/protocols",
    "/var/db/timezone",
    // Certificate authorities, without the private keys beside them.
    "/etc/ssl/cert.pem",
    "/etc/ssl/openssl.cnf",
    "/opt/homebrew/etc/ca-certificates",
    "/opt/homebrew/etc/openssl@3/openssl.cnf",
    "/usr/local/etc/ca-certificates",
    "/usr/local/etc/openssl@3/openssl.cnf",
    // Python's `mimetypes` dies when this exists and cannot be read.
    "/etc/apache2/mime.types",
    "/dev/random",
    "/dev/urandom",
];
const SYSTEM_WRITE: &[&str] = &["/dev/null", "/dev/zero"];

const LISTEN: &str = "(allow network-bind network-inbound (local tcp \"*:*\"))\n";
const SHARED_MEMORY: &str = "(allow ipc-posix-shm ipc-posix-sem)\n";

/// No path is ever part of the text, so none can add a rule: the text names parameters.
pub struct Profile {
    text: String,
    /// Each is `NAME=path`.
    parameters: Vec<OsString>,
}

impl Profile {
    pub fn new(confinement: &Confinement) -> Self {
        let mut profile = Self { text: include_str!("base.sb").to_owned(), parameters: Vec::new() };
        let grants = Grants::new(confinement, SYSTEM_READ, SYSTEM_WRITE);
        for (name, paths, operations, condition) in [
            ("LIST", grants.list, "file-read-data", " (vnode-type DIRECTORY)"),
            ("READ", grants.read, "file-read-data file-read-xattr file-map-executable process-exec", ""),
            ("WRITE", grants.write, "file-write* file-link", ""),
            ("DEVICE", grants.system_write, "file-read-data file-write-data", ""),
        ] {
            // A rule goes by name, and would otherwise cover whatever is put there later.
            for (index, path) in paths.iter().filter(|path| path.exists()).enumerate() {
                let filter = format!("(subpath (param \"{name}_{index}\")){condition}");
                profile.text += &format!("(allow {operations} (require-all {filter}))\n");
                let mut parameter = OsString::from(format!("{name}_{index}="));
                parameter.push(path);
                profile.parameters.push(parameter);
            }
        }
        let granted = [
            (confinement.network, include_str!("network.sb")),
            (confinement.listen, LISTEN),
            (confinement.shared_memory, SHARED_MEMORY),
        ];
        profile.text.extend(granted.into_iter().filter_map(|(granted, rules)| granted.then_some(rules)));
        profile
    }
}

impl Confine for Profile {
    fn launcher(&self) -> Vec<OsString> {
        let mut words = Vec::from([SANDBOX_EXEC, "-p", &self.text].map(OsString::from));
        words.extend(self.parameters.iter().flat_map(|parameter| ["-D".into(), parameter.clone()]));
        words.push("--".into());
        words
    }
}

#[cfg(test)]
mod tests;
