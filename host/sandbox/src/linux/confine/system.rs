//! The parts of the system that every confined program may use.
//!
//! `/etc` and `/proc` are listed file by file: root owns `/etc/shadow` with or without capabilities,
//! and `/proc` shows everyone's command lines.

use std::fs;
use std::path::PathBuf;

const READ: &[&str] = &[
    // Programs and libraries.
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    // Users, names and time.
    "/etc/passwd",
    "/etc/group",
    "/etc/nsswitch.conf",
    "/etc/hosts",
    "/etc/resolv.conf",
    "/etc/host.conf",
    "/etc/gai.conf",
    "/etc/services",
    "/etc/protocols",
    "/etc/localtime",
    "/etc/timezone",
    "/etc/locale.alias",
    // Certificate authorities, without the private keys beside them.
    "/etc/ssl/certs",
    "/etc/ssl/cert.pem",
    "/etc/ssl/openssl.cnf",
    "/etc/ca-certificates",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/pki/tls/cert.pem",
    "/etc/pki/tls/openssl.cnf",
    "/etc/crypto-policies",
    // Tools die when these exist and cannot be read.
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/lsb-release",
    "/etc/debian_version",
    "/etc/gitconfig",
    "/etc/fonts",
    "/etc/perl",
    // The size of the machine.
    "/proc/cpuinfo",
    "/proc/stat",
    "/proc/meminfo",
    "/proc/loadavg",
    "/proc/uptime",
    "/proc/version",
    "/sys/devices/system/cpu",
    "/dev/random",
    "/dev/urandom",
];

/// Settings in `/etc` that are named after a runtime's version.
const VERSIONED: &[&str] = &["python3", "java-"];

pub fn readable() -> impl Iterator<Item = PathBuf> {
    let versioned = fs::read_dir("/etc").into_iter().flatten().flatten().filter(|entry| {
        VERSIONED.iter().any(|prefix| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()))
    });
    READ.iter().map(PathBuf::from).chain(versioned.map(|entry| entry.path()))
}

pub fn writable(shared_memory: bool) -> impl Iterator<Item = PathBuf> {
    ["/dev/null", "/dev/zero", "/dev/full"]
        .into_iter()
        .chain(shared_memory.then_some("/dev/shm"))
        .map(PathBuf::from)
}
