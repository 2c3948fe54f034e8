"""Plain HTTP to the host that `claw.serve()` started."""

import http.client
import json
from dataclasses import dataclass
from urllib.parse import urlsplit

MCP_HEADERS = {"Accept": "application/json, text/event-stream"}
MODERN = "2026-07-28"


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def connect(claw):
    return http.client.HTTPConnection(urlsplit(claw.url).netloc, timeout=120)


def start(claw, path, body=None, headers=None, token=True, method=None):
    """Sends a GET, or a POST if there is a body. `token` is the host's, another, or none."""
    token = claw.token if token is True else token
    sent = {"Authorization": f"Bearer {token}"} if token else {}
    if isinstance(body, dict | list):
        body, sent["Content-Type"] = json.dumps(body), "application/json"
    connection = connect(claw)
    connection.request(
        method or ("GET" if body is None else "POST"), path, body, sent | (headers or {})
    )
    return connection


def finish(connection):
    try:
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())
    finally:
        connection.close()


def fetch(claw, path, body=None, **options):
    return finish(start(claw, path, body, **options))


def request(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def modern_call(tool, **arguments):
    """The body and the headers of a tool call in the newest revision of MCP."""
    prefix = "io.modelcontextprotocol/"
    meta = {prefix + "protocolVersion": MODERN, prefix + "clientCapabilities": {}}
    headers = {"MCP-Protocol-Version": MODERN, "Mcp-Method": "tools/call", "Mcp-Name": tool}
    return request("tools/call", name=tool, arguments=arguments, _meta=meta), MCP_HEADERS | headers


def invoke(claw, tool, /, **arguments):
    return fetch(claw, "/tools/invoke", {"tool": tool, "args": arguments})


def ticks(claw):
    """How far the conformance plugin's `tick` has counted."""
    return invoke(claw, "state").json["result"]["structuredContent"]["ticks"]
