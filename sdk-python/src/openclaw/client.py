"""For agents: the tools and hooks of a running `openclaw serve`. See docs/embedding.md."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from openclaw.errors import ErrorCode
from openclaw.plugins import EventName

__all__ = ["Client", "ClientError", "Emitted", "Tool", "ToolResult"]

_KINDS = {code.value: code.name.lower() for code in ErrorCode}
_REFUSALS = {401: "unauthorized", 403: "unauthorized", 413: "too_large", 429: "busy"}
_SERVE = "run `openclaw serve`, or pass the url and token of a host that is running"


class ClientError(Exception):
    """`kind` is the protocol's name for it, such as `blocked`; or `unauthorized`, `unreachable`."""

    def __init__(self, kind: str, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.hint = hint


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    input_schema: dict[str, Any]


@dataclass(frozen=True)
class ToolResult:
    """MCP's tool result. `text` is its text blocks, joined."""

    text: str
    content: list[dict[str, Any]]
    structured_content: Any
    is_error: bool

    @classmethod
    def from_mcp(cls, result: Mapping[str, Any]) -> ToolResult:
        content = result["content"]
        text = "\n".join(block["text"] for block in content if block["type"] == "text")
        return cls(text, content, result.get("structuredContent"), result.get("isError", False))


@dataclass(frozen=True)
class Emitted:
    """The handlers' merged result, and whether one blocked, cancelled or claimed the event."""

    result: dict[str, Any]
    stopped: bool
    reason: str | None


class Client:
    """Threads may share one. No request is ever sent twice.

    Args:
        token: By default `$OPENCLAW_TOKEN`, or for a host on this machine the state folder's.
        agent: The agent whose tool policy applies.
        timeout: Seconds to wait for an answer. By default the host's deadlines decide.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:18900",
        *,
        token: str | None = None,
        agent: str | None = None,
        timeout: float | None = None,
    ) -> None:
        self._url = urlsplit(url.rstrip("/") + "/rpc")
        if self._url.scheme not in ("http", "https"):
            raise ValueError("url must begin with http:// or https://")
        token = token or os.environ.get("OPENCLAW_TOKEN") or _local_token(self._url.hostname)
        self._headers = {
            "Authorization": f"Bearer {token.strip()}",
            "Content-Type": "application/json",
        }
        self._agent = agent
        self._timeout = timeout

    def tools(self) -> list[Tool]:
        listed = self.request("tools.list", {"agent": self._agent})["tools"]
        return [Tool(it["name"], it.get("description", ""), it["inputSchema"]) for it in listed]

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> ToolResult:
        """Raises if the call is refused or fails; a tool's own error result has `is_error`."""
        params = {"name": tool, "arguments": dict(arguments or {}), "agent": self._agent}
        return ToolResult.from_mcp(self.request("tools.call", params))

    def emit(
        self,
        event: EventName,
        payload: Mapping[str, Any] | None = None,
        *,
        context: Mapping[str, Any] | None = None,
    ) -> Emitted:
        params = {"event": event, "payload": dict(payload or {}), "context": dict(context or {})}
        outcome = self.request("hooks.emit", params)
        return Emitted(outcome["result"], outcome["stopped"], outcome["reason"])

    def request(self, method: str, params: dict[str, Any] | None = None) -> Any:
        """Any method of the control API."""
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
        answer = json.loads(self._post(json.dumps(message, allow_nan=False)))
        if error := answer.get("error"):
            hint = error["data"].get("hint") if isinstance(error.get("data"), dict) else None
            raise ClientError(_KINDS.get(error["code"], "failed"), error["message"], hint)
        return answer["result"]

    def _post(self, message: str) -> str:
        # Not urllib, which would hand the token to a proxy or to the target of a redirect.
        connect = HTTPSConnection if self._url.scheme == "https" else HTTPConnection
        try:
            with closing(connect(self._url.netloc, timeout=self._timeout)) as connection:
                connection.request("POST", self._url.path, message, self._headers)
                response = connection.getresponse()
                body = response.read().decode(errors="replace")
        except TimeoutError as error:
            raise ClientError("timeout", f"{self._url.netloc} did not answer in time") from error
        except (OSError, HTTPException) as error:
            raise ClientError("unreachable", f"{self._url.netloc}: {error}", _SERVE) from error
        if response.status != 200:
            kind = _REFUSALS.get(response.status, "unavailable")
            raise ClientError(kind, f"HTTP {response.status}: {body[:500]}")
        return body


def _local_token(host: str | None) -> str:
    """This machine's token is never sent to another."""
    if host not in ("127.0.0.1", "::1", "localhost"):
        raise ClientError("unauthorized", f"no token for {host}", "set OPENCLAW_TOKEN")
    state = Path(os.environ.get("OPENCLAW_STATE_DIR") or Path.home() / ".openclaw")
    try:
        return (state / "host/token").read_text("utf-8-sig")
    except OSError as error:
        raise ClientError("unauthorized", f"cannot read the token: {error}", _SERVE) from error
