"""The plugin that ../README.md specifies."""

import asyncio
import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from edition import EDITION

from openclaw import PluginBase, ToolContext, tool

STAGE, _, FAULT = Path("fault").read_text().partition(" ")


def misbehave(how):
    if how in ("exit", "segfault"):
        print("last words", file=sys.stderr, flush=True)
        return os._exit(7) if how == "exit" else ctypes.string_at(0)
    if how == "throw":
        asyncio.get_running_loop().call_soon(misbehave, "raise")
        return "done"
    if how == "spin":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        while True:
            pass
    if how == "open":
        files = []
        with contextlib.suppress(OSError):
            while True:
                files.append(os.dup(0))
        return len([os.close(file) for file in files])
    if how in ("grow", "hang"):
        _held = [b"x" * (1 << 20) for _ in range(2048 if how == "grow" else 0)]
        time.sleep(3600)
    raise RuntimeError("on purpose")


def reach(stage):
    if stage == STAGE:
        misbehave(FAULT)


reach("load")


class Faulty(PluginBase):
    async def on_load(self, config):
        if "refuse" in config:
            raise ValueError("`refuse` is set")
        reach("configure")
        self.saved = await self.store.get("saved")

    async def on_activate(self):
        reach("activate")

    async def on_deactivate(self):
        reach("deactivate")
        await self.store.set("saved", os.getpid())

    @tool
    async def echo(self, value: Any):
        return value

    @tool
    async def state(self):
        return {"pid": os.getpid(), "config": self.config, "edition": EDITION, "saved": self.saved}

    @tool
    async def sleep(self, ms: int, context: ToolContext, steps: int = 1):
        print("sleeping", flush=True)
        try:
            for step in range(steps):
                await asyncio.sleep(ms / 1000)
                context.progress(step)
        finally:
            print("woke", flush=True)
        return "done"

    @tool
    async def block(self, ms: int):
        time.sleep(ms / 1000)
        return "done"

    @tool(name="misbehave")
    async def misbehave_now(self, how: str):
        return misbehave(how)

    @tool
    async def write(self, fd: int, parts: list[Any]):
        with open(fd, "wb", closefd=False) as output:
            for text, count in parts:
                output.writelines(text.replace("#", str(n)).encode("latin1") for n in range(count))
        return "done"

    @tool
    async def shell(self, command: str):
        subprocess.Popen(command, shell=True, stdout=4)
        return "done"

    @tool
    async def set(self, key: str, value: str, times: int = 1):
        await self.store.set(key, value * times)
        return "done"

    @tool
    async def get(self, key: str):
        return await self.store.get(key)
