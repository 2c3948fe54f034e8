"""Handlers for the host's events."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from openclaw.plugins.base import PluginBase

HOOK_MARK = "__openclaw_hooks__"

_Handler = TypeVar("_Handler", bound=Callable[..., Any])


class HookContext:
    """A handler's one argument."""

    def __init__(
        self,
        event: str,
        payload: dict[str, Any] | None,
        context: dict[str, Any] | None,
        plugin: PluginBase,
    ) -> None:
        self.event = event
        self.payload = payload or {}
        self.context = context or {}
        self.plugin = plugin
        self.timestamp = time.time()
        """When the event arrived, in seconds since the epoch."""


def hook(
    event: str, *, priority: int = 0, observer: bool = False
) -> Callable[[_Handler], _Handler]:
    """Call this function or plugin method with a `HookContext` at each `event`.

    It returns its result, or None for no opinion. A higher `priority` runs first. An `observer`
    only watches: nobody waits for it, and its failure denies nothing.
    """
    if not isinstance(event, str):
        raise TypeError('@hook needs an event, as in @hook("before_tool_call")')

    def mark(handler: _Handler) -> _Handler:
        options = {"event": event, "priority": priority, "observer": observer}
        setattr(handler, HOOK_MARK, (options, *getattr(handler, HOOK_MARK, ())))
        return handler

    return mark
