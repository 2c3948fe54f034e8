"""Serves `commands/call`."""

from collections.abc import Callable
from typing import Any

from openclaw._runner.dispatch import Method, chained
from openclaw._runner.link import Json


def serve_command(function: Callable[..., Any]) -> Method:
    start = chained(function)
    return lambda request: start(request["args"], _reply)


def _reply(returned: object) -> Json | None:
    return returned if returned is None or isinstance(returned, dict) else {"text": str(returned)}
