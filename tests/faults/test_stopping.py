"""Nothing outlives its owner."""

import psutil
import pytest
from faulty import CRASHED, MIB, UNAVAILABLE, all_gone, private_memory, refusal
from harness import LANGUAGES, until


def test_stopping_leaves_no_descendant(rig, language):
    bad = rig.start(language)
    tree = bad.raise_family()
    bad.change(enabled=False)
    assert all_gone(tree)


@pytest.mark.parametrize("keepers", ["running", "stopped"])
def test_every_tree_ends_with_a_killed_host_and_the_next_host_starts(rig, keepers):
    plugins = [rig.add(language, language) for language in LANGUAGES]
    rig.serve()
    trees = [plugin.raise_family() for plugin in plugins]
    for plugin, (warden, keeper, *_) in zip(plugins, trees, strict=True):
        plugin.start("misbehave", how="hang")
        if keepers == "stopped":
            warden.suspend()
            until(lambda warden=warden: warden.status() == psutil.STATUS_STOPPED)
            keeper.suspend()
    rig.host.kill()
    until(lambda: all(map(all_gone, trees)))
    assert (rig.claw.state / "host/control.sock").exists()
    rig.serve()
    assert [plugin.call("echo", value="x") for plugin in plugins] == ["x"] * 3


@pytest.mark.parametrize("victim", [0, 1], ids=["warden", "keeper"])
def test_a_killed_keeper_takes_its_tree_along_and_the_plugin_restarts(rig, victim):
    bad = rig.start()
    tree, sleeper = bad.raise_family(), bad.start_sleeping()
    tree[victim].kill()
    assert refusal(rig.control.wait, sleeper).code == CRASHED
    until(lambda: all_gone(tree))
    assert bad.call("echo", value="x") == "x"


@pytest.mark.parametrize("victims", [[0], [1], [0, 1]], ids=["warden", "keeper", "both"])
@pytest.mark.parametrize("end", ["crash", "restart"])
def test_a_stopped_keeper_still_ends_its_tree(rig, victims, end):
    bad = rig.start()
    tree = bad.raise_family()
    for victim in victims:
        tree[victim].suspend()
        until(lambda victim=victim: victim == 1 or tree[0].status() == psutil.STATUS_STOPPED)
    if end == "crash":
        assert "exit code 7" in str(refusal(bad.call, "misbehave", how="exit"))
    else:
        bad.ask("restart")
    assert all_gone(tree)
    assert bad.call("echo", value="x") == "x"


def test_sigkill_follows_when_the_end_of_input_and_sigterm_are_ignored(rig, language):
    bad = rig.add(language=language, fault="deactivate spin", stopTimeout="500ms")
    rig.serve()
    tree = rig.processes()
    bad.change(enabled=False)
    assert all_gone(tree) and "ignored the end of its input and SIGTERM" in bad.log()


def test_a_call_that_outlasts_the_stop_fails_by_name(rig):
    bad = rig.start(stopTimeout="100ms")
    sleeper = bad.start_sleeping()
    bad.change(enabled=False)
    error = refusal(rig.control.wait, sleeper)
    assert error.code == UNAVAILABLE and "was stopped" in str(error)


def test_shutdown_ends_plugins_in_every_stage(rig):
    faults = {
        "loading": "load hang",
        "configuring": "configure hang",
        "activating": "activate hang",
        "running": "",
        "failed": "load raise",
        "deactivating": "deactivate hang",
        "trial": "",
        "restarting": "",
    }
    limits = {"startTimeout": "1h", "stopTimeout": "1s"}
    plugins = {id: rig.add(id, fault=fault, **limits) for id, fault in faults.items()}
    rig.serve(wait=False)
    for stage in ["loading", "configuring", "activating", "running", "failed"]:
        plugins[stage].reach(stage)
    for id in ["deactivating", "trial", "restarting"]:
        plugins[id].reach("running")
    plugins["trial"].break_at("load hang")
    rig.control.send("plugins.reload", id="trial")
    plugins["restarting"].break_at("load exit")
    plugins["restarting"].start("misbehave", how="exit")
    until(lambda: plugins["restarting"].log().count("restarting\n") >= 3)
    rig.control.send("plugins.restart", id="deactivating")
    until(lambda: plugins["deactivating"].log().endswith(" deactivating\n"))
    tree = rig.processes()
    rig.control.close()
    rig.host.terminate()
    assert rig.host.wait() == 0
    until(lambda: all_gone(tree))


def test_200_cycles_of_enable_and_disable_leak_nothing(rig):
    bad = rig.start()
    host = psutil.Process(rig.host.pid)

    def cycle(times):
        for _ in range(times):
            bad.change(enabled=True)
            assert bad.call("set", key="k", value="v") == "done"
            bad.change(enabled=False)
        assert rig.processes() == []

    cycle(20)
    descriptors, memory = host.num_fds(), private_memory(host.pid)
    cycle(200)
    until(lambda: host.num_fds() <= descriptors)
    assert private_memory(host.pid) < memory + 2 * MIB
