"""The plugin class, with its hooks, routes, services and store."""

from openclaw.plugins.base import PluginBase
from openclaw.plugins.commands import command
from openclaw.plugins.events import EventName
from openclaw.plugins.hooks import HookContext, hook
from openclaw.plugins.routes import Request, Response, route
from openclaw.plugins.services import service
from openclaw.plugins.store import Store

__all__ = [
    "EventName",
    "HookContext",
    "PluginBase",
    "Request",
    "Response",
    "Store",
    "command",
    "hook",
    "route",
    "service",
]
