"""Write plugins for the openclaw plugin host."""

from openclaw.errors import ErrorCode, PluginError
from openclaw.plugins import (
    EventName,
    HookContext,
    PluginBase,
    Request,
    Response,
    command,
    hook,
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
    "Request",
    "Response",
    "ToolBase",
    "ToolContext",
    "ToolParameter",
    "command",
    "hook",
    "route",
    "service",
    "tool",
]
