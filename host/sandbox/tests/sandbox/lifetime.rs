use std::fs;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::scene::{Scene, eventually, everywhere};

fn parent(pid: i32) -> i32 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status.lines().find_map(|line| line.strip_prefix("PPid:")).unwrap().trim().parse().unwrap()
}

fn keeper_and_warden(program: i32) -> [Pid; 2] {
    [parent(program), parent(parent(program))].map(Pid::from_raw)
}

fn has_ended(pid: Pid) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, |stat| stat.contains(") Z "))
}

#[test]
fn no_descendant_is_left_by_the_time_the_exit_is_reported() {
    everywhere(|scene| {
        let (mut host, _) = scene.grow("leaves");
        assert_eq!(host.0.wait().unwrap().code(), Some(3));
        assert_eq!(scene.processes(), 0);
    });
}

#[test]
fn a_killed_host_takes_the_tree_with_it() {
    everywhere(|scene| {
        let (host, program) = scene.grow("stubborn");
        let keepers = keeper_and_warden(program);
        assert_eq!(scene.processes(), 7);
        drop(host);
        eventually("the keepers have ended", || keepers.into_iter().all(has_ended));
        assert_eq!(scene.processes(), 0);
    });
}

#[test]
fn a_fork_bomb_is_ended_confined_or_not() {
    for confined in [true, false] {
        let mut scene = Scene::new("", None);
        scene.job["confined"] = confined.into();
        let (host, program) = scene.grow("bomb");
        let keepers = keeper_and_warden(program);
        eventually("it has spread", || scene.processes() > 32);
        drop(host);
        eventually("the keepers have ended", || keepers.into_iter().all(has_ended));
        assert_eq!(scene.processes(), 0);
    }
}

#[test]
fn killing_either_keeper_ends_the_tree() {
    for victim in [0, 1] {
        let scene = Scene::new("", None);
        let (mut host, program) = scene.grow("stubborn");
        kill(keeper_and_warden(program)[victim], Signal::SIGKILL).unwrap();
        assert!(!host.0.wait().unwrap().success());
        assert_eq!(scene.processes(), 0);
    }
}

#[test]
fn stopped_keepers_still_end_the_tree_when_the_host_dies() {
    let scene = Scene::new("", None);
    let (host, program) = scene.grow("stubborn");
    for pid in keeper_and_warden(program).into_iter().rev() {
        kill(pid, Signal::SIGSTOP).unwrap();
        let stat = format!("/proc/{pid}/stat");
        eventually("it has stopped", || fs::read_to_string(&stat).unwrap().contains(") T "));
    }
    drop(host);
    eventually("the tree is gone", || scene.processes() == 0);
}
