use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::os::unix::process::CommandExt;

use crate::scene::{HOST, Running, Scene, everywhere};

#[test]
fn only_granted_files_can_be_read_or_changed() {
    everywhere(|scene| scene.probe(&["files"]));
}

#[test]
fn modes_owners_and_times_outside_cannot_be_changed() {
    everywhere(|scene| scene.probe(&["attributes_outside"]));
}

#[test]
fn modes_and_times_inside_really_change() {
    everywhere(|scene| scene.probe(&["attributes_inside"]));
}

#[test]
fn files_move_between_writable_folders() {
    everywhere(|scene| scene.probe(&["moves"]));
}

#[test]
fn a_wide_grant_goes_around_hidden_paths_and_an_inner_one_is_honoured() {
    everywhere(|scene| {
        for file in ["home/notes/a", "home/state/token", "home/state/mine/a", "home/state/theirs/a"] {
            scene.file(file, "text");
        }
        scene.link("home/shortcut", "home/state");
        scene.add("hidden", "home/state");
        scene.add("hidden", "home/future");
        for folder in ["home", "home/state", "home/shortcut", "home/state/mine"] {
            scene.add("write", folder);
        }
        scene.probe(&[
            "reach",
            "rw:home/notes/a",
            "rw:home/state/mine/a",
            "-:home/state/token",
            "-:home/state/theirs/a",
            "-:home/shortcut/token",
            "absent:home/future",
        ]);
        scene.run(&["ls", "../home"]);
    });
}

#[test]
fn a_hidden_path_behind_symlinks_stays_hidden_and_keeps_its_links() {
    everywhere(|scene| {
        for file in ["disk/state/token", "disk/other", "home/config/other"] {
            scene.file(file, "text");
        }
        scene.link("home/config/state", "disk/state");
        scene.link("home/config/dangling", "disk/future");
        scene.link("alias", "disk");
        scene.add("hidden", "home/config/state");
        scene.add("hidden", "home/config/dangling");
        scene.add("write", "home");
        scene.add("write", "alias");
        scene.probe(&[
            "reach",
            "rw:disk/other",
            "rw:home/config/other",
            "-:disk/state/token",
            "absent:disk/future",
        ]);
        scene.probe(&["keeps_link", "home/config/state"]);
    });
}

#[test]
fn a_symlink_cannot_widen_a_grant() {
    everywhere(|scene| {
        scene.file("state/host/token", "text");
        scene.add("hidden", "state");
        scene.link("data/planted", "outside");
        scene.link("innocent", "state/host");
        scene.add("read", "data/planted");
        scene.add("write", "innocent");
        scene.probe(&["reach", "-:outside/secret", "-:state/host/token"]);
    });
}

#[test]
fn hidden_paths_are_cut_out_of_the_system_allow_list() {
    let mut scene = Scene::new("", None);
    scene.run(&["sh", "-c", "ls /usr/share"]);
    scene.add("hidden", "/usr/share");
    scene.run(&["sh", "-c", "ls /usr/bin && ! ls /usr/share"]);
}

#[test]
fn connecting_and_listening_are_granted_apart() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port().to_string();
    everywhere(|scene| {
        for grants in ["none", "network", "listen", "network,listen"] {
            scene.job["network"] = grants.contains("network").into();
            scene.job["listen"] = grants.contains("listen").into();
            scene.probe(&["network", grants, &port]);
        }
    });
}

#[test]
fn unix_sockets_are_out_of_reach_whatever_is_granted() {
    everywhere(|scene| {
        scene.job["network"] = true.into();
        scene.job["listen"] = true.into();
        let name = scene.path("abstract").display().to_string();
        let _stream = UnixListener::bind(scene.path("data/stream")).unwrap();
        let _datagram = UnixDatagram::bind(scene.path("data/datagram")).unwrap();
        let _abstract = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
        scene.probe(&["unix_sockets", "stream", "datagram", &name]);
    });
}

#[test]
fn a_program_controls_its_children_and_no_other_process() {
    everywhere(|scene| {
        let mut neighbour =
            Running(scene.neighbour("/bin/sleep").arg("90").process_group(0).spawn().unwrap());
        scene.probe(&["processes", &neighbour.0.id().to_string()]);
        assert_eq!(neighbour.0.try_wait().unwrap(), None);
    });
}

#[test]
fn capabilities_namespaces_io_uring_and_shared_kernel_objects_are_gone() {
    everywhere(|scene| scene.probe(&["kernel"]));
}

#[test]
fn shared_memory_needs_its_grant() {
    everywhere(|scene| {
        for granted in [false, true] {
            scene.job["shared_memory"] = granted.into();
            scene.probe(&["pool", &granted.to_string()]);
        }
    });
}

#[test]
fn everyday_python_works() {
    everywhere(|scene| scene.probe(&["everyday"]));
}

#[test]
fn everyday_node_works() {
    everywhere(|scene| {
        scene.job["network"] = true.into();
        scene.job["listen"] = true.into();
        scene.run(&["node", "../code/everyday.mjs"]);
    });
}

#[test]
fn everyday_bash_works() {
    let script = "
        mkdir -p a/b; echo 'echo ran' > a/b/run; chmod +x a/b/run; touch -d 2001-01-01 a/b/run
        ln -s b/run a/link; cp -a a c; tar cf c.tar c; rm -r c; tar xf c.tar; mv c/b moved
        [[ $(moved/run) == ran && $(date -r moved/run +%Y) == 2001 ]]
        sed -i s/own/new/ own; diff own <(printf new) > /dev/null
        timeout 0.01 sleep 60 || [[ $? == 124 ]]";
    everywhere(|scene| scene.run(&["bash", "-ec", script]));
}

#[test]
fn without_landlock_only_an_unconfined_program_starts() {
    let mut scene = Scene::new("0", None);
    let output = scene.host(&["touch", "ran"]).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("sandbox: off"));
    assert!(!scene.path("data/ran").exists());
    scene.job["confined"] = false.into();
    scene.run(&["cat", "../outside/secret"]);
}

#[test]
fn a_host_under_another_seccomp_listener_still_confines() {
    let mut scene = Scene::new("", None);
    let script = "! cat ../outside/secret && chmod 700 own && test ! -x own";
    let inner = scene.host(&["sh", "-c", script]);
    scene.job["confined"] = false.into();
    scene.probe(&["under_listener", HOST, inner.get_args().next().unwrap().to_str().unwrap()]);
}

#[test]
fn a_cap_that_is_no_number_is_named() {
    let output = Scene::new("four", None).host(&["true"]).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("OPENCLAW_LANDLOCK_ABI is"));
}

#[test]
fn support_reports_a_kernel_with_landlock_as_enforcing() {
    let support = openclaw_sandbox::support();
    assert!(support.landlock_abi > 0);
    assert!(support.protections.iter().any(|row| row.protection == "network" && row.enforced));
}
