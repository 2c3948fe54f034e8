"""Type hints as JSON Schema, and JSON arguments as those types."""

import enum
import json
import types
import typing
from collections import abc
from collections.abc import Callable
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from openclaw._runner.link import Json
from openclaw._runner.wire import to_json

Convert = Callable[[Any], Any]

_PRIMITIVES: dict[Any, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
}
_COLLECTIONS: dict[Any, type] = {
    list: list,
    abc.Sequence: list,
    abc.Iterable: list,
    abc.Collection: list,
    tuple: tuple,
    set: set,
    abc.Set: set,
    frozenset: frozenset,
}
# By name, so that their modules need not be imported.
_STRING_FORMATS = {"datetime": "date-time", "date": "date", "time": "time", "UUID": "uuid"}
_STRING_MODULES = ("datetime", "pathlib", "uuid", "decimal")


def unchanged(value: Any) -> Any:
    return value


class Shape:
    """A type's schema, and how to make the type from JSON that has passed the schema."""

    def __init__(self, schema: Json, convert: Convert = unchanged) -> None:
        self.schema = schema
        self.convert = convert


def object_schema(properties: Json, required: list[str], *, closed: bool = True) -> Json:
    schema: Json = {"type": "object", "properties": properties}
    if required:
        schema["required"] = required
    if closed:
        schema["additionalProperties"] = False
    return schema


def with_default(schema: Json, default: object) -> Json:
    try:
        return {**schema, "default": json.loads(to_json(default))}
    except (TypeError, ValueError):
        return schema  # A sentinel still makes the argument optional, but cannot be shown.


class Shapes:
    """Reads the hints of one tool, collecting the `$defs` that they refer to."""

    def __init__(self) -> None:
        self.definitions: Json = {}
        self._records: dict[type, Shape] = {}
        self._recursive: set[type] = set()

    def of(self, hint: Any) -> Shape:
        hint = type(None) if hint is None else hint
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if hint is Any or hint is object:
            return Shape({})
        if origin is Annotated:
            return self._annotated(self.of(arguments[0]), arguments[1:])
        if _requirement(hint) is not None:
            return self.of(arguments[0])
        if type(hint).__name__ == "TypeAliasType":
            return self.of(hint.__value__)
        if hasattr(hint, "__supertype__"):
            return self.of(hint.__supertype__)
        if origin is Literal:
            return _choice(arguments)
        if origin is Union or origin is types.UnionType:
            return self._union([self.of(member) for member in arguments])
        if hint in _PRIMITIVES:
            # JSON Schema takes 2.0 for an integer and 2 for a number.
            return Shape({"type": _PRIMITIVES[hint]}, hint if hint in (int, float) else unchanged)
        if origin is tuple and arguments and arguments[-1] is not ...:
            return _fixed_tuple([self.of(item) for item in arguments])
        if origin in _COLLECTIONS:
            return _collection(_COLLECTIONS[origin], self.of(arguments[0] if arguments else Any))
        if origin in (dict, abc.Mapping, abc.MutableMapping):
            return _mapping(*(self.of(part) for part in arguments or (str, Any)))
        if isinstance(hint, type) and (shape := self._class(hint)):
            return shape
        raise TypeError(f"{getattr(hint, '__name__', hint)} cannot be made from JSON")

    def _class(self, cls: Any) -> Shape | None:
        if issubclass(cls, enum.Enum):
            return _choice(list(cls))
        if hasattr(cls, "model_json_schema"):
            schema = cls.model_json_schema()
            for name, definition in schema.pop("$defs", {}).items():
                self._define(name, definition)
            return Shape(schema, cls.model_validate)
        if hasattr(cls, "__dataclass_fields__") or hasattr(cls, "__required_keys__"):
            return self._record(cls)
        if cls.__module__.partition(".")[0] in _STRING_MODULES and cls.__name__ != "timedelta":
            return _string_like(cls)
        return None

    def _annotated(self, shape: Shape, notes: tuple[Any, ...]) -> Shape:
        schema = dict(shape.schema)
        for note in notes:
            if isinstance(note, dict):
                schema |= note
            elif text := note if isinstance(note, str) else getattr(note, "description", None):
                schema["description"] = text
        return Shape(schema, shape.convert)

    def _union(self, members: list[Shape]) -> Shape:
        schema = {"anyOf": [member.schema for member in members]}
        if all(member.convert is unchanged for member in members):
            return Shape(schema)

        def convert(value: Any) -> Any:
            failure: Exception = ValueError("it fits none of the allowed types")
            for member in members:
                if self._fits(member.schema, value):
                    try:
                        return member.convert(value)
                    except (TypeError, ValueError, ArithmeticError) as error:
                        failure = error
            raise failure

        return Shape(schema, convert)

    def _fits(self, schema: Json, value: Any) -> bool:
        """Enough of JSON Schema to tell a union's members apart."""
        if "$ref" in schema:
            schema = self.definitions[schema["$ref"].rpartition("/")[2]]
        if "anyOf" in schema:
            return any(self._fits(member, value) for member in schema["anyOf"])
        if "enum" in schema:
            return value in schema["enum"]
        kind = schema.get("type")
        if isinstance(value, dict) and kind == "object":
            known, other = schema.get("properties", {}), schema.get("additionalProperties", True)
            return all(name in value for name in schema.get("required", ())) and all(
                self._fits(known[name], item) if name in known else other is not False
                for name, item in value.items()
            )
        if isinstance(value, list) and kind == "array":
            return all(self._fits(schema.get("items", {}), item) for item in value)
        if type(value) in (int, float) and kind in ("integer", "number"):
            return kind == "number" or bool(value == int(value))
        return kind is None or kind == _PRIMITIVES.get(type(value))

    def _record(self, cls: Any) -> Shape:
        """A dataclass or TypedDict: written out in place, unless it contains itself."""
        if cls in self._records:
            self._recursive.add(cls)
            return self._records[cls]
        fields: dict[str, Shape] = {}

        def convert(value: Json) -> Any:
            return cls(**{name: fields[name].convert(item) for name, item in value.items()})

        reference = self._records[cls] = Shape({"$ref": f"#/$defs/{cls.__name__}"}, convert)
        properties, required = {}, []
        for name, hint, is_required, default in _fields(cls):
            fields[name] = self.of(hint)
            properties[name] = with_default(fields[name].schema, default)
            if is_required:
                required.append(name)
        schema = object_schema(properties, required)
        if cls in self._recursive:
            self._define(cls.__name__, schema)
            return reference
        del self._records[cls]
        return Shape(schema, convert)

    def _define(self, name: str, schema: Json) -> None:
        if self.definitions.setdefault(name, schema) != schema:
            raise TypeError(f"two different types are both named {name}")


