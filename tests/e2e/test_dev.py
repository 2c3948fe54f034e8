import json
import os
import signal
import socket
import sys
import urllib.request

import pytest
from authored import author, ids, inside, install, say
from harness import text_of, until, write_files


class Dev:
    def __init__(self, claw, *args):
        self.file = claw.folder / "dev.log"
        with open(self.file, "wb") as log:
            self.process = claw.spawn("plugin", "dev", "--yes", *args, stderr=log)
        self.shows("Loaded demo")

    def shows(self, text):
        until(lambda: text in self.file.read_text() or self.process.poll() is not None)
        assert text in self.file.read_text()

    def end(self):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(60) == 0, self.file.read_text()


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def test_a_save_reloads_and_a_broken_one_leaves_the_old_code_serving(claw, tmp_path):
    write_files(tmp_path / "src", {"lib/helper.py": "MARK = 1"})
    dev = Dev(claw, author(tmp_path / "src", top="from lib.helper import MARK"))
    inside(claw, "print('a line for the log')")
    dev.shows("a line for the log")
    write_files(tmp_path / "src", {"lib/helper.py": "MARK = 22"})
    dev.shows("Reloaded demo")
    assert inside(claw, "MARK") == "22"
    write_files(tmp_path / "src", {"lib/helper.py": "MARK = ("})
    dev.shows("error: ")
    dev.shows("SyntaxError")
    assert inside(claw, "MARK") == "22"
    write_files(tmp_path / "src", {"lib/helper.py": "MARK = 333"})
    until(lambda: inside(claw, "MARK") == "333")
    dev.end()
    assert ids(claw) == []


@pytest.mark.parametrize("killed", [False, True])
def test_the_installed_version_comes_back(claw, tmp_path, killed):
    claw.serve()
    install(claw, author(tmp_path / "released"))
    index = (claw.state / "plugins/installed.json").read_text()
    dev = Dev(claw, author(tmp_path / "clone", word="two"))
    dev.shows("uses the data, secrets and grants")
    assert say(claw) == "two"
    if killed:
        dev.process.kill()
        dev.process.wait()
        claw.run("plugin", "update", "demo")
    else:
        assert "plugin dev" in claw.run("plugin", "uninstall", "demo", code=1).stderr
        dev.end()
    assert say(claw) == "one"
    assert (claw.state / "plugins/installed.json").read_text() == index


class Adapter:
    """A client of the Debug Adapter Protocol, as an editor is."""

    def __init__(self, connection):
        self.stream = connection.makefile("rwb")
        self.sent = 0

    def ask(self, command, **arguments):
        self.sent += 1
        body = json.dumps(
            {"seq": self.sent, "type": "request", "command": command, "arguments": arguments}
        )
        self.stream.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        self.stream.flush()
        return self.hear("request_seq", self.sent) if command != "attach" else None

    def hear(self, key, value):
        while True:
            length = int(self.stream.readline().split()[1])
            self.stream.readline()
            message = json.loads(self.stream.read(length))
            if message.get(key) == value:
                return message.get("body")


def test_debugpy_stops_a_sandboxed_plugin_past_its_deadline(claw, tmp_path, port):
    claw.env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), claw.env["PATH"]])
    claw.entries(demo={"limits": {"callTimeout": "1ms"}})
    main = author(tmp_path / "src") / "main.py"
    line = next(n for n, text in enumerate(main.read_text().splitlines(), 1) if "word.txt" in text)
    dev = Dev(claw, main.parent, "--debug", port)
    assert claw.json("plugin", "inspect", "demo")["sandboxed"]
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        adapter = Adapter(connection)
        adapter.ask("initialize", adapterID="test", pathFormat="path", linesStartAt1=True)
        adapter.ask("attach", justMyCode=False)
        adapter.ask("setBreakpoints", source={"path": str(main)}, breakpoints=[{"line": line}])
        adapter.ask("configurationDone")
        control = claw.control()
        call = control.start_call("demo_say")
        thread = adapter.hear("event", "stopped")["threadId"]
        assert adapter.ask("stackTrace", threadId=thread)["stackFrames"][0]["name"] == "say"
        adapter.ask("continue", threadId=thread)
        assert text_of(control.wait(call)) == "one"
        adapter.stream.close()
    dev.end()


def test_nodes_inspector_attaches_and_is_gone_afterwards(claw, tmp_path, port):
    claw.serve()
    manifest = {"name": "demo", "entry": "index.cjs", "permissions": {}}
    files = {"openclaw_plugin.yaml": manifest, "index.cjs": "exports.register = () => {};"}
    install(claw, write_files(tmp_path / "src", files))
    dev = Dev(claw, "src", "--debug", port)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://127.0.0.1:{port}/json") as answer:
        target = json.load(answer)[0]["id"]
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        headers = f"Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Key: {'A' * 22}=="
        connection.sendall(
            f"GET /{target} HTTP/1.1\r\nHost: 127.0.0.1\r\n{headers}\r\n\r\n".encode()
        )
        assert b" 101 " in connection.recv(4096)
        dev.shows("Debugger attached")
    assert "--debug PORT" in claw.run("plugin", "dev", "src", "--debug", port, code=1).stderr
    dev.end()
    assert claw.plugin("demo")["state"] == "running"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
