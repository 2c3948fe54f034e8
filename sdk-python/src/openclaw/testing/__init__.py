"""Runs the plugin under test on a real host with throwaway state. See docs/authoring.md."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import threading
from collections.abc import Mapping
from typing import Any

from openclaw.client import ToolResult

__all__ = ["HostError", "LoadedPlugin", "ToolResult", "load_plugin"]


class HostError(Exception):
    """The plugin did not start, a handler failed, or the host refused a request."""


class LoadedPlugin:
    """A running plugin. Closing it stops the plugin and deletes its data."""

    def __init__(self, folder: str | None, settings: Mapping[str, Any]) -> None:
        command = [os.environ.get("OPENCLAW_BINARY", "openclaw"), "plugin", "test-host"]
        try:
            self._host = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        except OSError as error:
            hint = "run the tests with `openclaw plugin test`, or set OPENCLAW_BINARY"
            raise HostError(f"cannot run {command[0]}: {error}\nhint: {hint}") from None
        self._turn = threading.Lock()
        try:
            self._ask("load", {"folder": folder, "settings": settings})
        except BaseException:
            self.close()
            raise

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> ToolResult:
        """A call that fails or is blocked gives a result with `is_error`."""
        return ToolResult.from_mcp(self._ask("call", {"name": tool, "arguments": arguments}))

    def emit(
        self,
        event: str,
        payload: Mapping[str, Any] | None = None,
        context: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        """The handlers' merged result, once the observers have finished too."""
        return dict(self._ask("emit", {"event": event, "payload": payload, "context": context}))

    def tools(self) -> list[dict[str, Any]]:
        """The tools as an agent is offered them."""
        return list(self._ask("tools"))

    def store(self) -> dict[str, Any]:
        """All of the key-value store."""
        return dict(self._ask("store"))

    def logs(self) -> str:
        return str(self._ask("logs"))

    def restart(self) -> None:
        """Starts a new process on the same data."""
        self._ask("restart")

    def close(self) -> None:
        # Leaving the block closes the host's stdin, which ends it, and waits.
        with contextlib.suppress(BrokenPipeError), self._host:
            pass

    def __enter__(self) -> LoadedPlugin:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _ask(self, method: str, params: Mapping[str, Any] | None = None) -> Any:
        assert self._host.stdin and self._host.stdout
        request = json.dumps({"method": method, "params": params}, allow_nan=False)
        with self._turn:
            self._host.stdin.write(request.encode() + b"\n")
            self._host.stdin.flush()
            line = self._host.stdout.readline()
        if not line:
            raise HostError("the test host has gone; its stderr says why")
        answer = json.loads(line)
        if "error" in answer:
            raise HostError(answer["error"])
        return answer["result"]


def load_plugin(folder: str | os.PathLike[str] | None = None, **settings: Any) -> LoadedPlugin:
    """Starts the plugin in `folder`, or else the one that the current folder is in.

    The keywords are those of its entry in openclaw.yaml: `config`, `env`, `permissions`, `limits`.
    """
    return LoadedPlugin(None if folder is None else os.fspath(folder), settings)
