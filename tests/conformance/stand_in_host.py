"""The host's side of the protocol, against one real plugin process."""

import base64
import contextlib
import itertools
import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
DEADLINE = 30
MAX_FRAME = 64 * 1024 * 1024
REGISTRY = [{"id": "other", "version": "2.0.0", "tools": ["search"], "hooks": ["message_sent"]}]


def python_command():
    interpreter = os.environ.get("PLUGIN_PYTHON", sys.executable)
    return [interpreter, "-u", "-s", REPOSITORY / "sdk-python/src/run_plugin.py"]


def python_entry(*paths, **fields):
    entry = {"dialect": "openclaw", "main": None, "tools": [], "hooks": []}
    return {**entry, "paths": [str(path) for path in paths], **fields}


def eventually(condition):
    """The first truthy value of `condition()`."""
    deadline = time.monotonic() + DEADLINE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)
    return value


def encode(message):
    text = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False, separators=(",", ":"))
    return f"{text}\n".encode()


def decode(line):
    """Stricter than `json.loads`, as the host is."""
    assert len(line) - 1 <= MAX_FRAME, f"a frame of {len(line) - 1} bytes"

    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    message = json.loads(line.decode(), parse_constant=refuse)
    if b"\\ud" in line or b"\\uD" in line:
        json.dumps(message, ensure_ascii=False).encode()  # Raises on a lone surrogate.
    assert message["jsonrpc"] == "2.0"
    if "id" in message:
        order = list(message)
        assert {"result", "params", "error"}.isdisjoint(order[: order.index("id")])
    return message


class Host:
    """Records all that the plugin sends, and serves its store from `self.store`.

    Its calls to other plugins are left for the test to answer.
    """

    def __init__(self, command, entry, root, scratch):
        self.entry, self.root = entry, root
        self.data_dir = scratch / "data"
        self.data_dir.mkdir(parents=True)
        self.messages = []
        self.store = {}
        self.store_error = None
        self._answers = {}
        self._ids = itertools.count(1)
        self._changed = threading.Condition()
        self._writing = threading.Lock()
        self._ended = None
        self._output = scratch / "output"
        environment = {
            "PATH": os.environ["PATH"],
            "LANG": "C",
            "LC_ALL": "C",
            "HOME": str(self.data_dir),
            "OPENCLAW_DATA_DIR": str(self.data_dir),
            "OPENCLAW_PLUGIN_ID": "conformance",
        }
        with self._output.open("ab") as output:
            self.process = subprocess.Popen(
                ["sh", "-c", 'exec "$@" 3<&0 4>&1 0</dev/null 1>&2', "sh", *command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                cwd=root,
                env=environment,
                start_new_session=True,
            )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self._reader.join(DEADLINE)
        self.process.stdout.close()
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()

    def output(self):
        """What the plugin printed to stdout and stderr."""
        return self._output.read_text("utf-8", errors="replace")

    def write(self, data):
        with self._writing:
            self.process.stdin.write(data)
            self.process.stdin.flush()

    def notify(self, method, params):
        self.write(encode({"method": method, "params": params}))

    def prepare(self, method, params):
        """A request's id and its line, for a test that writes the line in its own way."""
        request_id = next(self._ids)
        return request_id, encode({"id": request_id, "method": method, "params": params})

    def send(self, method, params):
        request_id, line = self.prepare(method, params)
        self.write(line)
        return request_id

    def wait(self, condition):
        with self._changed:
            self._changed.wait_for(lambda: condition() or self._ended, DEADLINE)
            value = condition()
        assert value, f"{self._ended or 'timed out'}; the plugin printed:\n{self.output()}"
        return value

    def answered(self, request_id):
        return request_id in self._answers

    def answer(self, request_id):
        return self.wait(lambda: self._answers.get(request_id))

    def result(self, request_id):
        answer = self.answer(request_id)
        assert "error" not in answer, answer["error"]
        return answer["result"]

    def error(self, request_id):
        answer = self.answer(request_id)
        assert "result" not in answer, str(answer)[:200]
        return answer["error"]

    def sent(self, method):
        """The params of each request or notification of this kind so far."""
        return [message["params"] for message in self.messages if message.get("method") == method]

    def logged(self, text):
        return self.wait(lambda: [log for log in self.sent("log") if text in log["message"]])[0]

    def initialize(self, **fields):
        plugin = {
            "id": "conformance",
            "version": "1.0.0",
            "description": "A plugin under test",
            "root": str(self.root),
            "dataDir": str(self.data_dir),
        }
        params = {"protocolVersions": [1], "apiVersion": "1.0.0", "plugin": plugin}
        return self.send("initialize", {**params, "entry": self.entry, **fields})

    def start(self, config=None, **fields):
        """Go through the stages before the first call."""
        self.result(self.initialize(**fields))
        self.registrations = self.result(self.send("configure", {"config": config or {}}))
        self.tools = {tool["name"]: tool for tool in self.registrations.get("tools", [])}
        self.hooks = {hook["event"]: hook for hook in self.registrations.get("hooks", [])}
        self.routes = {route["path"]: route for route in self.registrations.get("routes", [])}
        self.result(self.send("activate", {"plugins": REGISTRY}))
        return self

    def begin(self, tool, /, **arguments):
        return self.send("tools/call", {"name": tool, "arguments": arguments})

    def call(self, tool, /, **arguments):
        return self.result(self.begin(tool, **arguments))

    def failure(self, tool, /, **arguments):
        return self.error(self.begin(tool, **arguments))

    def emit(self, event, payload, context=None, spelling=None, **fields):
        spelling = spelling or event
        params = {"handler": self.hooks[spelling]["id"], "event": event, "spelling": spelling}
        params |= {"payload": payload, "context": context or {}}
        return self.send("hooks/call", params | fields)

    def http(self, path, method="GET", rest="", headers=(), body=b""):
        params = {"route": self.routes[path]["id"], "method": method, "url": path + rest}
        params |= {"headers": list(headers), "body": base64.b64encode(body).decode()}
        return self.send("http/request", params)

    def unload(self):
        """End descriptor 3, and return the exit code."""
        with self._writing:
            self.process.stdin.close()
        return self.process.wait(DEADLINE)

    def _read(self):
        ended = "the plugin closed descriptor 4"
        try:
            for line in self.process.stdout:
                self._receive(decode(line))
        except Exception as error:
            ended = f"the plugin broke the protocol: {error!r}"
        with self._changed:
            self._ended = ended
            self._changed.notify_all()

    def _receive(self, message):
        with self._changed:
            self.messages.append(message)
            if "method" not in message:
                assert message["id"] is None or not self.answered(message["id"]), "a second answer"
                self._answers[message["id"]] = message
            elif "id" in message and not message["method"].endswith("/call"):
                line = encode({"id": message["id"], **self._serve(message)})
                # From another thread, so that reading goes on while a long write is under way.
                threading.Thread(target=self.write, args=(line,), daemon=True).start()
            self._changed.notify_all()

    def _serve(self, request):
        if self.store_error:
            return {"error": self.store_error}
        params, store = request["params"], self.store
        key = params.get("key")
        match request["method"]:
            case "store/get":
                return {"result": {"value": store[key]} if key in store else {}}
            case "store/set":
                store[key] = params["value"]
                return {"result": {}}
            case "store/delete":
                deleted = key in store
                store.pop(key, None)
                return {"result": {"deleted": deleted}}
            case "store/keys":
                prefix = params.get("prefix") or ""
                return {"result": {"keys": sorted(k for k in store if k.startswith(prefix))}}
        return {"error": {"code": -32601, "message": "Unknown method"}}
