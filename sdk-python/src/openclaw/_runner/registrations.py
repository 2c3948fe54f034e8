"""The plugin's current tools and hook handlers."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from openclaw._runner.dispatch import deferred
from openclaw._runner.link import Json, Link
from openclaw.errors import ErrorCode, PluginError
from openclaw.plugins.hooks import HookContext
from openclaw.tools._binding import BoundTool

if TYPE_CHECKING:
    from openclaw.plugins import PluginBase


class Registrations:
    """Any thread may change them."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._lock = threading.RLock()
        self._tools: dict[str, BoundTool] = {}
        self._hooks: list[Json] = []
        self._handlers: dict[str, Callable[[Json], Any]] = {}
        self._announcing = False
        self._unannounced = False

    def add_tool(self, tool: BoundTool) -> None:
        with self._lock:
            if tool.name in self._tools:
                raise PluginError(
                    f"Two tools are named {tool.name!r}",
                    hint="Rename one, or unregister the first.",
                )
            self._tools[tool.name] = tool
            self._changed()

    def remove_tool(self, name: str) -> bool:
        with self._lock:
            if self._tools.pop(name, None) is None:
                return False
            self._changed()
            return True

    def add_hook(self, plugin: "PluginBase", function: Callable[..., Any], options: Json) -> None:
        start = deferred(function)

        def handle(params: Json) -> Any:
            return start(
                HookContext(params["event"], params.get("payload"), params.get("context"), plugin)
            )

        with self._lock:
            hook_id = str(len(self._hooks) + 1)
            self._hooks.append({"id": hook_id, **options})
            self._handlers[hook_id] = handle
            self._changed()

    def call_tool(self, params: Json) -> Any:
        tool = self._tools.get(params["name"])
        if tool is None:
            raise PluginError(f"No tool is named {params['name']!r}", code=ErrorCode.NOT_FOUND)
        return tool.start(params.get("arguments") or {})

    def call_hook(self, params: Json) -> Any:
        handle = self._handlers.get(params["handler"])
        if handle is None:
            raise PluginError(f"No hook has the id {params['handler']!r}", code=ErrorCode.NOT_FOUND)
        return handle(params)

    def snapshot(self) -> Json:
        """The whole set, which the caller is to send to the host."""
        with self._lock:
            self._unannounced = False
            tools = [tool.registration for tool in self._tools.values()]
            return {"tools": tools, "hooks": list(self._hooks)}

    def announce_changes(self) -> None:
        """From now on, tell the host of whatever differs from the last snapshot."""
        with self._lock:
            self._announcing = True
            if self._unannounced:
                self._changed()

    def _changed(self) -> None:
        self._unannounced = True
        if self._announcing:
            self._link.notify("registrations/changed", self.snapshot())
