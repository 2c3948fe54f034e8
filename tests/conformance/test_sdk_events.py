"""Hook results, run state, routes, background services and metrics."""

import base64

import pytest


def test_hook_ids_count_the_handlers_of_each_spelling(plugin):
    assert [hook["id"] for hook in plugin.registrations["hooks"]] == [
        "before_tool_call#1",
        "after_tool_call#1",
        "agent.before_execute#1",
        "agent.before_execute#2",
        "message_sending#1",
    ]


def test_a_rewrite_holds_only_the_params_that_changed(plugin):
    params = {"token": "t", "limit": 9, "id": 2**63 + 1}
    call = plugin.emit("before_tool_call", {"toolName": "secret", "params": params})
    assert plugin.result(call) == {"params": {"token": None, "limit": 1}}


def test_a_run_keeps_its_state_through_the_host(plugin):
    def build_prompt(**fields):
        event = ("before_prompt_build", {}, {"agentId": "ada"}, "agent.before_execute")
        return plugin.result(plugin.emit(*event, **fields))

    assert build_prompt(state={"count": 4}) == {
        "appendSystemContext": "run 5 of ada",
        "$state": {"count": 5},
    }
    assert build_prompt()["$state"] == {"count": 1}


def test_state_that_did_not_change_is_not_sent(plugin):
    call = plugin.emit("message_sending", {"content": "forbidden"}, state={"count": 4})
    assert plugin.result(call) == {"cancel": True, "cancelReason": "forbidden"}


@pytest.mark.parametrize("event", ["before_tool_call", "message_sending"])
def test_a_handler_takes_an_empty_payload(plugin, event):
    assert plugin.result(plugin.emit(event, {})) is None


def test_routes_are_behind_the_token_unless_they_say_otherwise(plugin):
    assert {path: (route["match"], route["auth"]) for path, route in plugin.routes.items()} == {
        "/echo": ("prefix", "plugin"),
        "/broken": ("exact", "gateway"),
    }


def test_a_route_gets_the_request_and_gives_any_bytes(plugin):
    body = bytes(range(256))
    response = plugin.result(plugin.http("/echo", "PUT", "/a?b=%20", [("x-name", "ann")], body))
    assert (response["status"], base64.b64decode(response["body"])) == (201, body)
    assert dict(response["headers"])["x-seen"] == "PUT /echo/a?b=%20 ann"


def test_a_failed_or_unknown_route_is_an_error(plugin):
    error = plugin.error(plugin.http("/broken"))
    assert error["code"] == -31000
    assert "broken route" in error["message"]
    plugin.routes["/broken"]["id"] = "absent"
    assert plugin.error(plugin.http("/broken"))["code"] == -31010


def test_services_start_in_order_and_stop_in_reverse(plugin):
    assert plugin.registrations["background"] == ["first", "second"]
    plugin.logged("start second")
    plugin.result(plugin.send("deactivate", {}))
    lines = [log["message"] for log in plugin.sent("log")]
    assert lines == ["start first", "start second", "stop second", "stop first"]


def test_a_metric_reaches_the_host(plugin):
    plugin.call("metric", name="queue.depth", value=2.5)
    assert plugin.sent("metrics/record") == [{"name": "queue.depth", "value": 2.5}]
