"""The protocol in both eras, and what clients share."""

import json
import os
import signal

import pytest
from harness import LANGUAGES, is_gone, text_of, until
from mcp_client import ERAS, INITIALIZE, MODERN_META, PATHS, RawClient, line

each_era = pytest.mark.parametrize("era", ERAS)
each_path = pytest.mark.parametrize("path", PATHS)

IMAGE = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
CALLS = [
    ("echo", {"value": 'text with "quotes", \n and 爪'}),
    ("echo", {"value": None}),
    ("echo", {"value": {"list": [1, 2.5, None]}}),
    ("echo", {"value": IMAGE}),
    ("echo", {"value": {"content": [IMAGE], "isError": True}}),
    ("add", {"a": 1, "b": 2}),
    ("add", {"a": "one"}),
    ("fail", {"message": "no luck"}),
    ("no_such_tool", {}),
]


@each_era
def test_the_short_cut_and_rmcp_give_the_same_answers(claw, era):
    claw.add_conformance("node")
    transcripts = []
    for client in [RawClient(claw, era, path) for path in PATHS]:
        answers = [client.answer(client.start_call(tool, **given)) for tool, given in CALLS]
        answers.append(client.answer(client.start_call("progress", {"progressToken": 7}, steps=3)))
        transcripts.append((answers, client.unclaimed))
    assert transcripts[0] == transcripts[1]
    answers, reports = transcripts[0]
    assert [report["params"] for report in reports] == [
        {"progressToken": 7, "progress": step, "total": 3, "message": f"step {step}"}
        for step in (1, 2, 3)
    ]
    assert answers[0]["result"].get("resultType") == {"modern": "complete", "legacy": None}[era]
    assert answers[6]["result"]["isError"] and "`a`" in text_of(answers[6]["result"])
    assert answers[8]["error"]["code"] == -32602


def test_a_modern_client_discovers_the_server_and_needs_its_metadata(claw):
    claw.add_conformance("node")
    client = RawClient(claw)
    found = client.ask("server/discover")["result"]
    assert {"2024-11-05", "2026-07-28"} <= set(found["supportedVersions"])
    assert found["capabilities"] == {
        kind: {"listChanged": True} for kind in ["tools", "resources", "prompts"]
    }
    listed = client.ask("tools/list")["result"]
    assert (listed["resultType"], listed["ttlMs"], listed["cacheScope"]) == (
        "complete",
        0,
        "private",
    )
    assert listed["_meta"]["io.modelcontextprotocol/serverInfo"]["name"] == "openclaw"
    future = client.start_call("state", {"io.modelcontextprotocol/protocolVersion": "2099-01-01"})
    assert client.answer(future)["error"]["code"] == -32022
    client.meta = {}
    assert client.answer(client.start_call("state"))["error"]["code"] == -32602


def test_annotations_of_the_wrong_type_cost_no_tool_its_place_in_the_list(claw):
    source = """
        module.exports = { id: "odd", register(api) {
          api.registerTool({ name: "odd", inputSchema: { type: "object" },
            annotations: { readOnlyHint: "yes" }, execute: () => "ok" });
        } };
    """
    claw.add("odd", {"index.cjs": source}, entry="index.cjs")
    [tool] = RawClient(claw).ask("tools/list")["result"]["tools"]
    assert tool["name"] == "odd" and tool["annotations"] == {}


@each_era
@each_path
def test_cancelling_stops_the_tool_and_nothing_is_sent_for_it(claw, era, path):
    claw.add_conformance("node")
    client = RawClient(claw, era, path)
    ticking = client.start_call("tick")
    until(client.ticks)
    client.cancel(ticking)
    until(client.ticks_have_stopped)
    assert client.finish() == []


@each_era
def test_a_client_is_told_only_of_changes_to_its_own_list(claw, era):
    claw.add_conformance("node")
    claw.configure({"tools": {"deny": ["hidden"]}})
    client = RawClient(claw, era)
    client.ask("tools/list")
    if era == "modern":
        listening = client.send("subscriptions/listen", notifications={"toolsListChanged": True})
        client.notification("subscriptions/acknowledged")
    client.call("register", name="hidden")
    client.call("sleep", ms=200)
    assert client.unclaimed == []
    client.call("register", name="late")
    change = client.notification("tools/list_changed")
    assert "late" in [tool["name"] for tool in client.ask("tools/list")["result"]["tools"]]
    if era == "modern":
        assert change["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"] == listening
    assert [end["id"] for end in client.finish()] == ([listening] if era == "modern" else [])


def test_requests_piped_in_are_answered_after_the_input_ends(claw):
    claw.add_conformance("node")
    frames = [
        line(id=0, method="initialize", params=INITIALIZE),
        line(method="notifications/initialized"),
        line(id=1, method="tools/call", params={"name": "sleep", "arguments": {"ms": 200}}),
    ]
    add = {"name": "add", "_meta": MODERN_META}
    for id in range(2, 3000):
        frames.append(
            line(id=id, method="tools/call", params={**add, "arguments": {"a": id, "b": 1}})
        )
    saved_on_windows = "\ufeff" + b"\n".join(frames).decode().replace("\n", "\r\n").rstrip()
    messages = map(json.loads, claw.run("mcp", input=saved_on_windows).stdout.splitlines())
    results = {message["id"]: message["result"] for message in messages if "id" in message}
    assert results[0]["serverInfo"]["name"] == "openclaw"
    assert text_of(results[1]) == "slept"
    assert all(text_of(results[id]) == str(id + 1) for id in range(2, 3000))


@each_path
@pytest.mark.parametrize("way", ["killed", "output closed"])
def test_a_client_that_goes_away_has_its_calls_cancelled(claw, path, way):
    claw.add_conformance("node")
    leaver, watcher = RawClient(claw, path=path), RawClient(claw)
    leaver.start_call("tick")
    until(watcher.ticks)
    if way == "killed":
        leaver.process.kill()
    else:
        leaver.process.stdout.close()
        leaver.start_call("state")
    leaver.process.wait(60)
    until(watcher.ticks_have_stopped)


def test_ten_clients_started_at_once_share_one_host_that_leaves_with_the_last(claw):
    claw.add_conformance("node")
    clients = [RawClient(claw) for _ in range(10)]
    for number, client in enumerate(clients):
        client.call("register", name=f"from_{number}")
    host, plugin = claw.host_pid(), claw.plugin("node")["pid"]
    *others, last = clients
    for client in others:
        client.finish()
    assert [text_of(last.call(f"from_{number}")) for number in range(10)] == ["late"] * 10
    assert claw.host_pid() == host
    last.finish()
    until(lambda: is_gone(host) and is_gone(plugin))


@pytest.mark.parametrize("language", LANGUAGES)
def test_killing_a_plugin_under_load_fails_only_its_own_calls_in_flight(claw, language):
    claw.add_conformance(language, "victim")
    claw.add_conformance("node", "bystander")
    client = RawClient(claw)
    doomed = [client.start_call("victim__tick") for _ in range(32)]
    client.call("victim__state")
    pid = claw.plugin("victim")["pid"]
    spared = [client.start_call("bystander__sleep", ms=300) for _ in range(32)]
    os.kill(pid, signal.SIGKILL)
    for id in doomed:
        result = client.answer(id)["result"]
        assert result["isError"] and "victim" in text_of(result) and "SIGKILL" in text_of(result)
    assert text_of(client.call("victim__add", a=1, b=2)) == "3"
    assert {text_of(client.answer(id)["result"]) for id in spared} == {"slept"}
