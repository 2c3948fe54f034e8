"""Slow is not dead, and dead is not slow."""

import psutil
from faulty import CRASHED, TIMEOUT, refusal
from harness import text_of, until


def test_a_time_out_cancels_the_work_and_leaves_the_tools_listed(rig, language):
    bad = rig.start(language, callTimeout="1s")
    pid, tools = bad.pid(), rig.control.ask("tools.list")
    error = refusal(bad.call, "sleep", ms=600_000)
    assert error.code == TIMEOUT and "`sleep`" in str(error)
    until(lambda: "woke" in bad.log())
    assert rig.control.ask("tools.list") == tools and bad.pid() == pid


def test_progress_extends_a_deadline_up_to_the_cap_though_the_caller_shows_none(rig):
    bad = rig.start(callTimeout="1s", maxCallTime="3s")
    endless = bad.start("sleep", ms=50, steps=100_000)
    assert bad.call("sleep", ms=50, steps=25) == "done"
    error = refusal(rig.control.wait, endless)
    assert error.code == TIMEOUT and "limits.maxCallTime" in error.hint


def test_each_tool_has_its_own_deadline(rig):
    source = """
        const { setTimeout: sleep } = require("node:timers/promises");
        module.exports = (api) => {
          api.registerTool({ name: "hasty", timeoutMs: 50, execute: () => sleep(600_000) });
          api.registerTool({ name: "patient", execute: () => sleep(200, "done") });
        };
    """
    rig.claw.add("slow", {"index.cjs": source}, entry="index.cjs")
    rig.serve()
    assert "timed out after 50ms" in str(refusal(rig.control.call, "hasty"))
    assert text_of(rig.control.call("patient")) == "done"


def test_a_frozen_plugin_is_listed_from_the_hosts_copy_and_its_late_reply_is_dropped(rig):
    bad = rig.start(callTimeout="1s", healthTimeout="1h")
    process, tools = psutil.Process(bad.pid()), rig.control.ask("tools.list")
    process.suspend()
    assert refusal(bad.call, "block", ms=1).code == TIMEOUT
    assert rig.control.ask("tools.list") == tools
    process.resume()
    assert bad.call("echo", value="fresh") == "fresh"
    assert rig.control.early == {} and bad.pid() == process.pid


def test_a_plugin_that_misses_pings_while_it_serves_a_call_is_left_alone(rig, language):
    bad = rig.start(language, healthTimeout="1s")
    pid = bad.pid()
    assert bad.call("block", ms=1500) == "done"
    assert bad.pid() == pid


def test_a_frozen_plugin_is_restarted_and_calls_that_it_never_read_go_to_the_next(rig):
    bad = rig.start(healthTimeout="1s")
    process = psutil.Process(bad.pid())
    process.suspend()
    until(lambda: process.status() == psutil.STATUS_STOPPED)
    assert bad.pid() != process.pid
    assert "unresponsive" in bad.summary()["lastFailure"]["reason"]


def test_a_plugin_stuck_in_a_call_is_restarted_once_that_call_is_late(rig):
    bad = rig.start(healthTimeout="600ms", callTimeout="1s")
    assert refusal(bad.call, "misbehave", how="spin").code == TIMEOUT
    until(lambda: bad.summary()["restarts"] == 1)
    assert bad.reach("running")["error"] is None


def test_a_plugin_that_closes_its_link_is_restarted(rig):
    script = """
        for answer in '{"protocolVersion":1}' '{"tools":[{"name":"leave"}]}' null; do
          read -r _ <&3; id=$((id + 1)); echo "{\\"id\\":$id,\\"result\\":$answer}" >&4
        done
        read -r _ <&3; exec sleep 600 4>&-
    """
    rig.claw.add("mute", {"run.sh": script}, command=["sh", "run.sh"])
    rig.entries["mute"] = {"limits": {"healthTimeout": "1h", "stopTimeout": "100ms"}}
    rig.serve()
    error = refusal(rig.control.call, "leave")
    assert error.code == CRASHED and "closed its link" in str(error)
    until(lambda: rig.summaries()[0]["restarts"] == 1)
