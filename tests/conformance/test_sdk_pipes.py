import array
import fcntl
import os
import termios

import pytest
from stand_in_host import MAX_FRAME, eventually

HARD_TEXT = '中文 🦀 \u2028\u2029 \x85 \x00 "quoted" \\ \r\n é'
KIB = 1024


def assert_still_serves(plugin):
    assert plugin.call("echo", value="alive") == "alive"


def test_what_is_printed_never_reaches_the_link(plugin):
    pending = plugin.begin("sleep", ms=3_600_000)
    forged = f'{{"jsonrpc":"2.0","id":{pending},"result":"forged 中文 🦀"}}'
    assert plugin.call("print", text=forged) == "printed"
    eventually(lambda: plugin.output().count(forged) == 2)
    assert not plugin.answered(pending)


def test_text_survives_the_c_locale(plugin):
    assert plugin.call("echo", value={HARD_TEXT: HARD_TEXT}) == {HARD_TEXT: HARD_TEXT}


def test_text_survives_a_read_that_ends_at_any_byte(plugin):
    def all_read():
        unread = array.array("i", [0])
        fcntl.ioctl(plugin.process.stdin, termios.FIONREAD, unread)
        return unread[0] == 0

    call, line = plugin.prepare("tools/call", {"name": "echo", "arguments": {"value": HARD_TEXT}})
    start = line.index("中".encode())
    for piece in [line[:start], *(bytes([byte]) for byte in line[start:])]:
        plugin.write(piece)
        eventually(all_read)
    assert plugin.result(call) == HARD_TEXT


@pytest.mark.parametrize(
    "line",
    [b"not json", b"", b"[1]", b'{"id":"\xff\xfe"', b"[" * 100_000],
    ids=["text", "empty", "array", "bytes", "deep"],
)
def test_a_line_that_is_no_message_does_not_end_the_plugin(plugin, line):
    plugin.write(line + b"\n")
    assert_still_serves(plugin)


@pytest.mark.parametrize("kind", ["nan", "surrogate", "unserialisable", "deep"])
def test_a_result_that_json_cannot_hold_fails_one_call_at_most(plugin, kind):
    bystander = plugin.begin("sleep", ms=20)
    answer = plugin.answer(plugin.begin("bad_result", kind=kind))
    assert "error" in answer or kind != "unserialisable"
    assert plugin.result(bystander) == "slept"
    assert_still_serves(plugin)


def test_long_messages_pass_both_ways_at_once(plugin):
    def echo(value):
        return plugin.prepare("tools/call", {"name": "echo", "arguments": {"value": value}})

    overhead = len(echo("")[1])
    sizes = [64 * KIB + step - frame for step in (-1, 0, 1) for frame in (0, overhead)]
    values = [*("x" * size for size in sizes), "x" * KIB * KIB, "界" * KIB * KIB]
    requests = [echo(value) for value in values]
    plugin.write(b"".join(line for _, line in requests))
    # Compared apart, since pytest would try to show a difference of megabytes.
    intact = [
        plugin.result(call) == value for (call, _), value in zip(requests, values, strict=True)
    ]
    assert all(intact)


def test_a_message_at_the_limit_passes(plugin):
    _, empty = plugin.prepare("tools/call", {"name": "echo", "arguments": {"value": ""}})
    size = MAX_FRAME - (len(empty) - 1)
    assert len(plugin.call("echo", value="x" * size)) == size


def test_a_result_past_the_limit_fails_alone(plugin):
    bystander = plugin.begin("sleep", ms=20)
    assert plugin.failure("big", size=MAX_FRAME)["code"] == -31004
    assert plugin.result(bystander) == "slept"


def test_a_request_past_the_limit_is_not_sent(plugin):
    assert plugin.failure("store_big", size=MAX_FRAME)["message"]
    assert not plugin.store
    assert_still_serves(plugin)


def test_children_do_not_inherit_the_link(plugin, tmp_path):
    listing = tmp_path / "descriptors"
    assert plugin.call("shell", command=f"ls -l /proc/$$/fd > '{listing}'") == 0
    inherited = listing.read_text()
    assert " 0 -> " in inherited
    # By inode, which also finds a copy of a pipe under another number.
    for pipe in (plugin.process.stdin, plugin.process.stdout):
        assert f"pipe:[{os.fstat(pipe.fileno()).st_ino}]" not in inherited
    assert plugin.call("shell", command="echo garbage >&4") != 0
    assert_still_serves(plugin)
