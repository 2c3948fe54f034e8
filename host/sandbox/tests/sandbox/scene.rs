//! A folder of decoys, and a host to run programs among them.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::lchown;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use nix::unistd::geteuid;
use serde_json::{Value, json};
use tempfile::TempDir;

pub const HOST: &str = env!("CARGO_BIN_EXE_sandbox-test-host");
const NOBODY: u32 = 65534;
const PATIENCE: Duration = Duration::from_secs(60);

/// `code/` is readable, `data/` is writable and the current folder, and the rest is not granted.
pub struct Scene {
    root: TempDir,
    abi: &'static str,
    user: Option<u32>,
    pub job: Value,
}

/// Runs `test` on the Landlock of Ubuntu 22.04, of 24.04 and of this kernel; as this user and, if
/// that is root, as nobody.
pub fn everywhere(test: impl Fn(&mut Scene)) {
    let root = geteuid().is_root();
    if !root {
        eprintln!("not running as root, so the cases for root are skipped");
    }
    for user in [None].into_iter().chain(root.then_some(Some(NOBODY))) {
        for abi in ["1", "4", ""] {
            eprintln!("ABI cap {abi:?}, user {user:?}");
            test(&mut Scene::new(abi, user));
        }
    }
}

impl Scene {
    pub fn new(abi: &'static str, user: Option<u32>) -> Self {
        let root = TempDir::new().unwrap();
        let (code, data) = (root.path().join("code"), root.path().join("data"));
        // The system's interpreters come first, since nobody can reach those in a home folder.
        let path = format!("/usr/bin:/bin:{}", env::var("PATH").unwrap());
        let node = env::split_paths(&path).map(|folder| folder.join("node")).find(|node| node.exists());
        let job = json!({
            "user": user, "cwd": data, "confined": true,
            "env": [["PATH", path], ["HOME", data], ["TMPDIR", data]],
            "read": [code, node.expect("node is on the PATH")], "write": [data], "hidden": [],
            "network": false, "listen": false, "shared_memory": false,
        });
        let scene = Self { root, abi, user, job };
        scene.file("code/probes.py", include_str!("../programs/probes.py"));
        scene.file("code/trees.py", include_str!("../programs/trees.py"));
        scene.file("code/everyday.mjs", include_str!("../programs/everyday.mjs"));
        scene.file("data/own", "own");
        scene.file("outside/secret", "secret");
        scene
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn file(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn link(&self, name: &str, target: &str) {
        std::os::unix::fs::symlink(self.path(target), self.path(name)).unwrap();
    }

    /// Adds a path to the policy's `read`, `write` or `hidden`.
    pub fn add(&mut self, list: &str, name: &str) {
        let path = json!(self.path(name));
        self.job[list].as_array_mut().unwrap().push(path);
    }

    /// A command that runs as the scene's user, outside any sandbox.
    pub fn neighbour(&self, program: &str) -> Command {
        use std::os::unix::process::CommandExt;
        let mut command = Command::new(program);
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    pub fn host(&self, command: &[&str]) -> Command {
        // With everything the user's own, only the sandbox can be what refuses.
        give(self.root.path(), self.user);
        let mut job = self.job.clone();
        job["command"] = json!(command);
        let mut host = Command::new(HOST);
        host.arg(job.to_string()).env("OPENCLAW_LANDLOCK_ABI", self.abi).env("DECOY", "secret");
        host
    }

    pub fn run(&self, command: &[&str]) {
        let output = self.host(command).output().unwrap();
        assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    }

    /// Runs one function of `probes.py`.
    pub fn probe(&self, words: &[&str]) {
        self.run(&[&["python3", "-S", "../code/probes.py"], words].concat());
    }

    /// Starts one function of `trees.py`, and returns once it has printed its pid.
    pub fn grow(&self, name: &str) -> (Running, i32) {
        let mut host = self.host(&["python3", "-S", "../code/trees.py", name]);
        let mut host = Running(host.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        let mut line = String::new();
        BufReader::new(host.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        (host, line.trim().parse().unwrap())
    }

    /// The live processes whose current folder is this scene's.
    pub fn processes(&self) -> usize {
        let data = self.path("data").canonicalize().unwrap();
        let folders = fs::read_dir("/proc").unwrap().flatten();
        folders.filter(|entry| entry.path().join("cwd").read_link().is_ok_and(|cwd| cwd == data)).count()
    }
}

fn give(path: &Path, user: Option<u32>) {
    lchown(path, user, user).unwrap();
    if path.is_dir() && !path.is_symlink() {
        fs::read_dir(path).unwrap().for_each(|entry| give(&entry.unwrap().path(), user));
    }
}

/// A child that does not outlive a failed test.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < PATIENCE, "still waiting until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}
