"""The benchmarks' plugin in Python."""

import os

from openclaw import hook, tool


@tool
async def echo(text: str) -> str:
    return text


@tool
def echo_sync(text: str) -> str:
    return text


@tool
async def echo_json(value: dict) -> dict:
    return value


def make_guard():
    async def guard(call):
        if call.tool_name == "exec":
            call.block("no")

    return hook("before_tool_call")(guard)


globals().update({f"guard_{n}": make_guard() for n in range(int(os.environ.get("GUARDS", 0)))})
