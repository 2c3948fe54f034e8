"""The plugin class, its hooks and its store."""

from openclaw.plugins.base import PluginBase
from openclaw.plugins.hooks import HookContext, hook
from openclaw.plugins.store import Store

__all__ = ["HookContext", "PluginBase", "Store", "hook"]
