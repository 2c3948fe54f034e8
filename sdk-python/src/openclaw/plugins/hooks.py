"""Handlers for the host's events."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from openclaw.errors import PluginError
from openclaw.plugins._marks import HOOK_MARK, Function, marker
from openclaw.plugins.events import EventName

if TYPE_CHECKING:
    from openclaw.plugins.base import PluginBase
    from openclaw.plugins.metrics import Metrics

# The result that stops each event: its field and value, and the field for the reason.
_STOPS: dict[str, tuple[str, object, str]] = {
    "before_tool_call": ("block", True, "blockReason"),
    "before_agent_run": ("outcome", "block", "reason"),
    "message_sending": ("cancel", True, "cancelReason"),
    "reply_payload_sending": ("cancel", True, "reason"),
    "before_message_write": ("block", True, "blockReason"),
    "before_install": ("block", True, "blockReason"),
}


class Agent(NamedTuple):
    """The agent that an event concerns."""

    name: str
    logger: logging.Logger
    """Writes to the plugin's log."""


class HookContext:
    """A handler's one argument."""

    def __init__(
        self,
        event: str,
        payload: dict[str, Any] | None,
        context: dict[str, Any] | None,
        plugin: PluginBase,
        *,
        spelling: str | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self.event = spelling or event
        """As the handler spelled it."""
        self.context = context or {}
        self.plugin = plugin
        self.metadata = metadata or {}
        """The plugin's own JSON, kept from event to event of one run, and across restarts."""
        self.timestamp = time.time()
        """When the event arrived, in seconds since the epoch."""
        self._name = event
        self._payload = payload or {}
        self._before_first_use: Callable[[], None] | None = None
        self._verdict: dict[str, Any] = {}
        self._system_prompts: list[str] = []

    @property
    def payload(self) -> dict[str, Any]:
        """The event's fields."""
        notify, self._before_first_use = self._before_first_use, None
        if notify:
            notify()
        return self._payload

    @property
    def agent(self) -> Agent:
        return Agent(self.context.get("agentId") or "default", self.plugin.logger)

    @property
    def metrics(self) -> Metrics:
        return self.plugin.metrics

    @property
    def tool_name(self) -> str:
        return self._payload.get("toolName") or ""

    @property
    def params(self) -> dict[str, Any]:
        """A tool call's arguments. Before the call, changing them rewrites it."""
        params: dict[str, Any] = self.payload.setdefault("params", {})
        return params

    @params.setter
    def params(self, params: dict[str, Any]) -> None:
        self.payload["params"] = params

    @property
    def text(self) -> str:
        """The message or prompt. Setting it rewrites a message that is about to be sent."""
        return self.payload.get("content") or self.payload.get("prompt") or ""

    @text.setter
    def text(self, text: str) -> None:
        self.payload["content"] = text

    def add_system_prompt(self, text: str) -> None:
        """Add to the end of the system prompt that is being built."""
        self._system_prompts.append(text)

    def block(self, reason: str) -> None:
        """Stop the tool call, run, message or install. No other handler can undo that."""
        if self._name not in _STOPS:
            raise PluginError(
                f"The event {self.event} cannot be stopped",
                hint=f"These can: {', '.join(_STOPS)}.",
            )
        field, value, reason_field = _STOPS[self._name]
        self._verdict = {field: value, reason_field: reason}

    cancel = block


def hook(
    event: EventName | str,
    *,
    priority: int = 0,
    observer: bool = False,
    timeout: float | None = None,
) -> Callable[[Function], Function]:
    """Call this function or plugin method with a `HookContext` at each `event`.

    It returns its result, or None for no opinion. A higher `priority` runs first. An `observer`
    only watches: nobody waits for it, and its failure denies nothing. `timeout`, in seconds,
    replaces the event's deadline.
    """
    if not isinstance(event, str):
        raise TypeError('@hook needs an event, as in @hook("before_tool_call")')
    deadline = {} if timeout is None else {"timeoutMs": round(timeout * 1000)}
    return marker(HOOK_MARK, event=event, priority=priority, observer=observer, **deadline)
