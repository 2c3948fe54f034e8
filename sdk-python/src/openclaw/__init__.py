"""Write plugins for the openclaw plugin host."""

from openclaw.errors import ErrorCode, PluginError
from openclaw.plugins import (
    EventName,
    HookContext,
    PluginBase,
    Remote,
    Request,
    Response,
    command,
    hook,
    provides,
    route,
    service,
)
from openclaw.tools import ToolBase, ToolContext, ToolParameter, tool

__all__ = [
    "ErrorCode",
    "EventName",
    "HookContext",
    "PluginBase",
    "PluginError",
    "Remote",
    "Request",
    "Response",
    "ToolBase",
    "ToolContext",
    "ToolParameter",
    "command",
    "hook",
    "provides",
    "route",
    "service",
    "tool",
]
