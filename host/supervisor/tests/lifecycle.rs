mod fake;

use std::time::Duration;

use fake::{call, plan, supervise};
use openclaw_protocol::ErrorKind;
use openclaw_supervisor::Stage;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

#[derive(Clone, Debug)]
enum Step {
    Call { millis: u64 },
    Wait { millis: u64 },
    Reload { refuse: &'static str },
    Kill,
    Freeze,
    Restart,
}

fn millis() -> impl Strategy<Value = u64> {
    prop_oneof![3 => 0..40u64, 1 => 0..8000u64]
}

fn gentle_step() -> impl Strategy<Value = Step> {
    let refuse = prop::sample::select(vec!["nothing", "initialize", "configure", "activate"]);
    prop_oneof![
        4 => millis().prop_map(|millis| Step::Call { millis }),
        3 => millis().prop_map(|millis| Step::Wait { millis }),
        1 => refuse.prop_map(|refuse| Step::Reload { refuse }),
    ]
}

fn any_step() -> impl Strategy<Value = Step> {
    prop_oneof![8 => gentle_step(), 1 => Just(Step::Kill), 1 => Just(Step::Freeze), 1 => Just(Step::Restart)]
}

/// Plays the steps, checks what must always hold, and returns how each failed call failed.
#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn play(steps: Vec<Step>, stop_early: bool) -> Vec<ErrorKind> {
    let home = tempfile::tempdir().unwrap();
    let (supervisor, world) = supervise(plan(home.path(), json!({})));
    let (mut calls, mut commands) = (JoinSet::new(), JoinSet::new());
    for (number, step) in (0..).zip(steps) {
        let supervisor = supervisor.clone();
        match step {
            Step::Call { millis } => {
                drop(calls.spawn(async move { (number, call(supervisor, number, millis).await) }))
            }
            Step::Wait { millis } => sleep(Duration::from_millis(millis)).await,
            Step::Reload { refuse } => {
                let next = plan(home.path(), json!({"refuse": refuse, "edition": number}));
                commands.spawn(async move { supervisor.reload(next).await });
            }
            Step::Restart => drop(commands.spawn(async move { supervisor.restart(supervisor.plan()).await })),
            Step::Kill => world.living().iter().for_each(|process| process.dead.cancel()),
            Step::Freeze => world.living().iter().for_each(|process| process.frozen.cancel()),
        }
    }
    if stop_early {
        supervisor.stop().await;
    }
    let answers = calls.join_all().await;
    commands.join_all().await;
    supervisor.stop().await;

    assert_eq!(supervisor.status().stage, Stage::Disabled);
    assert!(world.living().is_empty(), "a process outlived its supervisor");
    let mut begun = world.begun.lock().clone();
    begun.sort_unstable();
    assert!(begun.windows(2).all(|pair| pair[0] != pair[1]), "a call ran twice");
    assert!(answers.iter().all(|(number, answer)| answer.as_ref().map_or(true, |answer| answer == number)));
    answers.into_iter().filter_map(|(_, answer)| Some(answer.err()?.kind())).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_call_ends_once_and_nothing_is_left(steps in prop::collection::vec(any_step(), 0..30), stop_early: bool) {
        for kind in play(steps, stop_early) {
            prop_assert!(matches!(kind, ErrorKind::Crashed | ErrorKind::Timeout | ErrorKind::Unavailable));
        }
    }

    #[test]
    fn no_reload_fails_a_call_whether_it_works_or_not(steps in prop::collection::vec(gentle_step(), 0..30)) {
        // Only a version that has run is one to go back to.
        let serving = vec![Step::Call { millis: 0 }, Step::Wait { millis: 100 }];
        prop_assert_eq!(play([serving, steps].concat(), false), []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_crash_loop_is_parked_and_then_retried_slowly() {
    let home = tempfile::tempdir().unwrap();
    let (supervisor, world) = supervise(plan(home.path(), json!({"crash": "activate"})));
    assert_eq!(call(supervisor.clone(), 1, 0).await.unwrap_err().kind(), ErrorKind::Unavailable);
    assert_eq!((supervisor.status().stage, world.processes.lock().len()), (Stage::Failed, 5));
    sleep(Duration::from_secs(3600)).await;
    assert!((10..20).contains(&world.processes.lock().len()));
}

#[tokio::test(start_paused = true)]
async fn a_slow_call_does_not_make_a_reload_hold_the_others_for_long() {
    let home = tempfile::tempdir().unwrap();
    let (supervisor, _world) = supervise(plan(home.path(), json!({})));
    let slow = tokio::spawn(call(supervisor.clone(), 0, 100_000));
    supervisor.ready().await.unwrap();
    let (reloading, next) = (supervisor.clone(), plan(home.path(), json!({"edition": 2})));
    let reload = tokio::spawn(async move { reloading.reload(next).await });
    while !reload.is_finished() {
        let since = Instant::now();
        call(supervisor.clone(), 1, 500).await.unwrap();
        assert!(since.elapsed() < Duration::from_secs(3));
    }
    assert_eq!((slow.await.unwrap(), reload.await.unwrap()), (Ok(0), Ok(())));
}
