"""Drives the real binary on a state directory of its own."""

import itertools
import json
import os
import shutil
import socket
import subprocess
import textwrap
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[2]
BUILT = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug"
BINARY = Path(os.environ.get("OPENCLAW_BINARY", BUILT / "openclaw"))
LANGUAGES = ["python", "node", "rust"]


def until(condition, timeout=60):
    """The first true value of `condition()`. The timeout only keeps a failure from hanging."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def text_of(result):
    return "\n".join(block["text"] for block in result["content"] if block["type"] == "text")


def write_files(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = textwrap.dedent(content) if isinstance(content, str) else json.dumps(content)
        path.write_text(text, "utf-8")
    return folder


class RpcError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]
        self.hint = (error.get("data") or {}).get("hint", "")


class Control:
    """A client of the control socket, for tests that make many calls or overlap them."""

    def __init__(self, state):
        self.socket = socket.socket(socket.AF_UNIX)
        folder = os.open(state / "host", os.O_RDONLY)
        try:
            self.socket.connect(f"/dev/fd/{folder}/control.sock")
        finally:
            os.close(folder)
        self.lines = self.socket.makefile("rb")
        self.pid = json.loads(self.lines.readline())["params"]["pid"]
        self.ids = itertools.count(1)
        self.early = {}

    def send(self, method, **params):
        request = {"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": params}
        self.socket.sendall(json.dumps(request).encode() + b"\n")
        return request["id"]

    def wait(self, request):
        while request not in self.early:
            answer = json.loads(self.lines.readline())
            self.early[answer["id"]] = answer
        answer = self.early.pop(request)
        if "error" in answer:
            raise RpcError(answer["error"])
        return answer["result"]

    def ask(self, method, **params):
        return self.wait(self.send(method, **params))

    def start_call(self, tool, /, **arguments):
        return self.send("tools.call", name=tool, arguments=arguments)

    def call(self, tool, /, **arguments):
        return self.wait(self.start_call(tool, **arguments))

    def close(self):
        self.lines.close()
        self.socket.close()


class Claw:
    def __init__(self, folder, cache):
        self.folder = folder
        self.state = folder / "state"
        self.state.mkdir()
        self.env = {
            **os.environ,
            "OPENCLAW_STATE_DIR": str(self.state),
            "XDG_CACHE_HOME": str(cache),
        }
        # Node takes 55 ms to read these at each start, and no test leaves this machine.
        self.env.pop("NODE_EXTRA_CA_CERTS", None)
        self.env.pop("OPENCLAW_TOKEN", None)
        self.binary = BINARY
        # For subprocess, such as the user to run as.
        self.options = {}
        self.processes = []
        self.controls = []

    def run(self, *args, code=0, input="", env=None, cwd=None):
        done = subprocess.run(
            [self.binary, *map(str, args)],
            env={**self.env, **(env or {})},
            input=input,
            cwd=cwd or self.folder,
            capture_output=True,
            encoding="utf-8",
            **self.options,
        )
        assert code is None or done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def call(self, tool, /, code=0, **arguments):
        """MCP's tool result, through the command line."""
        return self.json(
            "tools", "call", tool, "--args", "-", input=json.dumps(arguments), code=code
        )

    def plugin(self, id):
        return next(plugin for plugin in self.json("plugins", "list") if plugin["id"] == id)

    def tool_names(self):
        return [tool["name"] for tool in self.json("tools", "list")["tools"]]

    def log(self, id):
        return self.run("plugins", "logs", id).stdout

    def configure(self, config):
        """Writes openclaw.yaml, from text or from a dict, in one step."""
        write_files(self.folder, {"staged.yaml": config})
        (self.folder / "staged.yaml").rename(self.state / "openclaw.yaml")

    def entries(self, **entries):
        self.configure({"plugins": {"entries": entries}})

    def add(self, id, files, **manifest):
        """A plugin copied in by hand; keywords are fields of its openclaw_plugin.yaml."""
        manifest = {"name": id, "version": "1.0.0", **manifest}
        staged = write_files(
            self.folder / "staged" / id, {"openclaw_plugin.yaml": manifest, **files}
        )
        (self.state / "plugins").mkdir(exist_ok=True)
        return staged.rename(self.state / "plugins" / id)

    def add_conformance(self, language, id=None, **manifest):
        """The plugin of tests/conformance/README.md. Its tools also answer to `<id>__<tool>`."""
        id, source = id or language, ROOT / "tests/conformance" / language
        if language == "rust":
            (self.folder / "staged" / id).mkdir(parents=True)
            shutil.copy(BUILT / "conformance-plugin", self.folder / "staged" / id)
            return self.add(id, {}, command=["./conformance-plugin"], **manifest)
        main = {"python": "conformance_plugin.py", "node": "index.cjs"}[language]
        return self.add(id, {main: (source / main).read_text("utf-8")}, entry=main, **manifest)

    def spawn(self, *args, **options):
        """A command left running, which is ended with the test."""
        options = {"env": self.env, "cwd": self.folder, **self.options, **options}
        self.processes.append(subprocess.Popen([self.binary, *map(str, args)], **options))
        return self.processes[-1]

    def serve(self, *args):
        """Starts `openclaw serve`, waits until it listens, and sets `url` and `token`."""
        args = args if "--port" in args else ("--port", 0, *args)
        with open(self.folder / "serve.log", "ab") as log:
            host = self.spawn("serve", *args, stderr=log)
        until(lambda: host.poll() is not None or self.host_pid() == host.pid)
        assert host.poll() is None, (self.folder / "serve.log").read_text()
        self.url = self.json("status")["url"]
        self.token = (
            self.env.get("OPENCLAW_TOKEN") or (self.state / "host/token").read_text().strip()
        )
        return host

    def serve_registry(self):
        """Starts `openclaw registry serve`, and returns its address."""
        registry = self.spawn("registry", "serve", "--port", "0", stderr=subprocess.PIPE)
        return registry.stderr.readline().decode().split()[-1]

    def host_pid(self):
        done = self.run("status", "--json", code=None)
        return json.loads(done.stdout)["pid"] if done.returncode == 0 else None

    def control(self):
        self.controls.append(Control(self.state))
        return self.controls[-1]

    def close(self):
        for control in self.controls:
            control.close()
        for process in reversed(self.processes):
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()
            for stream in (process.stdin, process.stdout, process.stderr):
                if stream and not stream.closed:
                    getattr(stream, "raw", stream).close()
