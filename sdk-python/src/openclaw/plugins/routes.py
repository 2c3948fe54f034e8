"""Paths that a plugin serves on the host's HTTP port."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from openclaw.plugins._marks import ROUTE_MARK, Function, marker

if TYPE_CHECKING:
    from openclaw.plugins.base import PluginBase


class Request(NamedTuple):
    """A route's one argument."""

    method: str
    url: str
    """The path and the query, as they were sent."""
    headers: dict[str, str]
    """Names are in lower case, and the values of a repeated one are joined with commas."""
    body: bytes
    plugin: PluginBase

    @property
    def path(self) -> str:
        return self.url.partition("?")[0]

    @property
    def query(self) -> dict[str, str]:
        """The last value of each name."""
        from urllib.parse import parse_qsl  # Slow to import, and many plugins never ask.

        return dict(parse_qsl(self.url.partition("?")[2], keep_blank_values=True))

    def text(self) -> str:
        return self.body.decode()

    def json(self) -> Any:
        return json.loads(self.body)


class Response(NamedTuple):
    """For a route that needs a status or headers. Others return just the body."""

    body: Any = None
    """Text, bytes, or any other value to send as JSON."""
    status: int = 200
    headers: Mapping[str, str] | Iterable[tuple[str, str]] = ()


def route(
    path: str, *, prefix: bool = False, auth: Literal["gateway", "plugin"] = "gateway"
) -> Callable[[Function], Function]:
    """Call this function or plugin method with each `Request` for `path`.

    With `prefix` it gets the paths below too. The host checks its token, unless `auth` is `plugin`.
    """
    if not isinstance(path, str) or not path.startswith("/"):
        raise TypeError('@route needs a path, as in @route("/notes")')
    if auth not in ("gateway", "plugin"):
        raise ValueError(f'The auth of {path} must be "gateway" or "plugin"')
    return marker(ROUTE_MARK, path=path, match="prefix" if prefix else "exact", auth=auth)
