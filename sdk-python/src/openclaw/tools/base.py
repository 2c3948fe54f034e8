"""A tool as a class."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import logging

    from openclaw.plugins.models import Model
    from openclaw.tools.schema import ToolParameter


class ToolBase:
    """Name it as a handler in the manifest, or pass it to `PluginBase.register_tool`."""

    name: str = ""
    description: str = ""
    parameters: Sequence[ToolParameter] | None = None
    """When left out, the schema comes from the type hints of `execute`."""

    execute: Callable[..., Any]
    """The method to define, `async def` or `def`. It gets the arguments by keyword."""

    plugin: Any
    """The plugin, set at registration. Annotate it with your own class to have it checked."""
    logger: logging.Logger

    def get_model(self, name: str | None = None) -> Model:
        """`provider/model`, or by default the agent's."""
        model: Model = self.plugin.get_model(name)
        return model
