"""Makes any kind of tool into what the runner registers and calls."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, get_type_hints

from openclaw._runner.dispatch import deferred
from openclaw._runner.link import Json, current_call
from openclaw._runner.wire import to_json
from openclaw.errors import ErrorCode, PluginError
from openclaw.tools import _docstring
from openclaw.tools._hints import Convert, Shapes, object_schema, unchanged, with_default
from openclaw.tools.base import ToolBase
from openclaw.tools.context import ToolContext
from openclaw.tools.decorator import TOOL_MARK
from openclaw.tools.schema import ToolParameter

if TYPE_CHECKING:
    from openclaw.plugins import PluginBase

ToolSource = Callable[..., Any] | ToolBase | type[ToolBase]


class BoundTool:
    def __init__(
        self,
        plugin: PluginBase,
        function: Callable[..., Any],
        registration: Json,
        declared: Sequence[ToolParameter] | None,
    ) -> None:
        self.name: str = registration["name"]
        self._start = deferred(function)
        self._converters: list[tuple[str, Convert]] = []
        # Arguments that the SDK supplies when the caller does not.
        self._defaults: list[tuple[str, Callable[[], Any]]] = []
        self._context_name: str | None = None
        self._context = partial(ToolContext, plugin, plugin._link)

        parameters: dict[str, inspect.Parameter] = {}
        closed = True
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                closed = False
            elif parameter.kind is parameter.POSITIONAL_ONLY:
                raise TypeError(f"{name!r} is positional-only, but arguments come by name")
            elif re.search(r"\bToolContext\b", str(parameter.annotation)):
                self._context_name = name
            elif parameter.kind is not parameter.VAR_POSITIONAL:
                parameters[name] = parameter

        summary, notes = _docstring.parse(function.__doc__)
        if declared is None:
            schema = self._from_hints(function, parameters, notes, closed)
        else:
            schema = self._from_declared(declared, parameters, closed)
        self.registration = {"description": summary, **registration, "inputSchema": schema}
        # Refused here, since once registered it would spoil every later announcement.
        to_json(self.registration).encode()

    def start(self, arguments: Json) -> Any:
        """The call as a coroutine or a `Blocking`. The host has checked `arguments`."""
        for name, convert in self._converters:
            if name in arguments:
                try:
                    arguments[name] = convert(arguments[name])
                except (TypeError, ValueError, ArithmeticError) as error:
                    raise PluginError(
                        f"Invalid argument {name!r}: {error}", code=ErrorCode.INVALID_ARGUMENTS
                    ) from None
        for name, default in self._defaults:
            if name not in arguments:
                arguments[name] = default()
        if self._context_name:
            arguments[self._context_name] = self._context(current_call.get())
        return self._start(**arguments)

    def _from_hints(
        self,
        function: Callable[..., Any],
        parameters: dict[str, inspect.Parameter],
        notes: dict[str, str],
        closed: bool,
    ) -> Json:
        shapes, properties, required = Shapes(), {}, []
        for name, parameter in parameters.items():
            try:
                shape = shapes.of(_hint(function, parameter))
            except (TypeError, NameError) as error:
                raise TypeError(f"parameter {name!r}: {error}") from None
            schema = {"description": notes[name], **shape.schema} if name in notes else shape.schema
            if parameter.default is parameter.empty:
                required.append(name)
            else:
                schema = with_default(schema, parameter.default)
            properties[name] = schema
            if shape.convert is not unchanged:
                self._converters.append((name, shape.convert))
        schema = object_schema(properties, required, closed=closed)
        return {**schema, "$defs": shapes.definitions} if shapes.definitions else schema

    def _from_declared(
        self,
        declared: Sequence[ToolParameter],
        parameters: dict[str, inspect.Parameter],
        closed: bool,
    ) -> Json:
        from copy import deepcopy  # Only this kind of tool needs it.

        for item in declared:
            taken = parameters.get(item.name)
            if taken is None and closed:
                raise TypeError(f"execute() does not take the parameter {item.name!r}")
            if "default" in item.schema:
                self._defaults.append((item.name, partial(deepcopy, item.schema["default"])))
            elif not item.required and taken is not None and taken.default is taken.empty:
                self._defaults.append((item.name, lambda: None))
            if item.schema["type"] == "integer":
                self._converters.append((item.name, int))
        properties = {item.name: item.schema for item in declared}
        required = [item.name for item in declared if item.required]
        return object_schema(properties, required, closed=closed)


def bind_tool(
    plugin: PluginBase, source: ToolSource, name: str | None, description: str | None
) -> BoundTool:
    """`name` and `description`, when given, win over the source's own."""
    if isinstance(source, type) and issubclass(source, ToolBase):
        source = source()
    declared = None
    if isinstance(source, ToolBase):
        source.plugin, source.logger = plugin, plugin.logger
        function, declared = getattr(source, "execute", None), source.parameters
        own = {"name": source.name, "description": source.description or source.__doc__}
    else:
        function, own = source, getattr(source, TOOL_MARK, {})
    name = name or own.get("name") or getattr(source, "__name__", type(source).__name__)
    options = {**own, "name": name, "description": description or own.get("description")}
    try:
        if not callable(function):
            raise TypeError("it is neither a function nor a ToolBase with an execute() method")
        registration = {key: value for key, value in options.items() if value is not None}
        return BoundTool(plugin, function, registration, declared)
    except (TypeError, ValueError) as error:
        raise PluginError(
            f"Cannot make a tool of {name!r}: {error}",
            hint="A tool takes named parameters of JSON types, dataclasses or pydantic models.",
        ) from None


def _hint(function: Callable[..., Any], parameter: inspect.Parameter) -> Any:
    """Resolved alone, since a return type may name what is imported only for type checkers."""
    if parameter.annotation is parameter.empty:
        return Any
    holder = SimpleNamespace(__annotations__={"hint": parameter.annotation})
    namespace = getattr(inspect.unwrap(function), "__globals__", {})
    return get_type_hints(holder, namespace, include_extras=True)["hint"]
