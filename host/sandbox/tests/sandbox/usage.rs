use std::io::{self, Write};
use std::time::Duration;

use openclaw_sandbox::Command;

use crate::scene::eventually;
use crate::starting::{command, start};

const MIB: u64 = 1 << 20;

fn tree_of(name: &str) -> Command {
    command(&["python3", "-S", "-c", include_str!("../programs/trees.py"), name])
}

#[tokio::test]
async fn forked_shared_and_unmapped_memory_counts_once() {
    for (name, processes) in [("workers", 9), ("shared", 1), ("memfd", 1)] {
        let (tree, ..) = start(tree_of(name)).await;
        eventually(&format!("{name} is measured"), || {
            let usage = tree.usage();
            usage.processes == processes && (64 * MIB..100 * MIB).contains(&usage.memory_bytes)
        });
    }
}

#[tokio::test]
async fn an_idle_tree_that_wakes_is_measured_again_with_its_ended_children() {
    let (input, mut feed) = io::pipe().unwrap();
    let (tree, ..) = start(Command { fds: vec![(0, input.into())], ..tree_of("late_worker") }).await;
    let mut polls = 0;
    eventually("the meter has settled", || {
        polls += 1;
        tree.usage().processes == 1 && polls > 30
    });
    let before = tree.usage().cpu;
    feed.write_all(b"\n").unwrap();
    eventually("the work shows", || {
        let usage = tree.usage();
        usage.processes == 2 && usage.cpu > before + Duration::from_millis(250)
    });

    tree.kill();
    tree.exited().await;
    let after = tree.usage();
    assert_eq!((after.processes, after.memory_bytes), (0, 0));
    assert!(after.cpu > before);
}
