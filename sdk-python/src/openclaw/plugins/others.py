"""Services between plugins: providing them, and using those of others."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, cast

from openclaw._runner.dispatch import Method, deferred
from openclaw._runner.link import Json, Link, current_call
from openclaw.errors import ErrorCode, PluginError
from openclaw.plugins._marks import PROVIDES_MARK, Function, marker
from openclaw.tools.context import ToolContext

if TYPE_CHECKING:
    from openclaw._runner.registrations import Registrations
    from openclaw.plugins import PluginBase

# Gets how far a call has come, of what total, and a message.
OnProgress = Callable[[float, float | None, str | None], object]
_Interface = TypeVar("_Interface")


class Provider(TypedDict):
    name: str
    version: str
    methods: list[str]
    plugin: str


def provides(service: str, version: str) -> Callable[[Function], Function]:
    """Make this function a method of `service`, which other plugins can call.

    It may be `async def`, or `def` to run in a thread, and may have a `ToolContext` parameter last.
    """
    return marker(PROVIDES_MARK, service=service, version=version)


class Services:
    """A plugin's `services`."""

    def __init__(self, plugin: PluginBase, registrations: Registrations) -> None:
        self._plugin = plugin
        self._registrations = registrations

    def provide(self, name: str, version: str, methods: Mapping[str, Callable[..., Any]]) -> None:
        """Offer a service from now on, in place of any with its name."""
        served = {method: _serve(self._plugin, function) for method, function in methods.items()}
        self._registrations.add_service(name, version, served)

    def withdraw(self, name: str) -> bool:
        """Say whether there was such a service. Its calls in flight finish."""
        return self._registrations.remove_service(name)

    def require(self, name: str, version: str | None = None, *, optional: bool = False) -> Remote:
        """Before activation, this holds it back until the service is there, unless it is optional.

        What the manifest's `requires` says of the service wins.
        """
        self._registrations.add_requirement(
            {"name": name, "version": version, "optional": optional}
        )
        return Remote(name, self._plugin._link, self._registrations)


class Remote:
    """Another plugin's service. A call is cancelled with the call that made it."""

    def __init__(self, name: str, link: Link, registrations: Registrations) -> None:
        self._name = name
        self._link = link
        self._registrations = registrations

    @property
    def provider(self) -> Provider | None:
        """Who provides it now. Known from activation on."""
        return cast("Provider | None", self._registrations.available.get(self._name))

    async def call(self, method: str, *args: Any, on_progress: OnProgress | None = None) -> Any:
        return await self._link.request(*self._request(method, args, on_progress))

    def call_sync(self, method: str, *args: Any, on_progress: OnProgress | None = None) -> Any:
        """`call`, for plain functions and threads."""
        return self._link.request_blocking(*self._request(method, args, on_progress))

    def typed(self, interface: Callable[..., _Interface]) -> _Interface:
        """The service as `interface`, a `Protocol` of `async def` methods."""
        return cast(_Interface, _Methods(self, interface))

    def _request(
        self, method: str, args: tuple[Any, ...], on_progress: OnProgress | None
    ) -> tuple[str, Json, Callable[[Json], None] | None]:
        params: Json = {"service": self._name, "method": method, "args": args}
        if on_progress is None:
            return "services/call", params, None

        def hear(report: Json) -> None:
            on_progress(report["progress"], report.get("total"), report.get("message"))

        return "services/call", {**params, "progress": True}, hear


class _Methods:
    def __init__(self, remote: Remote, interface: object) -> None:
        self.__remote = remote
        self.__interface = interface

    def __getattr__(self, method: str) -> Callable[..., Any]:
        signature = inspect.signature(getattr(self.__interface, method))

        def call(*args: Any, **keywords: Any) -> Any:
            # Arguments travel by position.
            bound = signature.bind(self, *args, **keywords)
            bound.apply_defaults()
            return self.__remote.call(method, *bound.args[1:])

        return call


def _serve(plugin: PluginBase, function: Callable[..., Any]) -> Method:
    signature, start = inspect.signature(function), deferred(function)
    contexts = [
        name
        for name, parameter in signature.parameters.items()
        if re.search(r"\bToolContext\b", str(parameter.annotation))
    ]
    make_context = partial(ToolContext, plugin, plugin._link)

    def serve(params: Json) -> Any:
        keywords = {name: make_context(current_call.get()) for name in contexts}
        try:
            signature.bind(*params["args"], **keywords)
        except TypeError as error:
            message = f"Invalid arguments for {params['service']}.{params['method']}: {error}"
            raise PluginError(message, code=ErrorCode.INVALID_ARGUMENTS) from None
        return start(*params["args"], **keywords)

    return serve
