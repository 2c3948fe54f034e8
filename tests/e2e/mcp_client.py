"""An MCP client without an SDK, for frames that no SDK would send."""

import itertools
import json
import subprocess

ERAS = ["legacy", "modern"]
MODERN_META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
INITIALIZE = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "raw", "version": "1"},
}
# A field that the short cut does not know, so that rmcp carries the call.
PATHS = {"short cut": {}, "rmcp": {"unknown": True}}


def line(**message):
    return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"


class RawClient:
    def __init__(self, claw, era="modern", path="short cut", args=(), **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = claw.spawn("mcp", *args, **pipes, **options)
        self.meta = MODERN_META if era == "modern" else {}
        self.extra = PATHS[path]
        self.ids = itertools.count(1)
        self.unclaimed = []
        if era == "legacy":
            self.ask("initialize", **INITIALIZE)
            self.write(line(method="notifications/initialized"))

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, method, meta=None, **params):
        id = next(self.ids)
        params["_meta"] = {**self.meta, **(meta or {})}
        self.write(line(id=id, method=method, params=params))
        return id

    def take(self, matches):
        """The first message that matches. The others stay in `unclaimed`, in order."""
        for index in itertools.count():
            if index == len(self.unclaimed):
                self.unclaimed.append(json.loads(self.process.stdout.readline()))
            if matches(self.unclaimed[index]):
                return self.unclaimed.pop(index)

    def answer(self, id):
        return self.take(lambda message: message.get("id") == id and "method" not in message)

    def notification(self, method):
        return self.take(lambda message: message.get("method") == f"notifications/{method}")

    def ask(self, method, **params):
        return self.answer(self.send(method, **params))

    def start_call(self, tool, /, meta=None, **arguments):
        return self.send("tools/call", meta, name=tool, arguments=arguments, **self.extra)

    def call(self, tool, /, **arguments):
        return self.answer(self.start_call(tool, **arguments))["result"]

    def cancel(self, id):
        self.write(line(method="notifications/cancelled", params={"requestId": id}))

    def ticks(self):
        return self.call("state")["structuredContent"]["ticks"]

    def ticks_have_stopped(self):
        before = self.ticks()
        self.call("sleep", ms=50)
        return self.ticks() == before

    def finish(self):
        """Ends the input, and returns every message that was not claimed."""
        self.process.stdin.close()
        rest = [json.loads(text) for text in self.process.stdout]
        assert self.process.wait() == 0
        return self.unclaimed + rest
