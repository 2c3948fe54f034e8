"""What decorators leave on a function, for the loader to find."""

from collections.abc import Callable
from typing import Any, TypeVar

COMMAND_MARK = "__openclaw_commands__"
HOOK_MARK = "__openclaw_hooks__"
PROVIDES_MARK = "__openclaw_provides__"
ROUTE_MARK = "__openclaw_routes__"
SERVICE_MARK = "__openclaw_services__"

Function = TypeVar("Function", bound=Callable[..., Any])


def marker(mark: str, **options: object) -> Callable[[Function], Function]:
    """A decorator that may be stacked, and leaves the function callable as it was."""

    def add(function: Function) -> Function:
        setattr(function, mark, (options, *getattr(function, mark, ())))
        return function

    return add
