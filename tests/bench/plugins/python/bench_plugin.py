"""The benchmarks' plugin in Python."""

import os

from openclaw import PluginBase, hook, tool


@tool
async def echo(text: str) -> str:
    return text


@tool
def echo_sync(text: str) -> str:
    return text


@tool
async def echo_json(value: dict) -> dict:
    return value


class Services(PluginBase):
    async def on_load(self, config):
        if os.environ.get("SERVICES") and os.environ["OPENCLAW_PLUGIN_ID"] == "bench":
            self.remote = self.services.require("mirror")
        elif os.environ.get("SERVICES"):
            self.services.provide("mirror", "1.0.0", {"echo": self.reflect})

    async def reflect(self, value):
        return value

    @tool
    async def remote_echo(self, text: str) -> str:
        return await self.remote.call("echo", text)

    @tool
    async def remote_echo_json(self, value: dict) -> dict:
        return await self.remote.call("echo", value)


def make_guard():
    async def guard(call):
        if call.tool_name == "exec":
            call.block("no")

    return hook("before_tool_call")(guard)


globals().update({f"guard_{n}": make_guard() for n in range(int(os.environ.get("GUARDS", 0)))})
