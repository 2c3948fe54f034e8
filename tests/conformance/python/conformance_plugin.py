"""The plugin that ../README.md specifies."""

import asyncio
import os
import sys
import threading
import time
from typing import Any

from openclaw import (
    HookContext,
    PluginBase,
    PluginError,
    Request,
    Response,
    ToolContext,
    hook,
    provides,
    route,
    service,
    tool,
)


class Conformance(PluginBase):
    def __init__(self):
        self.stages = []
        self.ticks = 0

    async def on_load(self, config):
        if "refuse" in config:
            raise ValueError(config["refuse"])
        self.stages.append("configure")

    async def on_activate(self):
        self.stages.append("activate")

    async def on_deactivate(self):
        await self.store.set("deactivated", True)

    @provides("probe", "1.2.0")
    def who(self, context: ToolContext):
        context.progress(1, 2, "half")
        return {
            "provider": self.id,
            "consumer": context.consumer,
            "workspace": context.workspace_dir,
        }

    @provides("probe", "1.2.0")
    async def refuse(self, code):
        raise PluginError("refused", reason=code)

    @tool
    async def provide(self, name: str):
        methods = {key: getattr(self, key) for key in ("add", "who", "refuse", "tick")}
        self.services.provide(name, "1.2.0", methods)

    @tool
    async def withdraw(self, name: str):
        return self.services.withdraw(name)

    @tool
    async def require(self, name: str):
        provider = self.services.require(name, "^1", optional=True).provider
        return {"provider": provider and provider["plugin"]}

    @tool
    def use_service(self, service: str, method: str, args: list[Any]):
        remote, heard = self.services.require(service, optional=True), []
        try:
            result = remote.call_sync(
                method, *args, on_progress=lambda *told: heard.append(told[2])
            )
        except PluginError as error:
            return {"error": str(error), "code": error.reason}
        return {"result": result, "progress": heard}

    @tool
    async def use_tool(self, name: str, arguments: dict[str, Any]):
        return {"result": await self.call_tool(name, arguments)}

    @tool
    async def echo(self, value: Any):
        return value

    @provides("probe", "1.2.0")
    @tool
    def add(self, a: int, b: int):
        """Add two integers."""
        return a + b

    @tool
    async def state(self):
        return {
            "id": self.id,
            "dataDir": self.data_dir,
            "config": self.config,
            "stages": self.stages,
            "registry": self.registry,
            "ticks": self.ticks,
        }

    @tool
    async def fail(self, message: str):
        raise RuntimeError(message)

    @tool
    async def panic(self):
        sys.exit(3)

    @tool
    async def sleep(self, ms: int):
        await asyncio.sleep(ms / 1000)
        return "slept"

    @tool
    def block(self, path: str):
        while not os.path.exists(path):
            time.sleep(0.005)
        return "unblocked"

    @provides("probe", "1.2.0")
    @tool
    async def tick(self):
        while True:
            self.ticks += 1
            await asyncio.sleep(0.005)

    @tool
    async def progress(self, steps: int, context: ToolContext):
        for step in range(1, steps + 1):
            context.progress(step, steps, f"step {step}")
        return "done"

    @tool
    async def log(self, level: str, message: str):
        getattr(self.logger, "warning" if level == "warn" else level)(message)

    @tool(name="print")
    def print_text(self, text: str):
        print(text)
        print(text, file=sys.stderr)
        return "printed"

    @tool
    async def store_set(self, key: str, value: Any):
        await self.store.set(key, value)

    @tool
    async def store_get(self, key: str):
        return {"value": await self.store.get(key)}

    @tool
    async def store_delete(self, key: str):
        return {"deleted": await self.store.delete(key)}

    @tool
    async def store_keys(self, prefix: str):
        return {"keys": await self.store.keys(prefix)}

    @tool
    def store_big(self, size: int):
        self.store.sync.set("big", "x" * size)

    @tool
    def register(self, name: str):
        self.register_tool(lambda: "late", name=name)

    @tool
    def unregister(self, name: str):
        self.unregister_tool(name)

    @tool
    def big(self, size: int):
        return "x" * size

    @tool
    def bad_result(self, kind: str):
        deep = []
        for _ in range(199):
            deep = [deep]
        return {
            "nan": {"n": float("nan")},
            "surrogate": "a\ud800b",
            "unserialisable": object(),
            "deep": deep,
        }[kind]

    @tool
    def shell(self, command: str):
        return os.waitstatus_to_exitcode(os.system(command))

    @tool
    def linger(self):
        threading.Thread(target=time.sleep, args=(3600,), daemon=False).start()
        return "lingering"

    @tool
    def metric(self, name: str, value: float):
        self.metrics.record(name, value)

    @hook("before_tool_call", priority=10)
    async def guard(self, event: HookContext):
        if event.tool_name == "broken":
            raise RuntimeError("broken hook")
        if event.tool_name == "secret":
            del event.params["token"]
            event.params["limit"] = 1
        if event.tool_name == "forbidden":
            return {"block": True, "block_reason": "forbidden"}
        return None

    @hook("after_tool_call", observer=True)
    def observe(self, event: HookContext):
        self.store.sync.set("observed", event.payload["toolName"])

    @hook("agent.before_execute")
    @hook("agent.before_execute")
    def count(self, event: HookContext):
        count = event.metadata["count"] = event.metadata.get("count", 0) + 1
        event.add_system_prompt(f"run {count} of {event.agent.name}")

    @hook("message_sending")
    async def moderate(self, event: HookContext):
        if event.text == "forbidden":
            event.cancel(event.text)

    @route("/echo", prefix=True, auth="plugin")
    def echo_request(self, request: Request):
        seen = f"{request.method} {request.url} {request.headers['x-name']}"
        return Response(request.body, 201, {"x-seen": seen})

    @route("/broken")
    async def broken_route(self, _: Request):
        raise RuntimeError("broken route")

    @service
    async def first(self):
        await self.idle("first")

    @service
    async def second(self):
        await self.idle("second")

    async def idle(self, name):
        self.logger.info(f"start {name}")
        try:
            await asyncio.Event().wait()
        finally:
            self.logger.info(f"stop {name}")
