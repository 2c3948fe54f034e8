"""The plugin class, with its hooks, routes, services and store."""

from openclaw.plugins.base import PluginBase
from openclaw.plugins.commands import command
from openclaw.plugins.events import EventName
from openclaw.plugins.hooks import HookContext, hook
from openclaw.plugins.others import Provider, Remote, provides
from openclaw.plugins.routes import Request, Response, route
from openclaw.plugins.services import service
from openclaw.plugins.store import Store

__all__ = [
    "EventName",
    "HookContext",
    "PluginBase",
    "Provider",
    "Remote",
    "Request",
    "Response",
    "Store",
    "command",
    "hook",
    "provides",
    "route",
    "service",
]
