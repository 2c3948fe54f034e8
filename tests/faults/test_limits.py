"""A plugin is held to its own limits."""

import psutil
from faulty import BUSY, CRASHED, MIB, all_gone, refusal
from harness import text_of, until


def test_a_plugin_that_grows_is_stopped_at_its_limit_with_the_reason(rig, language):
    bad = rig.start(language, memory="100MiB")
    error = refusal(bad.call, "misbehave", how="grow")
    assert error.code == CRASHED and "over its limit of 100.0 MiB" in str(error)
    assert "plugins.entries.bad.limits.memory" in error.hint
    assert bad.call("echo", value="x") == "x"


def test_the_memory_of_orphans_in_other_sessions_counts(rig):
    bad = rig.start(memory="50MiB")
    hog = "(setsid sh -c 'dd if=/dev/zero bs=20M count=1 | sleep 600' &);"
    bad.call("shell", command=hog * 3)
    assert "of memory" in until(lambda: bad.summary()["lastFailure"])["reason"]


def test_too_many_processes_end_the_tree(rig):
    bad = rig.start(processes=12)
    tree, sleeper = bad.raise_family(), bad.start_sleeping()
    bad.start("shell", command="(setsid sleep 600 &);" * 12)
    error = refusal(rig.control.wait, sleeper)
    assert "processes, over its limit of 12" in str(error) and "limits.processes" in error.hint
    assert all_gone(tree)


def test_open_files_are_limited(rig, language):
    bad = rig.start(language, openFiles=64)
    assert 0 < int(bad.call("misbehave", how="open")) < 64
    assert bad.summary()["restarts"] == 0


def test_output_past_the_rate_is_dropped_and_counted(rig):
    bad = rig.start(logRate="16KiB")
    bad.call("write", fd=1, parts=[["line # of a flood\n" * 100, 1000]])
    until(lambda: bad.call("write", fd=1, parts=[["more\n", 1]]) and "were dropped" in bad.log())
    assert bad.log().count("of a flood") < 50_000


def test_one_message_of_many_lines_cannot_outgrow_the_log(rig):
    bad = rig.start(logSize="64KiB")
    head, tail = '{"method":"log","params":{"level":"info","message":"', '"}}\n'
    bad.call("write", fd=4, parts=[[head, 1], ["\\n" * 1000, 500], [tail, 1]])
    assert 16 << 10 < sum(file.stat().st_size for file in bad.log_files()) <= 64 << 10


def test_calls_past_the_limit_wait_and_calls_past_the_queue_are_refused(rig):
    bad, calm = rig.add(callsInFlight=2, callsWaiting=3), rig.add("calm")
    rig.serve()
    holder = rig.claw.control()
    for _ in range(2):
        holder.start_call("bad__sleep", ms=600_000)
    until(lambda: bad.log().count("sleeping") == 2)
    waiting = [bad.start("echo", value=str(n)) for n in range(3)]
    error = refusal(bad.call, "echo", value="x")
    assert error.code == BUSY and "limits.callsInFlight" in error.hint
    assert calm.call("echo", value="x") == "x" and rig.control.early == {}
    holder.close()
    assert [text_of(rig.control.wait(call)) for call in waiting] == ["0", "1", "2"]


def test_the_store_survives_kill_9_of_the_plugin_and_of_the_host(rig, language):
    bad = rig.start(language)
    bad.call("set", key="first", value="kept")
    process = psutil.Process(bad.pid())
    process.kill()
    until(lambda: all_gone([process]))
    assert bad.call("get", key="first") == "kept"
    writes = [bad.start("set", key=f"k{n}", value=str(n), times=50_000) for n in range(100)]
    for write in writes[:10]:
        rig.control.wait(write)
    rig.host.kill()
    rig.host.wait()
    rig.serve()
    assert bad.call("get", key="first") == "kept"
    for n in range(100):
        whole = str(n) * 50_000
        assert bad.call("get", key=f"k{n}") in ([whole] if n < 10 else [whole, ""])


def test_the_store_refuses_what_is_past_its_limits_and_loses_nothing(rig):
    bad = rig.start()
    bad.call("set", key="small", value="kept")
    for past in [{"key": "k" * 1025}, {"key": "small", "times": 8 * MIB}]:
        assert "the store takes" in str(refusal(bad.call, "set", value="x", **past))
    for n in range(31):
        bad.call("set", key=str(n), value="x", times=8 * MIB - 2)
    assert "256 MiB" in str(refusal(bad.call, "set", key="last", value="x", times=8 * MIB - 2))
    assert bad.call("get", key="small") == "kept"
    bad.call("set", key="0", value="room")
    assert bad.call("set", key="last", value="x", times=8 * MIB - 2) == "done"
    (store,) = [file for file in rig.claw.state.rglob("*") if file.stat().st_size > 200 * MIB]
    store.unlink()
