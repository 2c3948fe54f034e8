use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{fs, io};

use super::self_check::verify;
use super::*;

/// The paths of the parameters whose names begin with `kind`.
fn paths(words: &[OsString], kind: &str) -> Vec<PathBuf> {
    let parameters = words.windows(2).filter(|pair| pair[0] == "-D").map(|pair| pair[1].to_str().unwrap());
    parameters.filter(|it| it.starts_with(kind)).map(|it| it.split_once('=').unwrap().1.into()).collect()
}

fn writing(path: &Path) -> Confinement {
    Confinement { write: vec![path.into()], ..Confinement::default() }
}

/// Stands in for `sandbox-exec`: runs the command on only those files that `allowed` lets through.
fn enforce(words: &[OsString], allowed: impl Fn(&Path) -> bool) -> io::Result<Output> {
    let command = &words[words.iter().position(|word| word == "--").unwrap() + 1..];
    let files = command[1..].iter().map(|file| fs::canonicalize(file).unwrap());
    Command::new(&command[0]).arg("/dev/null").args(files.filter(|file| allowed(file))).output()
}

fn under(words: &[OsString], kind: &str, file: &Path) -> bool {
    paths(words, kind).iter().any(|path| file.starts_with(path))
}

#[test]
fn a_path_cannot_change_the_text_of_a_profile() {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().canonicalize().unwrap();
    let [plain, odd] = ["plain", "a=b\"))\n(allow default) ;\\"].map(|name| {
        fs::create_dir(root.join(name)).unwrap();
        let profile = Profile::new(&writing(&root.join(name)));
        assert_eq!(paths(&profile.launcher(), "WRITE"), [root.join(name)]);
        profile
    });
    assert_eq!(plain.text, odd.text);
    assert_eq!(odd.text.matches("(param ").count(), odd.parameters.len());
    assert_eq!(odd.text.matches('(').count(), odd.text.matches(')').count());
}

#[test]
fn grants_name_real_paths_and_go_around_hidden_ones() {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().canonicalize().unwrap();
    for folder in ["private/notes", "private/above/state"] {
        fs::create_dir_all(root.join(folder)).unwrap();
    }
    symlink("private", root.join("tmp")).unwrap();
    let mut confinement = writing(&root.join("tmp"));
    confinement.write.push(root.join("missing").into());
    confinement.hidden.push(root.join("tmp/above/state").into());
    let words = Profile::new(&confinement).launcher();
    assert_eq!(paths(&words, "WRITE"), [root.join("private/notes")]);
    assert!(!under(&words, "READ", &root.join("private/above/state")));
}

#[test]
fn each_permission_adds_only_its_own_rules() {
    let rules = ["(remote ip", "(local tcp", "ipc-posix-sem"];
    for wanted in [[false; 3], [true, false, false], [false, true, false], [false, false, true]] {
        let [network, listen, shared_memory] = wanted;
        let text =
            Profile::new(&Confinement { network, listen, shared_memory, ..Confinement::default() }).text;
        assert!(text.starts_with("(version 1)\n(deny default)\n"));
        assert_eq!(rules.map(|rule| text.contains(rule)), wanted);
    }
}

#[test]
fn the_self_check_passes_when_the_profile_is_enforced() {
    assert_eq!(verify(|words| enforce(words, |file| under(words, "READ", file))), Ok(()));
}

#[test]
fn the_self_check_fails_when_either_decoy_is_read() {
    for decoy in ["outside", "hidden"] {
        let leaky =
            verify(|words| enforce(words, |file| under(words, "READ", file) || file.ends_with(decoy)));
        assert!(leaky.unwrap_err().contains("not granted"));
    }
}

#[test]
fn the_self_check_fails_when_nothing_can_be_read_or_run() {
    assert!(verify(|words| enforce(words, |_| false)).unwrap_err().contains("could not read a granted file"));
    assert!(verify(|_| Err(io::ErrorKind::NotFound.into())).unwrap_err().contains("could not be run"));
}
