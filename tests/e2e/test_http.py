"""The HTTP front of `serve`."""

import json
import resource
import socket
import subprocess
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from harness import text_of, until
from http_client import (
    MCP_HEADERS,
    connect,
    fetch,
    finish,
    invoke,
    modern_call,
    request,
    start,
    ticks,
)

FORBIDDEN_TOOL = """
from pathlib import Path

from openclaw import tool


@tool
def forbidden() -> str:
    Path.home().joinpath("ran").touch()
    return "ran"
"""


def test_the_token_is_made_once_kept_private_and_never_shown(claw):
    host = claw.serve()
    first, file = claw.token, claw.state / "host/token"
    assert file.stat().st_mode & 0o777 == 0o600 and len(first) >= 32
    assert claw.url in claw.run("status").stdout
    host.terminate()
    assert host.wait() == 0
    claw.serve()
    log = (claw.folder / "serve.log").read_text()
    assert claw.token == first and str(file) in log and first not in log


def test_only_the_health_checks_need_no_token(claw):
    claw.env["OPENCLAW_TOKEN"] = "from-the-environment"
    claw.serve()
    assert not (claw.state / "host/token").exists()
    assert fetch(claw, "/healthz", token=None).status == 200
    until(lambda: fetch(claw, "/readyz", token=None).status == 200)
    for path in ["/mcp", "/rpc", "/tools/invoke", "/elsewhere"]:
        for token in [None, "wrong", claw.token[:-1]]:
            assert fetch(claw, path, {}, token=token).status == 401
    assert fetch(claw, "/elsewhere").status == 404


def test_foreign_hosts_and_origins_are_refused_until_they_are_allowed(claw):
    claw.serve()

    def status(**headers):
        return fetch(claw, "/rpc", request("host.status"), headers=headers).status

    assert status(Origin=claw.url) == status(Host="localhost") == 200
    assert status(Host="tools.test") == status(Host="tools.test", Origin="http://tools.test") == 403
    for origin in ["https://app.test", "null", "http://localhost:1"]:
        assert status(Origin=origin) == 403
    claw.configure(
        {"http": {"allowedHosts": ["Tools.test"], "allowedOrigins": ["https://app.test/"]}}
    )
    until(lambda: status(Host="tools.test:8080") == 200)
    assert status(Origin="https://app.test") == 200


