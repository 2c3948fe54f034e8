"""What a tool knows about the call that it serves."""

from __future__ import annotations

from typing import TYPE_CHECKING

from openclaw._runner.wire import sendable

if TYPE_CHECKING:
    from openclaw._runner.link import Call, Json, Link
    from openclaw.plugins import PluginBase


class ToolContext:
    """Given to a tool's parameter of this type, which is left out of the schema."""

    def __init__(self, plugin: PluginBase, link: Link, call: Call) -> None:
        self.plugin = plugin
        self._link = link
        self._call = call

    @property
    def cancelled(self) -> bool:
        """Whether the caller gave up. Threads cannot be interrupted, so long `def` tools ask."""
        return self._call.cancelled

    @property
    def workspace_dir(self) -> str | None:
        """The workspace that the caller named, if any."""
        context: dict[str, str] = self._call.params.get("context") or {}
        return context.get("workspaceDir")

    @property
    def consumer(self) -> str | None:
        """In a service's method, the id of the plugin that calls."""
        return self._call.params.get("consumer")

    def progress(
        self, progress: float, total: float | None = None, message: str | None = None
    ) -> None:
        """Tell a caller that shows progress how far the work is, and restart the deadline."""
        call = self._call
        if not call.wants_progress or call.ended or call.cancelled:
            return
        params: Json = {"id": call.id, "progress": progress}
        if total is not None:
            params["total"] = total
        if message is not None:
            params["message"] = sendable(message)
        self._link.notify("$/progress", params)
