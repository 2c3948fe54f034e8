"""Tools, as decorated functions or as classes."""

from openclaw.tools.base import ToolBase
from openclaw.tools.context import ToolContext
from openclaw.tools.decorator import tool
from openclaw.tools.schema import ToolParameter

__all__ = ["ToolBase", "ToolContext", "ToolParameter", "tool"]
