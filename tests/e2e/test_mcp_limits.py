"""Bad input fails its own request, and one client cannot hold up another."""

import json

import psutil
import pytest
from harness import text_of, until
from mcp_client import MODERN_META, PATHS, RawClient, line

MIB = 1 << 20


def echo_frame(value, id_comes, extra=b""):
    meta = json.dumps(MODERN_META).encode()
    params = b'{"name":"echo","_meta":%b,%b"arguments":{"id":5,"value":%b}}' % (meta, extra, value)
    fields = [b'"id":"bad"', b'"jsonrpc":"2.0","method":"tools/call","params":' + params]
    return b"{%b}\n" % b",".join(fields if id_comes == "first" else reversed(fields))


@pytest.fixture
def client(claw):
    claw.add_conformance("node")
    return RawClient(claw)


def assert_still_served(client):
    assert text_of(client.call("add", a=1, b=2)) == "3"
    assert client.finish() == []


@pytest.mark.parametrize("id_comes", ["first", "last"])
def test_an_unreadable_frame_fails_its_own_request(client, id_comes):
    for value, code, words in [
        (b'"\xff\xfe"', -32700, "UTF-8"),
        (b"{oops", -32700, "not JSON"),
        (b'"%b"' % (b"x" * 65 * MIB), -32600, "64 MiB"),
    ]:
        client.write(echo_frame(value, id_comes))
        error = client.answer("bad")["error"]
        assert error["code"] == code and words in error["message"]
    assert_still_served(client)


def test_a_frame_past_the_limit_is_refused_before_it_ends(client):
    client.write(b'{"id":"bad","params":"' + b"x" * 65 * MIB)
    assert client.answer("bad")["error"]["code"] == -32600
    client.write(b'"}\n')
    assert_still_served(client)


@pytest.mark.parametrize("depth", [129, 100_000])
def test_deep_nesting_fails_its_own_request(client, depth):
    nested = b"[" * depth + b"]" * depth
    client.write(echo_frame(nested, "last"))
    result = client.answer("bad")["result"]
    assert result["isError"] and "128" in text_of(result)
    client.write(echo_frame(nested, "last", extra=b'"unknown":true,'))
    assert "128" in client.answer("bad")["error"]["message"]
    assert_still_served(client)


def test_what_is_no_request_is_refused_or_ignored(client):
    client.write(line(id=99, result={}))
    for frame, id, code in [
        (b"hello\n", None, -32700),
        (b"[%b]\n" % line(id=1, method="ping").strip(), None, -32600),
        (b'{"id":"old","method":"ping"}\n', "old", -32600),
        (line(id=1.5, method="ping"), None, -32600),
        (line(id="x" * 2000, method="ping"), None, -32600),
    ]:
        client.write(frame)
        assert client.answer(id)["error"]["code"] == code, frame
    assert client.ask("no/such/method")["error"]["code"] == -32601
    assert client.ask("tools/call", name="echo", arguments=[])["error"]["code"] == -32602
    assert_still_served(client)


def test_a_reused_id_leaves_the_first_request_alone(client):
    ticking = client.start_call("tick")
    client.write(line(id=ticking, method="tools/list", params={"_meta": MODERN_META}))
    assert "in flight" in client.answer(None)["error"]["message"]
    until(client.ticks)
    client.cancel(ticking)
    assert_still_served(client)


@pytest.mark.parametrize("path", PATHS)
def test_a_result_that_outgrows_a_frame_when_wrapped_becomes_an_error_result(claw, path):
    claw.add_conformance("node")
    client = RawClient(claw, path=path)
    result = client.call("big", size=64 * MIB - 100)
    assert result["isError"] and text_of(result).startswith("the result is larger")
    assert_still_served(client)


def test_cancellation_gets_through_with_the_most_requests_in_flight(client):
    for id in [client.start_call("sleep", ms=600_000) for _ in range(1024)]:
        client.cancel(id)
    assert_still_served(client)


def test_a_client_that_stops_reading_holds_up_no_other_and_is_given_bounded_memory(claw):
    # With no guard, whose deadline would run out in the queue on a slow machine.
    source = """
        const tools = { big: ({ size }) => "x".repeat(size), add: ({ a, b }) => a + b };
        module.exports = (api) => {
          for (const [name, execute] of Object.entries(tools)) {
            api.registerTool({ name, inputSchema: { type: "object" }, execute });
          }
        };
    """
    claw.add("node", {"index.js": source}, entry="index.js")
    claw.entries(node={"limits": {"callsInFlight": 1}})
    stalled, other = RawClient(claw), RawClient(claw)
    stalled.call("add", a=1, b=2)
    params = {"name": "big", "arguments": {"size": 8 * MIB}, "_meta": MODERN_META}
    ids = range(100, 200)
    stalled.write(b"".join(line(id=id, method="tools/call", params=params) for id in ids))
    stalled.process.stdout.peek(1)
    # The plugin takes one call at a time, so this one comes after all of those.
    assert text_of(other.call("add", a=1, b=2)) == "3"
    assert psutil.Process(claw.host_pid()).memory_info().rss < 500 * MIB
    dropped = [stalled.answer(id)["result"]["isError"] for id in ids]
    assert not any(dropped[:30]) and all(dropped[40:])
    assert_still_served(stalled)
