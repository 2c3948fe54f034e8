use std::fs::{self, Permissions};
use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;

use openclaw_sandbox::{Command, Exit, Policy, Sandbox, SpawnError, Tree, grow_pipe, pipe_unread};

use crate::scene::{HOST, Scene, eventually};

pub fn command(words: &[&str]) -> Command {
    Command {
        program: words[0].into(),
        args: words[1..].iter().map(Into::into).collect(),
        env: vec![("PATH".into(), "/usr/bin:/bin".into())],
        cwd: "/".into(),
        policy: Some(Policy::default()),
        ..Command::default()
    }
}

async fn spawn(command: Command) -> Result<Tree, SpawnError> {
    Sandbox::new(HOST.into()).spawn(command).await
}

/// Starts a command, and returns its output once the first line of it has come.
pub async fn start(mut command: Command) -> (Tree, String, BufReader<PipeReader>) {
    let (output, theirs) = io::pipe().unwrap();
    command.fds.push((1, theirs.into()));
    let tree = spawn(command).await.unwrap();
    let (mut output, mut line) = (BufReader::new(output), String::new());
    output.read_line(&mut line).unwrap();
    (tree, line.trim().to_owned(), output)
}

#[tokio::test]
async fn the_pid_and_exit_are_the_programs_own() {
    let (tree, pid, _) = start(command(&["sh", "-c", "echo $$; exit 3"])).await;
    assert_eq!(pid, tree.pid().to_string());
    assert_eq!(tree.exited().await.to_string(), "exit code 3");
    tree.kill();
    tree.terminate();
    assert_eq!(tree.exited().await, Exit::Code(3));

    let tree = spawn(command(&["bash", "-c", "kill -35 $$"])).await.unwrap();
    assert_eq!(tree.exited().await.to_string(), "signal 35");
}

#[tokio::test]
async fn a_program_gets_its_descriptors_and_limit_and_nothing_else() {
    let (input, mut feed) = io::pipe().unwrap();
    feed.write_all(b"fed\n").unwrap();
    let leaked = nix::unistd::dup(&feed).unwrap();
    let script = "read word <&3; cat; cd /proc/$$/fd; echo $word $(ulimit -n) *";
    let mut command = command(&["bash", "-c", script]);
    command.fds = vec![(3, input.into())];
    command.open_files = Some(50);
    // Descriptor 4 is the folder being listed.
    assert_eq!(start(command).await.1, "fed 50 0 1 2 3 4");
    drop(leaked);
}

#[tokio::test]
async fn terminate_reaches_a_stopped_program_and_kill_a_deaf_one() {
    let (tree, ..) = start(command(&["sh", "-c", "echo; kill -STOP $$; exec sleep 90"])).await;
    let stat = format!("/proc/{}/stat", tree.pid());
    eventually("it has stopped", || fs::read_to_string(&stat).unwrap().contains(") T "));
    tree.terminate();
    assert_eq!(tree.exited().await, Exit::Signal(15));

    let (tree, ..) = start(command(&["sh", "-c", "trap '' TERM; echo; sleep 90"])).await;
    tree.terminate();
    tree.kill();
    assert_eq!(tree.exited().await.to_string(), "signal 9 (SIGKILL)");
}

#[tokio::test]
async fn dropping_a_tree_ends_it() {
    let (tree, _, mut output) =
        start(command(&["sh", "-c", "setsid sh -c 'echo; sleep 60; echo alive'"])).await;
    drop(tree);
    assert_eq!(output.read(&mut [0]).unwrap(), 0);
}

#[tokio::test]
async fn each_failure_to_start_has_its_own_error() {
    let scene = Scene::new("", None);
    let attempt = async |name: &str, text: &str, mode| {
        // Written by another process: one forked here meanwhile would keep the file busy.
        scene.run(&["sh", "-c", "printf %s \"$1\" > $0", name, text]);
        let path = scene.path("data").join(name);
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        let read = if name == "ungranted" { Vec::new() } else { vec![path.clone()] };
        let policy = Some(Policy { read, ..Policy::default() });
        spawn(Command { program: path, policy, ..command(&[""]) }).await.unwrap_err()
    };
    assert!(matches!(attempt("plain", "#!/bin/sh\n", 0o644).await, SpawnError::NotExecutable));
    assert!(matches!(attempt("lost", "#!/no/such\n", 0o755).await, SpawnError::BadInterpreter));
    assert!(matches!(attempt("prose", "hello", 0o755).await, SpawnError::BadFormat));
    assert!(matches!(attempt("ungranted", "#!/bin/sh\n", 0o755).await, SpawnError::Denied));
    for missing in ["/no/such", "no-such-program"] {
        assert!(matches!(spawn(command(&[missing])).await, Err(SpawnError::NotFound)));
    }
    let error = spawn(Command { cwd: "/no/such".into(), ..command(&["true"]) }).await.unwrap_err();
    assert!(error.to_string().contains("could not enter the folder /no/such"), "{error}");
    let error = Sandbox::new("/bin/true".into()).spawn(command(&["true"])).await.unwrap_err();
    assert!(error.to_string().contains("run_keeper_if_asked"), "{error}");
}

#[test]
fn a_host_whose_binary_is_deleted_still_starts_programs() {
    let scene = Scene::new("", None);
    let host = scene.host(&["true"]);
    let script = r#"cp "$1" "$0"; exec 9< "$0"; rm "$0"; exec /proc/self/fd/9 "$2""#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-ec", script]).arg(scene.path("host")).arg(HOST).args(host.get_args());
    assert!(shell.status().unwrap().success());
}

#[test]
fn a_grown_pipe_takes_a_large_write_and_both_ends_count_it() {
    let (reader, mut writer) = io::pipe().unwrap();
    grow_pipe(writer.as_fd());
    writer.write_all(&vec![0; 500_000]).unwrap();
    assert_eq!([pipe_unread(reader.as_fd()), pipe_unread(writer.as_fd())], [500_000; 2]);
}