def test_a_taken_port_leaves_the_running_host_to_its_clients(claw):
    client = claw.spawn("mcp", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    pid = until(claw.host_pid)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        error = claw.run("serve", "--port", port, code=1).stderr
    assert f"127.0.0.1:{port}" in error and "--port" in error
    assert claw.host_pid() == pid and client.poll() is None


@pytest.mark.parametrize(("token", "status"), [(True, 413), (None, 401)])
def test_a_large_body_is_refused_before_it_is_sent(claw, token, status):
    claw.serve()
    for path in ["/mcp", "/rpc", "/tools/invoke"]:
        assert (
            fetch(claw, path, b"", headers={"Content-Length": 1 << 30}, token=token).status
            == status
        )


def test_a_body_of_unstated_length_is_bounded_too(claw):
    claw.serve()
    assert fetch(claw, "/tools/invoke", (b" " * (1 << 20) for _ in range(70))).status == 413


def test_idle_connections_lock_nobody_out(claw):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    claw.serve()
    address = ("127.0.0.1", urlsplit(claw.url).port)
    with ExitStack() as stack:
        idle = [stack.enter_context(socket.create_connection(address)) for _ in range(1030)]
        assert fetch(claw, "/rpc", request("host.status")).status == 200
        idle[0].settimeout(20)
        assert idle[0].recv(1) == b""


def test_sigterm_fails_readiness_and_lets_requests_finish(claw):
    claw.add_conformance("rust")
    host = claw.serve()
    running = start(claw, "/tools/invoke", {"tool": "tick"})
    until(lambda: ticks(claw))
    release = claw.json("plugins", "inspect", "rust")["dataDir"] + "/release"
    blocked = start(claw, "/tools/invoke", {"tool": "block", "args": {"path": release}})
    assert invoke(claw, "add", a=1, b=2).status == 200
    host.terminate()
    until(lambda: fetch(claw, "/readyz").status == 503)
    assert invoke(claw, "add", a=1, b=2).status == 200
    running.close()
    open(release, "w").close()
    assert text_of(finish(blocked).json["result"]) == "unblocked"
    assert host.wait() == 0


def test_invoke_answers_in_upstreams_shape(claw):
    claw.add_conformance("rust")
    claw.configure({"tools": {"deny": ["shell"]}})
    claw.serve()
    answer = fetch(claw, "/tools/invoke", {"name": "add", "args": {"a": 2, "b": 3}}).json
    assert answer["ok"] is True and text_of(answer["result"]) == "5"
    for refused, status, kind in [
        (invoke(claw, "missing"), 404, "not_found"),
        (invoke(claw, "shell", command="true"), 404, "not_found"),
        (invoke(claw, "add", a="two"), 400, "invalid_request"),
        (invoke(claw, "fail", message="no luck"), 500, "tool_error"),
        (fetch(claw, "/tools/invoke", b"{"), 400, "invalid_request"),
        (fetch(claw, "/tools/invoke"), 405, "method_not_allowed"),
    ]:
        assert (refused.status, refused.json["ok"], refused.json["error"]["type"]) == (
            status,
            False,
            kind,
        )


def test_rpc_is_served_over_http_and_websocket_without_yield(claw):
    host = claw.serve()
    assert fetch(claw, "/rpc", request("host.status")).json["result"]["pid"] == host.pid
    assert fetch(claw, "/rpc", request("host.yield")).json["error"]["code"] == -32601

    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    upgrade["Sec-WebSocket-Key"] = "A" * 22 + "=="
    assert fetch(claw, "/rpc", headers=upgrade, token=None).status == 401
    connection = connect(claw)
    connection.request("GET", "/rpc", headers=upgrade | {"Authorization": f"Bearer {claw.token}"})
    with connection.sock as stream, stream.makefile("rb") as received:
        assert b" 101 " in received.readline()
        until(lambda: received.readline() == b"\r\n")
        text = json.dumps(request("plugins.list")).encode()
        stream.sendall(bytes([0x81, 0x80 | len(text), 0, 0, 0, 0]) + text)
        while (frame := received.read(2))[0] != 0x81:
            received.read(frame[1])
        assert json.loads(received.read(frame[1]))["result"] == []
        host.terminate()
        assert host.wait() == 0
    assert "still running" not in (claw.folder / "serve.log").read_text()


def test_a_rust_guard_blocks_a_python_tool_through_every_front_door(claw):
    claw.add_conformance("rust")
    claw.add("victim", {"victim.py": FORBIDDEN_TOOL}, entry="victim.py")
    claw.serve()
    body, headers = modern_call("forbidden")
    legacy = request("tools/call", name="forbidden")
    for result in [
        claw.call("forbidden", code=1),
        json.loads(claw.run("mcp", input=json.dumps(body)).stdout)["result"],
        fetch(claw, "/mcp", body, headers=headers).json["result"],
        fetch(claw, "/mcp", legacy, headers=MCP_HEADERS).json["result"],
    ]:
        assert result["isError"] and "blocked" in text_of(result)
    invoked = invoke(claw, "forbidden")
    assert (invoked.status, invoked.json["error"]["type"]) == (403, "tool_call_blocked")
    assert (
        fetch(claw, "/rpc", request("tools.call", name="forbidden")).json["error"]["code"] == -31009
    )
    assert not list(claw.state.rglob("ran"))

    claw.entries(rust={"enabled": False})
    until(lambda: invoke(claw, "forbidden").status == 200)
    assert list(claw.state.rglob("ran"))
