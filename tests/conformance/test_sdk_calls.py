import pytest
from stand_in_host import eventually

RESULT_SHAPES = [
    "text",
    "",
    {"type": "text", "text": "a block"},
    {"content": [{"type": "text", "text": "no"}], "isError": True, "structuredContent": {"a": 1}},
    {"any": {"other": ["object"]}},
    {},
    [1, "two", None],
    0,
    -2.5,
    False,
    None,
]


def test_every_result_shape_passes_as_it_is(plugin):
    for value in RESULT_SHAPES:
        result = plugin.call("echo", value=value)
        assert (result, type(result)) == (value, type(value))


def test_typed_arguments_reach_the_tool(plugin):
    assert plugin.call("add", a=40, b=2) == 42


def test_an_unknown_tool_is_not_found(plugin):
    error = plugin.failure("absent")
    assert error["code"] == -31010
    assert "absent" in error["message"]


def test_a_failure_carries_its_message_and_keeps_the_trace_apart(plugin, sdk):
    error = plugin.failure("fail", message="out of 纸")
    assert error["code"] == -31000
    assert "out of 纸" in error["message"]
    assert "\n" not in error["message"]
    if sdk != "rust":
        assert str(plugin.root) in error["data"]["trace"]


def test_a_panic_fails_one_call(plugin):
    bystander = plugin.begin("sleep", ms=50)
    assert plugin.failure("panic")["code"] == -31000
    assert plugin.result(bystander) == "slept"
    assert plugin.call("add", a=1, b=1) == 2


@pytest.mark.parametrize("sdk", ["python", "rust"])
def test_blocked_sync_tools_hold_up_nothing_else(plugin, tmp_path):
    gate = tmp_path / "gate"
    # In one write, so that an SDK that batches has the quick calls on both sides of the slow ones.
    add = {"name": "add", "arguments": {"a": 1, "b": 2}}
    block = {"name": "block", "arguments": {"path": str(gate)}}
    requests = [plugin.prepare("tools/call", params) for params in [add, *[block] * 8, add]]
    plugin.write(b"".join(line for _, line in requests))
    first, *blocked, last = [request_id for request_id, _ in requests]
    assert plugin.result(first) == plugin.result(last) == 3
    assert plugin.call("sleep", ms=1) == "slept"
    plugin.answer(plugin.send("ping", {}))
    assert not any(map(plugin.answered, blocked))
    gate.touch()
    assert [plugin.result(call) for call in blocked] == ["unblocked"] * 8


def test_a_slow_call_is_overtaken(plugin):
    slow = plugin.begin("sleep", ms=3_600_000)
    assert plugin.call("echo", value="quick") == "quick"
    assert not plugin.answered(slow)


def test_many_calls_at_once_each_get_their_own_answer(plugin):
    expected = {}
    for n in range(300):
        expected[plugin.begin("echo", value=f"call {n}")] = f"call {n}"
        expected[plugin.begin("add", a=n, b=1)] = n + 1
        expected[plugin.begin("sleep", ms=n % 5)] = "slept"
    assert {call: plugin.result(call) for call in expected} == expected


def assert_ticking_stops(plugin):
    def still():
        before = plugin.call("state")["ticks"]
        # The plugin's own clock, so a loaded machine cannot make a live tool look stopped.
        for _ in range(5):
            plugin.call("sleep", ms=10)
        return plugin.call("state")["ticks"] == before

    eventually(still)


def test_cancelling_stops_the_work_of_that_call_alone(plugin):
    ticking, bystander = plugin.begin("tick"), plugin.begin("sleep", ms=200)
    eventually(lambda: plugin.call("state")["ticks"] > 1)
    plugin.notify("$/cancel", {"id": ticking})
    assert_ticking_stops(plugin)
    assert plugin.result(bystander) == "slept"


