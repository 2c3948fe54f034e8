//! Turns a policy's paths into open files. Landlock can only add, so a folder that holds a hidden one
//! is granted child by child.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path, PathBuf};

use crate::linux::wire::Confinement;

/// What interpreters and common tools cannot run without. Never all of `/etc` or `/proc`: root owns
/// `/etc/shadow`, and other processes' command lines hold secrets.
const SYSTEM: &str = "
    /usr /lib /lib32 /lib64 /bin /sbin /nix/store /dev/zero /dev/random /dev/urandom
    /proc/cpuinfo /proc/stat /proc/meminfo /proc/loadavg /proc/uptime /proc/version /sys/devices/system/cpu
    /run/systemd/resolve
    /etc/ld.so.cache /etc/passwd /etc/group /etc/nsswitch.conf /etc/hosts /etc/resolv.conf /etc/host.conf
    /etc/gai.conf /etc/services /etc/protocols /etc/localtime /etc/timezone /etc/locale.alias /etc/alternatives
    /etc/os-release /etc/debian_version /etc/mime.types /etc/gitconfig /etc/fonts /etc/perl
    /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates /etc/crypto-policies
    /etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/pki/tls/openssl.cnf";
/// Entries of `/etc` whose names end in a version.
const VERSIONED: [&str; 2] = ["python3", "java-"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Right {
    /// The names in a folder and those below it.
    List,
    Read,
    /// A device that takes writes, and whose mode is not the program's to change.
    Sink,
    Write,
}

pub struct Grant {
    pub file: File,
    pub is_folder: bool,
    pub right: Right,
    real_path: PathBuf,
}

#[derive(Default)]
pub struct Grants(Vec<Grant>);

impl Grants {
    pub fn of(confinement: &Confinement) -> Self {
        let named: Vec<&Path> = confinement.hidden.iter().map(Path::new).collect();
        let hidden: Vec<PathBuf> = named.iter().flat_map(|path| places(path)).collect();
        let real: Vec<PathBuf> = named.iter().map(|path| resolved(path)).collect();
        let names_hidden = |path: &Path| {
            let mut folders = named.iter().copied().chain(real.iter().map(PathBuf::as_path));
            folders.any(|folder| is_below(path, folder))
        };
        // The program could swap such a path for a link to anywhere, and has it through the wider grant.
        let is_swappable =
            |path: &Path| confinement.write.iter().any(|folder| is_below(path, Path::new(folder)));

        let mut wanted: Vec<(PathBuf, Right)> = system().map(|path| (path, Right::Read)).collect();
        wanted.extend(["/dev/null", "/dev/full"].map(|path| (path.into(), Right::Sink)));
        wanted.extend(confinement.shared_memory.then(|| ("/dev/shm".into(), Right::Write)));
        wanted.extend(confinement.read.iter().map(|path| (path.into(), Right::Read)));
        wanted.extend(confinement.write.iter().map(|path| (path.into(), Right::Write)));

        let mut grants = Self::default();
        for (path, right) in wanted {
            let Ok(grant) = Grant::open(&path, right, 0) else { continue };
            let leads_to_hidden = real.iter().any(|folder| grant.real_path.starts_with(folder));
            if names_hidden(&path) || !(leads_to_hidden || is_swappable(&path)) {
                grants.add_around(grant, &hidden);
            }
        }
        grants
    }

    pub fn of_this_process() -> io::Result<Self> {
        Ok(Self(vec![Grant::open(Path::new("/proc/self"), Right::Read, 0)?]))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Grant> {
        self.0.iter()
    }

    pub fn into_writable(self) -> Vec<PathBuf> {
        self.0.into_iter().filter(|grant| grant.right == Right::Write).map(|grant| grant.real_path).collect()
    }

    fn add_around(&mut self, grant: Grant, hidden: &[PathBuf]) {
        if hidden.contains(&grant.real_path) {
            return;
        }
        if !hidden.iter().any(|path| path.starts_with(&grant.real_path)) {
            return self.0.push(grant);
        }
        // A link needs no rule, since Landlock judges what it leads to.
        let children = fs::read_dir(&grant.real_path).into_iter().flatten().flatten();
        let children =
            children.filter_map(|child| Grant::open(&child.path(), grant.right, libc::O_NOFOLLOW).ok());
        for child in children.filter(|child| child.file.metadata().is_ok_and(|it| !it.is_symlink())) {
            self.add_around(child, hidden);
        }
        if grant.is_folder {
            self.0.push(Grant { right: Right::List, ..grant });
        }
    }
}

impl Grant {
    fn open(path: &Path, right: Right, flags: i32) -> io::Result<Self> {
        let file = File::options().read(true).custom_flags(libc::O_PATH | flags).open(path)?;
        Ok(Self { is_folder: file.metadata()?.is_dir(), right, real_path: real_path(&file)?, file })
    }
}

/// Where an open file is, whatever has become of the links that led to it.
pub fn real_path(file: impl AsFd) -> io::Result<PathBuf> {
    fs::read_link(handle(file))
}

/// A path that leads to exactly this open file.
pub fn handle(file: impl AsFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_fd().as_raw_fd()).into()
}

fn system() -> impl Iterator<Item = PathBuf> {
    let etc = fs::read_dir("/etc").into_iter().flatten().flatten();
    let versioned = etc
        .filter(|entry| VERSIONED.iter().any(|name| entry.file_name().to_string_lossy().starts_with(name)));
    SYSTEM.split_whitespace().map(PathBuf::from).chain(versioned.map(|entry| entry.path()))
}

fn is_below(path: &Path, folder: &Path) -> bool {
    let rest = path.strip_prefix(folder).map(|rest| rest.components().collect::<Vec<_>>());
    rest.is_ok_and(|rest| !rest.is_empty() && !rest.contains(&Component::ParentDir))
}

/// Where `path` leads, and each link on the way there: replacing one would lead the host elsewhere.
fn places(path: &Path) -> impl Iterator<Item = PathBuf> {
    let links = path.ancestors().filter(|step| step.is_symlink());
    links.filter_map(|link| Some(resolved(link.parent()?).join(link.file_name()?))).chain([resolved(path)])
}

/// Without links, as far as the path exists.
fn resolved(path: &Path) -> PathBuf {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Ok(real), ..) => real,
        (Err(_), Some(parent), Some(name)) => resolved(parent).join(name),
        _ => path.to_owned(),
    }
}
