"""Write plugins for the openclaw plugin host."""

from openclaw.errors import ErrorCode, PluginError
from openclaw.plugins import HookContext, PluginBase, hook
from openclaw.tools import ToolBase, ToolContext, ToolParameter, tool

__all__ = [
    "ErrorCode",
    "HookContext",
    "PluginBase",
    "PluginError",
    "ToolBase",
    "ToolContext",
    "ToolParameter",
    "hook",
    "tool",
]