def _requirement(hint: Any) -> bool | None:
    """What `Required` or `NotRequired` says, from `typing` or `typing_extensions`."""
    return {"Required": True, "NotRequired": False}.get(getattr(get_origin(hint), "_name", ""))


def _fields(cls: Any) -> abc.Iterator[tuple[str, Any, bool, object]]:
    """Each field's name, hint, whether it is required, and default (a sentinel for none)."""
    import dataclasses  # Slow to import, and few tools get here.

    hints = typing.get_type_hints(cls, localns={cls.__name__: cls}, include_extras=True)
    missing = dataclasses.MISSING
    if dataclasses.is_dataclass(cls):
        for field in dataclasses.fields(cls):
            if field.init:
                required = field.default is missing and field.default_factory is missing
                yield field.name, hints[field.name], required, field.default
        return
    for name, hint in hints.items():
        stated = _requirement(hint)
        yield name, hint, name in cls.__required_keys__ if stated is None else stated, missing


def _choice(options: abc.Sequence[Any]) -> Shape:
    values = [option.value if isinstance(option, enum.Enum) else option for option in options]
    schema: Json = {"enum": values}
    kinds = {_PRIMITIVES.get(type(value)) for value in values}
    if len(kinds) == 1 and None not in kinds:
        schema["type"] = kinds.pop()
    return Shape(schema, lambda value: options[values.index(value)])


def _fixed_tuple(items: list[Shape]) -> Shape:
    schema = {
        "type": "array",
        "prefixItems": [item.schema for item in items],
        "minItems": len(items),
        "maxItems": len(items),
    }
    return Shape(
        schema, lambda values: tuple(s.convert(v) for s, v in zip(items, values, strict=True))
    )


def _collection(make: type, item: Shape) -> Shape:
    schema = {"type": "array", "items": item.schema}
    if make is list and item.convert is unchanged:
        return Shape(schema)
    return Shape(schema, lambda values: make(map(item.convert, values)))


def _mapping(key: Shape, item: Shape) -> Shape:
    schema: Json = {"type": "object"}
    if item.schema:
        schema["additionalProperties"] = item.schema
    if key.convert is unchanged and item.convert is unchanged:
        return Shape(schema)
    return Shape(schema, lambda value: {key.convert(k): item.convert(v) for k, v in value.items()})


def _string_like(cls: Any) -> Shape:
    schema = {"type": "string"}
    if cls.__name__ in _STRING_FORMATS:
        schema["format"] = _STRING_FORMATS[cls.__name__]
    if hasattr(cls, "fromisoformat"):
        # Python 3.10 does not read the Z.
        return Shape(schema, lambda text: cls.fromisoformat(text.replace("Z", "+00:00")))
    return Shape(schema, cls)
