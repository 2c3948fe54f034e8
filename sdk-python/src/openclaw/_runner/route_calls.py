"""Serves `http/request`."""

from binascii import a2b_base64, b2a_base64
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from openclaw._runner.dispatch import Method, chained
from openclaw._runner.link import Json
from openclaw._runner.wire import to_json
from openclaw.plugins.routes import Request, Response

if TYPE_CHECKING:
    from openclaw.plugins import PluginBase


def serve_route(plugin: "PluginBase", function: Callable[..., Any]) -> Method:
    start = chained(function)

    def handle(request: Json) -> Any:
        headers: dict[str, str] = {}
        for name, value in request["headers"]:
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
        body = a2b_base64(request["body"])
        return start(Request(request["method"], request["url"], headers, body, plugin), _answer)

    return handle


def _answer(returned: object) -> Json:
    if not isinstance(returned, Response):
        returned = Response(returned, 204 if returned is None else 200)
    given = returned.headers
    pairs = given.items() if isinstance(given, Mapping) else given
    headers = [(name.lower(), str(value)) for name, value in pairs]
    body, media_type = _encode(returned.body)
    if body and "content-type" not in dict(headers):
        headers.append(("content-type", media_type))
    encoded = b2a_base64(body, newline=False).decode()
    return {"status": returned.status, "headers": headers, "body": encoded}


def _encode(body: object) -> tuple[bytes, str]:
    if body is None or isinstance(body, bytes | bytearray):
        return bytes(body or b""), "application/octet-stream"
    if isinstance(body, str):
        return body.encode(), "text/plain; charset=utf-8"
    return to_json(body).encode(), "application/json"
