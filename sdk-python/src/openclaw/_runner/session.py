"""What each of the host's requests does to the plugin."""

import asyncio
import inspect
import sys
from typing import Any

from openclaw._runner.dispatch import Method
from openclaw._runner.link import Json, Link
from openclaw._runner.loader import load_plugin
from openclaw._runner.registrations import Registrations
from openclaw._runner.wire import describe
from openclaw.errors import ErrorCode, PluginError
from openclaw.plugins import PluginBase

PROTOCOL_VERSION = 1


class Session:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._registrations = Registrations(link)
        self._plugin = PluginBase()
        self._loaded = False
        self.methods: dict[str, Method] = {
            "initialize": self._initialize,
            "configure": self._configure,
            "activate": self._activate,
            "deactivate": self._deactivate,
            "ping": lambda _: {},
            "tools/call": self._registrations.call_tool,
            "hooks/call": self._registrations.call_hook,
            "commands/call": self._registrations.call_command,
            "services/call": self._registrations.call_service,
            "services/changed": self._registrations.note_available,
            "http/request": self._registrations.call_route,
        }

    async def unload(self) -> None:
        if self._loaded:
            await self._run_stage("on_unload")

    def _initialize(self, params: Json) -> Json:
        offered = params["protocolVersions"]
        if PROTOCOL_VERSION not in offered:
            raise PluginError(
                f"This SDK speaks protocol version {PROTOCOL_VERSION}; the host offers {offered}"
            )
        entry = params.get("entry") or {}
        if entry.get("debugPort") is not None:
            _listen_for_debugger(entry["debugPort"])
        self._plugin = load_plugin(params["plugin"], entry, self._link, self._registrations)
        return {"protocolVersion": PROTOCOL_VERSION}

    async def _configure(self, params: Json) -> Json:
        config = self._plugin.config = params.get("config") or {}
        try:
            await self._run_stage("on_load", config)
        except PluginError as error:
            error.code = ErrorCode.INVALID_CONFIG
            raise
        except (NameError, ImportError):
            raise  # No config mends these.
        except (Exception, SystemExit) as error:
            raise PluginError(describe(error), code=ErrorCode.INVALID_CONFIG) from error
        self._loaded = True
        # By the next turn this answer is in the outbox, so no change can overtake it.
        self._link.loop.call_soon(self._registrations.announce_changes)
        return self._registrations.snapshot()

    async def _activate(self, params: Json) -> None:
        self._plugin.registry = params.get("plugins", [])
        self._registrations.note_available(params)
        await self._run_stage("on_activate")
        await self._registrations.background.start(self._plugin)

    async def _deactivate(self, _: Json) -> None:
        await self._registrations.background.stop()
        await self._run_stage("on_deactivate")

    async def _run_stage(self, name: str, *arguments: Any) -> None:
        method = getattr(self._plugin, name)
        if getattr(method, "__func__", None) is getattr(PluginBase, name):
            return  # Not overridden, so not worth a thread.
        if inspect.iscoroutinefunction(method):
            await method(*arguments)
        elif inspect.isawaitable(result := await asyncio.to_thread(method, *arguments)):
            await result


def _listen_for_debugger(port: int) -> None:
    try:
        import debugpy
    except ImportError:
        raise PluginError(
            "Debugging needs debugpy, which this plugin's Python does not have",
            hint=f"Install it: uv pip install --python {sys.executable} debugpy",
        ) from None
    # The default adapter is a second process, which the sandbox may not allow.
    debugpy.listen(("127.0.0.1", port), in_process_debug_adapter=True)
