"""The class that a plugin extends."""

from __future__ import annotations

import logging
from collections.abc import Generator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from openclaw.plugins.metrics import Metrics
from openclaw.plugins.others import Services
from openclaw.plugins.store import Store
from openclaw.tools._binding import ToolSource, bind_tool

if TYPE_CHECKING:
    from pathlib import Path

    from openclaw._runner.link import Json, Link
    from openclaw._runner.registrations import Registrations
    from openclaw.plugins.models import Model


class _Nothing:
    """Lets `super().on_load(config)` be called from `def` and awaited from `async def`."""

    def __await__(self) -> Generator[None, None, None]:
        yield from ()


class PluginBase:
    """A plugin. Its `on_*` methods may be `async def`, or `def` to run in a thread."""

    id: str
    """The manifest's name."""
    config: dict[str, Any]
    """Checked against the manifest's schema, with defaults filled in. Set before `on_load`."""
    registry: list[dict[str, Any]]
    """Every plugin's `id`, `version`, `tools` and `hooks`. Set before `on_activate`."""
    logger: logging.Logger
    store: Store
    metrics: Metrics
    services: Services
    """Services between plugins. `@service` is something else: work in the background."""

    _link: Link
    __data_dir: str
    __registrations: Registrations

    @classmethod
    def _create(cls, info: Json, link: Link, registrations: Registrations) -> PluginBase:
        # Filled in before __init__, which may then use them and need not call super().
        plugin = cls.__new__(cls)
        plugin.id = info["id"]
        plugin.config = {}
        plugin.registry = []
        plugin.logger = logging.getLogger(f"plugin.{plugin.id}")
        plugin.logger.setLevel(logging.DEBUG)
        plugin.store = Store(link)
        plugin.metrics = Metrics(link)
        plugin.services = Services(plugin, registrations)
        plugin._link = link
        plugin.__data_dir = info["dataDir"]
        plugin.__registrations = registrations
        cls.__init__(plugin)
        return plugin

    @cached_property
    def data_dir(self) -> Path:
        """The folder that the plugin may write. It outlasts restarts and updates."""
        from pathlib import Path  # Slow to import, and many plugins never ask.

        return Path(self.__data_dir)

    def on_load(self, config: dict[str, Any]) -> Any:
        """Read the config and register tools. Raise to refuse the config."""
        return _Nothing()

    def on_activate(self) -> Any:
        """Start background work."""
        return _Nothing()

    def on_deactivate(self) -> Any:
        """Stop background work and save state. Calls have drained, and the store still works."""
        return _Nothing()

    def on_unload(self) -> Any:
        """Release what `on_load` took. The host is no longer reachable."""
        return _Nothing()

    def get_model(self, name: str | None = None) -> Model:
        """`provider/model`, or by default the agent's."""
        from openclaw.plugins.models import Model  # Many plugins never ask.

        return Model(self._link, name)

    async def ask_agent(
        self, text: str, *, conversation: str, sender: str | None = None, is_group: bool = False
    ) -> str | None:
        """Hand the agent a message that came in on this channel. Returns the reply, if any."""
        message = {
            "text": text,
            "conversation": conversation,
            "sender": sender,
            "isGroup": is_group,
        }
        reply: str | None = (await self._link.request("channels/receive", message))["text"]
        return reply

    def register_tool(
        self, tool: ToolSource, *, name: str | None = None, description: str | None = None
    ) -> None:
        """Offer a function, a `ToolBase` subclass or an instance of one, at any time."""
        self.__registrations.add_tool(bind_tool(self, tool, name, description))

    def unregister_tool(self, name: str) -> bool:
        """Withdraw a tool, and say whether it was there. Its calls in flight finish."""
        return self.__registrations.remove_tool(name)

    async def call_tool(self, name: str, arguments: Json | None = None) -> Json:
        """Another plugin's tool, through its hooks, as MCP's result. It needs `tools` granted."""
        result: Json = await self._link.request("tools/call", _tool_call(name, arguments))
        return result

    def call_tool_sync(self, name: str, arguments: Json | None = None) -> Json:
        """`call_tool`, for plain functions and threads."""
        result: Json = self._link.request_blocking("tools/call", _tool_call(name, arguments))
        return result


def _tool_call(name: str, arguments: Json | None) -> Json:
    return {"name": name, "arguments": arguments or {}}
