"""Errors that cross between a plugin and the host."""

from enum import IntEnum


class ErrorCode(IntEnum):
    """The protocol's error codes."""

    BAD_MESSAGE = -32700
    UNKNOWN_METHOD = -32601
    INVALID_ARGUMENTS = -32602
    FAILED = -31000
    CANCELLED = -31001
    TIMEOUT = -31002
    CRASHED = -31003
    TOO_LARGE = -31004
    BUSY = -31005
    INVALID_CONFIG = -31006
    UNAVAILABLE = -31007
    DENIED = -31008
    BLOCKED = -31009
    NOT_FOUND = -31010


class PluginError(Exception):
    """Raise it to fail a call with exactly this message. The host's refusals arrive as one too.

    `reason` is a name of your own for the failure, by which a service's consumer can tell it.
    """

    def __init__(
        self,
        message: str,
        *,
        hint: str | None = None,
        code: int = ErrorCode.FAILED,
        reason: str | None = None,
    ) -> None:
        super().__init__(message)
        self.hint = hint
        self.code = code
        self.reason = reason
