"""Whatever a plugin writes, and wherever. A stalled client is in e2e/test_mcp_limits.py."""

import json

import pytest
from faulty import BAD_MESSAGE, FLOODS, MIB, TOO_LARGE, private_memory, refusal
from harness import text_of, until

# With pings put off, the first call follows `initialize`, `configure` and `activate`.
FIRST_CALL = 4
LIMIT = 64 * MIB


def test_stdout_goes_to_the_log_even_when_it_looks_like_an_answer(rig, language):
    bad = rig.start(language)
    forged = '{"jsonrpc":"2.0","id":#,"result":"forged"}\n'
    assert bad.call("write", fd=1, parts=[["a banner\n", 1], [forged, 20]]) == "done"
    until(lambda: '"id":19,"result":"forged"' in bad.log())
    assert "stdout a banner" in bad.log()


def test_50_mb_on_stderr_without_a_newline_is_bounded_in_memory_and_on_disk(rig, language):
    bad = rig.start(language, logSize="256KiB")
    memory = private_memory(rig.host.pid)
    assert bad.call("write", fd=2, parts=[["x" * 50_000, 1000]]) == "done"
    assert private_memory(rig.host.pid) < memory + 16 * MIB
    assert 0 < sum(file.stat().st_size for file in bad.log_files()) <= 256 << 10


def test_long_messages_pass_both_ways_at_once(rig, language):
    bad = rig.start(language)
    other, sizes = rig.claw.control(), [MIB, MIB, LIMIT - 200]
    calls = [other.start_call("echo", value="x" * size) for size in sizes]
    # Either frame's wrapping is under 150 bytes, so some frames are 64 KiB, and one more or less.
    for size in range((64 << 10) - 150, (64 << 10) + 2):
        assert len(bad.call("echo", value="x" * size)) == size
    assert [len(text_of(other.wait(call))) for call in calls] == sizes


def test_text_survives_the_c_locale(rig, language):
    rig.claw.env.update(LANG="C", LC_ALL="C")
    bad = rig.start(language)
    text = "中文 🦀 \u2028\u2029." * 20_000
    assert bad.call("echo", value=text) == text


@pytest.mark.parametrize(
    ("result", "code"),
    [
        ([["NaN", 1]], BAD_MESSAGE),
        ([['"\\ud800"', 1]], BAD_MESSAGE),
        ([['"\xff\xfe"', 1]], BAD_MESSAGE),
        ([["[", 129], ["]", 129]], BAD_MESSAGE),
        ([["[" * 1000, 1000], ["]" * 1000, 1000]], BAD_MESSAGE),
        ([['"', 1], ["x" * MIB, 64], ['"', 1]], TOO_LARGE),
    ],
    ids=["NaN", "lone surrogate", "invalid bytes", "129 deep", "a million deep", "past 64 MiB"],
)
def test_an_unusable_answer_fails_its_own_call_alone(rig, result, code):
    bad = rig.start(healthTimeout="1h")
    victim, bystander = bad.start_sleeping(), bad.start_sleeping()
    spoilt = [[f'{{"id":{FIRST_CALL},"result":', 1], *result, ["}\n", 1]]
    sound = [f'{{"id":{FIRST_CALL + 1},"result":"sound"}}\n', 1]
    bad.call("write", fd=4, parts=[*spoilt, sound])
    assert refusal(rig.control.wait, victim).code == code
    assert text_of(rig.control.wait(bystander)) == "sound"
    assert bad.summary()["restarts"] == 0


@pytest.mark.parametrize("flood", FLOODS)
def test_an_endless_flood_leaves_the_host_to_the_others(rig, flood):
    bad, calm = rig.add(stopTimeout="100ms"), rig.add("calm", callTimeout="5s")
    rig.serve()
    memory = private_memory(rig.host.pid)
    with calm.under_load() as load:
        call = bad.start("write", fd=4, parts=[[FLOODS[flood] * 100, 10**9]])
        load.advance(1000)
        assert private_memory(rig.host.pid) < memory + 64 * MIB
        bad.change(enabled=False)
    assert "was stopped" in str(refusal(rig.control.wait, call))


def test_a_plugin_that_never_reads_its_answers_is_bounded_and_restarted(rig):
    bad, calm = rig.add(callTimeout="2s", healthTimeout="1s"), rig.add("calm")
    rig.serve()
    bad.call("set", key="k", value="x", times=MIB)
    with calm.under_load():
        refusal(bad.call, "write", fd=4, parts=[[FLOODS["requests"], 10**9]])
        assert private_memory(rig.host.pid) < 256 * MIB
        until(lambda: bad.summary()["restarts"] == 1)
    assert bad.call("echo", value="x") == "x"


def test_registrations_are_bounded_in_number_and_names_that_clash_cost_little(rig):
    bad = rig.start()

    def register(count):
        names = ["".join("!$%&*+,.:;"[int(digit)] for digit in f"{n:05}") for n in range(count)]
        tools = [{"name": name} for name in ["write", *names]]
        change = json.dumps({"method": "registrations/changed", "params": {"tools": tools}})
        bad.call("write", fd=4, parts=[[change + "\n", 1]])
        return {tool["name"] for tool in rig.control.ask("tools.list")["tools"]}

    tools = register(9999)
    assert len(tools) == 10_000
    assert register(10_000) == tools and "ignored a change of registrations" in bad.log()
