"""A tool as a function."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

TOOL_MARK = "__openclaw_tool__"

_Function = TypeVar("_Function", bound=Callable[..., Any])


@overload
def tool(function: _Function, /) -> _Function: ...
@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    title: str | None = None,
    annotations: dict[str, Any] | None = None,
    output_schema: dict[str, Any] | None = None,
    timeout: float | None = None,
) -> Callable[[_Function], _Function]: ...
def tool(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    title: str | None = None,
    annotations: dict[str, Any] | None = None,
    output_schema: dict[str, Any] | None = None,
    timeout: float | None = None,
) -> Any:
    """Offer a function or plugin method as a tool, described by its type hints and docstring.

    `title` and `annotations` are MCP's, and `timeout` is in seconds. The function itself is
    returned, so tests can call it.
    """
    options = {
        "name": name,
        "description": description,
        "title": title,
        "annotations": annotations,
        "outputSchema": output_schema,
        "timeoutMs": None if timeout is None else round(timeout * 1000),
    }

    def mark(function: _Function) -> _Function:
        if not callable(function):
            raise TypeError(f"@tool takes options by keyword, as in @tool(name={function!r})")
        setattr(function, TOOL_MARK, options)
        return function

    return mark if function is None else mark(function)
