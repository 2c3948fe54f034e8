"""Python values and exceptions as protocol frames."""

import enum
import json
import os
import traceback
from collections.abc import Mapping, Set
from typing import Any

from openclaw.errors import ErrorCode, PluginError

MAX_FRAME_BYTES = 64 * 1024 * 1024
MAX_TEXT_CHARS = 64 * 1024


def _plain(value: Any) -> Any:
    """The JSON form of a value that `json` does not know."""
    # Imported here because most plugins return plain data and should not pay at start.
    import dataclasses
    import datetime
    import decimal
    import uuid

    if hasattr(type(value), "model_dump"):
        return value.model_dump(mode="json", by_alias=True)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, decimal.Decimal | uuid.UUID):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return list(value)
    raise TypeError(f"a value of type {type(value).__name__} has no JSON form")


to_json = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain
).encode


def frame(head: str, body: object) -> bytes:
    """One line. `head` is the members before `body`, as in `"id":7,"result"`."""
    try:
        # The encoder is slow to set up, and most hooks have no opinion.
        text = "null" if body is None else to_json(body)
        line = f'{{"jsonrpc":"2.0",{head}:{text}}}\n'.encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise PluginError(
            f"The value cannot be sent as JSON: {error}",
            hint="Use strings, finite numbers, lists, dicts, dataclasses or pydantic models.",
        ) from None
    if len(line) - 1 > MAX_FRAME_BYTES:
        raise PluginError(
            f"The message is {len(line) - 1:,} bytes; the limit is {MAX_FRAME_BYTES:,}",
            hint="Send it in parts, or write it to a file and send the path.",
            code=ErrorCode.TOO_LARGE,
        )
    return line


def sendable(text: str) -> str:
    """Text for people, made short and valid enough that sending it cannot fail."""
    if len(text) > MAX_TEXT_CHARS:
        half = MAX_TEXT_CHARS // 2
        text = f"{text[:half]} […] {text[-half:]}"
    return text.encode(errors="backslashreplace").decode()


def describe(error: BaseException) -> str:
    """The error in a line, for someone who does not see its trace."""
    if isinstance(error, PluginError):
        return str(error)
    if isinstance(error, SystemExit):
        return f"The plugin called sys.exit({error.code!r})"
    if isinstance(error, SyntaxError):
        return f"{type(error).__name__}: {error.msg}"
    return "".join(traceback.format_exception_only(error)).strip()


def error_frame(request_id: int, error: BaseException) -> bytes:
    code: int = ErrorCode.FAILED
    data = {}
    unexpected: BaseException | None = error
    if isinstance(error, PluginError):
        code, unexpected = error.code, error.__cause__
        if error.hint:
            data["hint"] = sendable(str(error.hint))
        if error.reason:
            data["code"] = sendable(str(error.reason))
    if unexpected is not None:
        data["trace"] = sendable("".join(traceback.format_exception(unexpected)))
    body = {"code": code, "message": sendable(describe(error)), "data": data}
    return frame(f'"id":{request_id},"error"', body)
