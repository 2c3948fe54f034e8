"""The plugin's current tools, hook handlers, routes and services."""

import threading
from typing import Any

from openclaw._runner.background import Background
from openclaw._runner.dispatch import Method
from openclaw._runner.link import Json, Link
from openclaw.errors import ErrorCode, PluginError
from openclaw.tools._binding import BoundTool


class Registrations:
    """Any thread may change them."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._lock = threading.RLock()
        self._tools: dict[str, BoundTool] = {}
        self._hooks: dict[str, tuple[Json, Method]] = {}
        self._routes: dict[str, tuple[Json, Method]] = {}
        self._commands: dict[str, tuple[Json, Method]] = {}
        self._services: dict[str, tuple[str, dict[str, Method]]] = {}
        self._requires: dict[str, Json] = {}
        self.available: dict[str, Json] = {}
        self.background = Background()
        self._announcing = False
        self._unannounced = False

    def add_tool(self, tool: BoundTool) -> None:
        with self._lock:
            if tool.name in self._tools:
                raise PluginError(
                    f"Two tools are named {tool.name!r}",
                    hint="Rename one, or unregister the first.",
                )
            self._tools[tool.name] = tool
            self._changed()

    def remove_tool(self, name: str) -> bool:
        with self._lock:
            if self._tools.pop(name, None) is None:
                return False
            self._changed()
            return True

    def add_hook(self, options: Json, handle: Method) -> None:
        event = options["event"]
        with self._lock:
            count = 1 + sum(other["event"] == event for other, _ in self._hooks.values())
            hook_id = f"{event}#{count}"
            self._hooks[hook_id] = {"id": hook_id, **options}, handle
            self._changed()

    def add_route(self, options: Json, handle: Method) -> None:
        route_id = f"{options['match']} {options['path']}"
        with self._lock:
            if route_id in self._routes:
                raise PluginError(
                    f"Two routes serve {options['path']}",
                    hint="Keep one, and let it look at `request.method`.",
                )
            self._routes[route_id] = {"id": route_id, **options}, handle
            self._changed()

    def add_command(self, options: Json, handle: Method) -> None:
        with self._lock:
            if options["name"] in self._commands:
                raise PluginError(f"Two commands are named {options['name']!r}", hint="Rename one.")
            self._commands[options["name"]] = {**options, "acceptsArgs": True}, handle
            self._changed()

    def call_command(self, params: Json) -> Any:
        return _find("command", self._commands, params["name"])(params)

    def add_service(self, name: str, version: str, methods: dict[str, Method]) -> None:
        with self._lock:
            self._services[name] = version, methods
            self._changed()

    def remove_service(self, name: str) -> bool:
        with self._lock:
            if self._services.pop(name, None) is None:
                return False
            self._changed()
            return True

    def add_requirement(self, requirement: Json) -> None:
        with self._lock:
            if self._requires.setdefault(requirement["name"], requirement) is requirement:
                self._changed()

    def note_available(self, params: Json) -> None:
        self.available = {service["name"]: service for service in params.get("services", ())}

    def call_service(self, params: Json) -> Any:
        name, method = params["service"], params["method"]
        _, methods = self._services.get(name, ("", {}))
        if method not in methods:
            raise PluginError(f"There is no method {name}.{method}", code=ErrorCode.NOT_FOUND)
        return methods[method](params)

    def call_tool(self, params: Json) -> Any:
        tool = self._tools.get(params["name"])
        if tool is None:
            raise PluginError(f"No tool is named {params['name']!r}", code=ErrorCode.NOT_FOUND)
        return tool.start(params.get("arguments") or {})

    def call_hook(self, params: Json) -> Any:
        return _find("hook", self._hooks, params["handler"])(params)

    def call_route(self, params: Json) -> Any:
        return _find("route", self._routes, params["route"])(params)

    def snapshot(self) -> Json:
        """The whole set, which the caller is to send to the host."""
        with self._lock:
            self._unannounced = False
            return {
                "tools": [tool.registration for tool in self._tools.values()],
                "hooks": [declaration for declaration, _ in self._hooks.values()],
                "routes": [declaration for declaration, _ in self._routes.values()],
                "commands": [declaration for declaration, _ in self._commands.values()],
                "services": [
                    {"name": name, "version": version, "methods": list(methods)}
                    for name, (version, methods) in self._services.items()
                ],
                "requires": list(self._requires.values()),
                "background": [function.__name__ for function in self.background.functions],
            }

    def announce_changes(self) -> None:
        """From now on, tell the host of whatever differs from the last snapshot."""
        with self._lock:
            self._announcing = True
            if self._unannounced:
                self._changed()

    def _changed(self) -> None:
        self._unannounced = True
        if self._announcing:
            self._link.notify("registrations/changed", self.snapshot())


def _find(kind: str, table: dict[str, tuple[Json, Method]], key: str) -> Method:
    if key not in table:
        raise PluginError(f"No {kind} has the id {key!r}", code=ErrorCode.NOT_FOUND)
    return table[key][1]
