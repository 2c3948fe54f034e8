"""The parameters of a `ToolBase`."""

from collections.abc import Sequence
from typing import Any

_JSON_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_NO_DEFAULT: Any = object()


class ToolParameter:
    """One argument. Further keywords, such as `minimum` or `items`, go into its JSON Schema.

    Unless `required` says otherwise, it is required when it has no default.
    """

    def __init__(
        self,
        name: str,
        type: str = "string",
        description: str = "",
        required: bool | None = None,
        default: Any = _NO_DEFAULT,
        enum: Sequence[Any] | None = None,
        **keywords: Any,
    ) -> None:
        if type not in _JSON_TYPES:
            raise ValueError(
                f"the parameter {name!r} has type {type!r}; use one of {', '.join(_JSON_TYPES)}"
            )
        self.name = name
        self.required = default is _NO_DEFAULT if required is None else required
        self.schema: dict[str, Any] = {"type": type, **keywords}
        if description:
            self.schema["description"] = description
        if enum is not None:
            self.schema["enum"] = list(enum)
        if default is not _NO_DEFAULT:
            self.schema["default"] = default
