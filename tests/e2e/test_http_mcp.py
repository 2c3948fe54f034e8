"""MCP over Streamable HTTP."""

import asyncio
import json
import subprocess
from pathlib import Path

import httpx2
import pytest
from harness import text_of, until
from http_client import MCP_HEADERS, fetch, finish, modern_call, request, start, ticks
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


@pytest.fixture
def served(claw):
    claw.add_conformance("rust")
    claw.configure({"agents": {"careful": {"tools": {"deny": ["add"]}}}})
    claw.serve()
    return claw


def has_stopped_ticking(claw):
    before = ticks(claw)
    fetch(claw, "/tools/invoke", {"tool": "sleep", "args": {"ms": 100}})
    return ticks(claw) == before


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_python_client_lists_calls_and_sees_progress(served, mode, revision):
    steps = []

    async def on_progress(done, total, message):
        steps.append(done)

    async def story():
        http = httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {served.token}"}, trust_env=False
        )
        transport = streamable_http_client(served.url + "/mcp", http_client=http)
        async with http, Client(transport, mode=mode) as client:
            assert client.protocol_version == revision
            assert "add" in [tool.name for tool in (await client.list_tools()).tools]
            assert (await client.call_tool("add", {"a": 2, "b": 3})).content[0].text == "5"
            await client.call_tool("progress", {"steps": 3}, progress_callback=on_progress)

    asyncio.run(story())
    assert steps == [1, 2, 3]


def test_the_typescript_client_calls_and_hears_of_changes(served):
    command = [
        "node",
        Path(__file__).with_name("http_client.mjs"),
        served.url + "/mcp",
        served.token,
    ]
    seen = json.loads(
        subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=120).stdout
    )
    assert seen == {"sum": "5", "steps": [1, 2], "listsLate": True}


def test_the_short_cut_answers_as_rmcp_does(served):
    for tool, arguments in [("add", {"a": 1, "b": 2}), ("add", {}), ("missing", {})]:
        legacy = request("tools/call", name=tool, arguments=arguments), MCP_HEADERS
        for body, headers in [modern_call(tool, **arguments), legacy]:
            short = fetch(served, "/mcp", body, headers=headers)
            unusual = headers | {"Content-Type": "application/json; charset=utf-8"}
            long = fetch(served, "/mcp", body, headers=unusual)
            assert (short.status, short.json) == (long.status, long.json)


def test_headers_that_contradict_the_call_are_refused(served):
    body, headers = modern_call("add", a=1, b=2)
    for name, value in [
        ("Mcp-Name", "echo"),
        ("Mcp-Method", "ping"),
        ("MCP-Protocol-Version", "2025-11-25"),
    ]:
        for wrong in [
            headers | {name: value},
            {key: headers[key] for key in headers if key != name},
        ]:
            answer = fetch(served, "/mcp", body, headers=wrong)
            assert (answer.status, answer.json["error"]["code"]) == (400, -32020)


def test_a_large_call_passes_rmcps_own_limit(served):
    body = request(
        "tools/call", name="echo", arguments={"value": "x" * (5 << 20)}, _meta={"progressToken": 1}
    )
    assert len(text_of(fetch(served, "/mcp", body, headers=MCP_HEADERS).json["result"])) == 5 << 20


def test_an_agents_policy_applies(served):
    body, headers = modern_call("add", a=1, b=2)
    assert "denied" in text_of(
        fetch(served, "/mcp?agent=careful", body, headers=headers).json["result"]
    )
    assert fetch(served, "/mcp?agent=misspelt", body, headers=headers).status == 403


def test_hanging_up_cancels_a_call(served):
    body, headers = modern_call("tick")
    call = start(served, "/mcp", body, headers=headers)
    until(lambda: ticks(served))
    call.close()
    until(lambda: has_stopped_ticking(served))


@pytest.mark.parametrize("meta", [{}, {"progressToken": 1}])
def test_a_legacy_client_cancels_its_own_call_in_a_session_from_another_replica(served, meta):
    def cancel(session):
        notice = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
        assert (
            fetch(served, "/mcp", notice, headers=MCP_HEADERS | {"Mcp-Session-Id": session}).status
            == 202
        )

    body = request("tools/call", name="tick", _meta=meta)
    call = start(served, "/mcp", body, headers=MCP_HEADERS | {"Mcp-Session-Id": "mine"})
    until(lambda: ticks(served))
    cancel("theirs")
    until(lambda: not has_stopped_ticking(served))
    cancel("mine")
    assert finish(call).body == b""
    until(lambda: has_stopped_ticking(served))