def test_a_cancel_that_arrives_with_its_call_stops_it(plugin):
    call, line = plugin.prepare("tools/call", {"name": "tick", "arguments": {}})
    plugin.write(line + b'{"jsonrpc":"2.0","method":"$/cancel","params":{"id":%d}}\n' % call)
    assert_ticking_stops(plugin)


def test_progress_comes_in_order_before_the_result(plugin):
    params = {"name": "progress", "arguments": {"steps": 3}, "progress": True}
    call = plugin.send("tools/call", params)
    assert plugin.result(call) == "done"
    earlier = plugin.messages[: plugin.messages.index(plugin.answer(call))]
    assert [m["params"] for m in earlier if m.get("method") == "$/progress"] == [
        {"id": call, "progress": step, "total": 3, "message": f"step {step}"} for step in (1, 2, 3)
    ]


def test_progress_is_not_sent_unasked(plugin):
    assert plugin.call("progress", steps=3) == "done"
    assert plugin.sent("$/progress") == []


def test_logs_keep_their_level(plugin):
    for level in ("debug", "info", "warn", "error"):
        message = f"100%s {level} 日志\nsecond line"
        plugin.call("log", level=level, message=message)
        assert plugin.logged(message)["level"] == level


def test_the_store_round_trips(plugin):
    value = {"list": [1, None, "值"]}
    plugin.call("store_set", key="a/1", value=value)
    plugin.call("store_set", key="b/1", value=False)
    assert plugin.store == {"a/1": value, "b/1": False}
    assert plugin.call("store_get", key="a/1") == {"value": value}
    assert plugin.call("store_get", key="b/1") == {"value": False}
    assert plugin.call("store_keys", prefix="a/") == {"keys": ["a/1"]}
    assert plugin.call("store_delete", key="a/1") == {"deleted": True}
    assert plugin.call("store_delete", key="a/1") == {"deleted": False}
    assert plugin.call("store_get", key="a/1") == {"value": None}


def test_store_requests_name_their_own_call_as_parent(plugin):
    calls = {f"key {n}": plugin.begin("store_set", key=f"key {n}", value=n) for n in range(20)}
    calls["big"] = plugin.begin("store_big", size=1)
    for call in calls.values():
        plugin.result(call)
    assert {params["key"]: params["parent"] for params in plugin.sent("store/set")} == calls


def test_a_refusal_by_the_host_reaches_the_tool(plugin):
    plugin.store_error = {"code": -31004, "message": "the store is full"}
    assert "the store is full" in plugin.failure("store_set", key="k", value=1)["message"]


def test_hooks_are_registered_alike_at_every_start(plugin, spawn):
    guard, observer = plugin.hooks["before_tool_call"], plugin.hooks["after_tool_call"]
    assert (guard["priority"], guard.get("observer", False)) == (10, False)
    assert (observer.get("priority", 0), observer["observer"]) == (0, True)
    assert isinstance(guard["id"], str)
    assert guard["id"] != observer["id"]
    assert spawn().start().hooks == plugin.hooks


def test_a_hook_gives_its_verdict_no_opinion_or_an_error(plugin):
    def ask(tool):
        return plugin.emit("before_tool_call", {"toolName": tool, "params": {}})

    assert plugin.result(ask("forbidden")) == {"block": True, "blockReason": "forbidden"}
    error = plugin.error(ask("broken"))
    assert error["code"] == -31000
    assert "broken hook" in error["message"]
    assert plugin.result(ask("harmless")) is None


def test_an_observer_runs_and_can_use_the_store(plugin):
    call = plugin.emit("after_tool_call", {"toolName": "search", "params": {}})
    plugin.result(call)
    assert plugin.sent("store/set") == [{"key": "observed", "value": "search", "parent": call}]


def test_an_unknown_hook_handler_is_not_found(plugin):
    params = {"handler": "absent", "event": "before_tool_call", "payload": {}, "context": {}}
    assert plugin.error(plugin.send("hooks/call", params))["code"] == -31010
