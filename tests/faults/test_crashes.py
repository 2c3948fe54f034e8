"""A plugin that dies, or cannot start."""

import re

import pytest
from faulty import CRASHED, UNAVAILABLE, all_gone, refusal
from harness import until


def test_a_crash_is_explained_and_fails_no_call_of_another_plugin(rig, language):
    bad, calm = rig.add(language=language), rig.add("calm")
    rig.serve()
    with calm.under_load() as load:
        for restarts, (how, cause) in enumerate([("exit", "exit code 7"), ("segfault", "SIGSEGV")]):
            pid, sleeper = bad.pid(), bad.start_sleeping()
            error = refusal(bad.call, "misbehave", how=how)
            assert error.code == CRASHED and "plugin `bad`" in str(error) and cause in str(error)
            assert refusal(rig.control.wait, sleeper).code == CRASHED
            assert bad.pid() != pid
            summary = bad.summary()
            failure = summary["lastFailure"]
            assert summary["restarts"] == restarts + 1 and cause in failure["reason"]
            assert failure["calls"] == ["misbehave", "sleep"] and "last words" in failure["stderr"]
            load.advance()
        assert bad.log().count("sleeping") == 2, "a call was replayed"
        bad.start("misbehave", how="throw")
        until(lambda: "on purpose" in bad.log())
    assert calm.summary()["restarts"] == 0
    until(lambda: bad.reach("running"))


def test_status_shows_cpu_memory_restarts_and_the_last_failure(rig):
    bad = rig.start("python")
    refusal(bad.call, "misbehave", how="exit")
    pid = bad.pid()
    until(lambda: (now := bad.summary())["cpuSeconds"] > 0 and now["memoryBytes"] > 4 << 20)
    shown = rig.claw.run("status").stdout
    assert re.search(rf"bad +running +{pid} +\d+\.\ds +[\d.]+ MiB +1\n", shown), shown
    assert "exit code 7 while serving `misbehave`" in shown and "last words" in shown


def test_a_call_fails_when_the_plugin_dies_though_its_children_hold_the_pipe(rig, language):
    bad = rig.start(language, healthTimeout="1h", callTimeout="1h")
    tree = bad.raise_family()
    assert refusal(bad.call, "misbehave", how="exit").code == CRASHED
    assert all_gone(tree)


def test_a_bad_config_key_fails_one_plugin_until_something_changes(rig, language):
    bad, calm = rig.add(language=language), rig.add("calm")
    rig.entries["bad"]["config"] = {"refuse": True}
    rig.serve()
    assert "`refuse` is set" in bad.reach("failed")["error"]
    for _ in range(10):
        assert "`refuse` is set" in refusal(bad.call, "echo", value="x").hint
    assert calm.call("echo", value="x") == "x"
    assert bad.log().count("loading") == 1 and bad.summary()["restarts"] == 0
    bad.change(config={})
    assert bad.call("echo", value="x") == "x"


def test_a_crash_loop_is_parked_and_restart_tries_again(rig):
    bad = rig.start()
    bad.call("state")
    bad.break_at("activate exit")
    refusal(bad.call, "misbehave", how="exit")
    error = refusal(bad.call, "state")
    assert error.code == UNAVAILABLE and "exit code 7" in str(error)
    assert "plugins restart bad" in error.hint
    assert bad.reach("failed")["restarts"] == 4
    bad.break_at("")
    bad.ask("restart")
    assert bad.summary()["error"] is None and bad.call("echo", value="x") == "x"


@pytest.mark.parametrize("fault", ["load hang", "configure spin", "activate hang"])
def test_a_start_that_never_ends_is_cut_off_while_others_serve(rig, fault):
    bad, calm = rig.add(fault=fault, startTimeout="1h", stopTimeout="100ms"), rig.add("calm")
    rig.serve(wait=False)
    stuck = until(lambda: bad.summary()["pid"])
    assert calm.call("echo", value="x") == "x"
    assert bad.summary()["pid"] == stuck
    error = refusal(bad.change, limits={"startTimeout": "300ms"})
    assert "did not answer" in str(error) and "limits.startTimeout" in error.hint
    assert bad.summary()["state"] == "failed"
    assert len(rig.processes()) == 3, "only the other plugin and its keepers are left"


def test_each_failure_to_start_reads_differently(rig, tmp_path):
    claw, secret = rig.claw, tmp_path / "secret.txt"
    secret.write_text("x")
    claw.add("interpreter", {"run": "#!/usr/bin/env no-such-shell\n"}, command=["./run"])
    (claw.state / "plugins/interpreter/run").chmod(0o755)
    claw.add("bit", {"run": "#!/bin/sh\n"}, command=["./run"])
    claw.add("python", {"main.py": "import no_such_module"}, entry="main.py")
    claw.add("node", {"main.cjs": "require('no-such-module')"}, entry="main.cjs")
    claw.add("denied", {"main.py": f"open({str(secret)!r})"}, entry="main.py")
    rig.serve()
    errors = {plugin["id"]: plugin["error"] for plugin in rig.summaries()}
    signs = {
        "interpreter": "no-such-shell",
        "bit": "executable",
        "python": "no_such_module",
        "node": "no-such-module",
        "denied": "grant denied read=",
    }
    for id, sign in signs.items():
        assert [other for other, error in errors.items() if sign in error] == [id], errors
