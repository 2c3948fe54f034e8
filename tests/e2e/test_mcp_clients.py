"""The official clients, through `openclaw mcp`."""

import asyncio
import json
import subprocess
from pathlib import Path

import pytest
from harness import BINARY, LANGUAGES, until
from mcp import Client, StdioServerParameters
from mcp.shared.exceptions import MCPError

REVISIONS = {"auto": "2026-07-28", "legacy": "2025-11-25"}


def with_client(claw, mode, story, **options):
    async def run():
        server = StdioServerParameters(command=str(BINARY), args=["mcp"], env=claw.env)
        async with Client(server, mode=mode, **options) as client:
            assert client.protocol_version == REVISIONS[mode]
            await story(client)

    asyncio.run(asyncio.wait_for(run(), 120))


def assert_each_language_is_listed(names):
    assert len([name for name in names if name.split("__")[-1] == "add"]) == len(LANGUAGES)


@pytest.mark.parametrize("mode", REVISIONS)
def test_the_python_client_lists_and_calls_tools_of_every_language(claw, mode):
    for language in LANGUAGES:
        claw.add_conformance(language)

    async def story(client):
        assert_each_language_is_listed([tool.name for tool in (await client.list_tools()).tools])
        for language in LANGUAGES:
            state = await client.call_tool(f"{language}__state")
            assert state.structured_content["id"] == language
            total = await client.call_tool(f"{language}__add", {"a": 2, "b": 3})
            assert total.content[0].text == "5"
            failed = await client.call_tool(f"{language}__fail", {"message": "no luck"})
            assert failed.is_error and "no luck" in failed.content[0].text
        with pytest.raises(MCPError) as unknown:
            await client.call_tool("no_such_tool")
        assert unknown.value.code == -32602

    with_client(claw, mode, story)


@pytest.mark.parametrize("mode", REVISIONS)
def test_the_python_client_gets_progress_and_cancels_a_call(claw, mode):
    claw.add_conformance("python")

    async def story(client):
        reports = asyncio.Queue()
        await client.call_tool(
            "progress", {"steps": 2}, progress_callback=lambda *report: reports.put(report)
        )
        assert [await reports.get(), await reports.get()] == [(1, 2, "step 1"), (2, 2, "step 2")]

        async def is_ticking():
            before = (await client.call_tool("state")).structured_content["ticks"]
            await client.call_tool("sleep", {"ms": 50})
            return (await client.call_tool("state")).structured_content["ticks"] > before

        call = asyncio.create_task(client.call_tool("tick"))
        while not await is_ticking():
            assert not call.done()
        call.cancel()
        while await is_ticking():
            pass

    with_client(claw, mode, story)


def test_the_python_client_hears_of_a_new_tool_on_its_subscription(claw):
    claw.add_conformance("python")

    async def story(client):
        await client.list_tools()
        async with client.listen(tools_list_changed=True) as changes:
            await client.call_tool("register", {"name": "late"})
            await anext(aiter(changes))
        assert "late" in [tool.name for tool in (await client.list_tools()).tools]

    with_client(claw, "auto", story)


def test_the_typescript_client_lists_and_calls_tools_of_every_language(claw):
    for language in LANGUAGES:
        claw.add_conformance(language)
    command = ["node", Path(__file__).with_name("mcp_client.mjs"), BINARY, *LANGUAGES]
    seen = json.loads(subprocess.check_output(command, env=claw.env, timeout=120))
    assert_each_language_is_listed(seen["names"])
    assert seen["sums"] == ["5"] * len(LANGUAGES)
    assert (seen["unknown"], seen["tooLarge"]) == (-32602, -32600)
    assert set(seen["namesAfterChange"]) - set(seen["names"]) == {"late"}
    until(lambda: claw.host_pid() is None)
