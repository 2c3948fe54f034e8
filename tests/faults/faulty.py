"""Drives the plugin of plugins/README.md on a running host."""

import contextlib
import shutil
import threading
from pathlib import Path

import psutil
import pytest
from harness import BUILT, RpcError, is_gone, text_of, until

SOURCES = Path(__file__).resolve().parent / "plugins"
ENTRIES = {
    "python": {"entry": "faulty.py"},
    "node": {"entry": "index.cjs"},
    "rust": {"command": ["./faulty-plugin"]},
}
MIB = 1 << 20
BAD_MESSAGE, FAILED, TIMEOUT, CRASHED = -32700, -31000, -31002, -31003
TOO_LARGE, BUSY, UNAVAILABLE = -31004, -31005, -31007
# One child of each kind that outlives a careless stop: in a new session, stopped, and orphaned.
FAMILY = "setsid sleep 600 & (setsid sh -c 'kill -STOP $$' &); (sleep 600 &); exec sleep 600"
# Each is one line for descriptor 4, in which `#` counts up.
FLOODS = {
    "requests": '{"id":#,"method":"store/get","params":{"key":"k"}}\n',
    "unknown requests": '{"id":#,"method":"nothing"}\n',
    "logs": '{"method":"log","params":{"level":"info","message":"line #"}}\n',
    "metrics": '{"method":"metrics/record","params":{"name":"m#","value":1}}\n',
    "garbage": "#\xff\n",
    "blank lines": "\n" * 100,
    "stray answers": '{"id":1000000000#,"result":1}\n',
    "registrations": '{"method":"registrations/changed","params":{"tools":'
    '[{"name":"echo"},{"name":"write"},{"name":"shell"},{"name":"t#"}]}}\n',
}


def add_faulty(claw, id, language="rust", fault=""):
    folder = claw.folder / "staged" / id
    if language == "rust":
        folder.mkdir(parents=True)
        shutil.copy(BUILT / "faulty-plugin", folder)
    else:
        shutil.copytree(SOURCES / language, folder)
    return claw.add(id, {"fault": fault}, **ENTRIES[language])


def private_memory(pid):
    memory = psutil.Process(pid).memory_info()
    return memory.rss - memory.shared


def all_gone(processes):
    return all(is_gone(process.pid) for process in processes)


def refusal(action, /, *args, **keywords):
    with pytest.raises(RpcError) as raised:
        action(*args, **keywords)
    return raised.value


class Rig:
    """Add plugins, then `serve`."""

    def __init__(self, claw):
        self.claw = claw
        self.entries = {}

    def add(self, id="bad", language="rust", fault="", **limits):
        self.entries[id] = {"limits": limits}
        return Faulty(self, id, add_faulty(self.claw, id, language, fault))

    def serve(self, wait=True):
        self.claw.entries(**self.entries)
        self.host = self.claw.serve()
        self.control = self.claw.control()
        if wait:
            until(lambda: all(p["state"] in ("running", "failed") for p in self.summaries()))

    def start(self, language="rust", **limits):
        """The plugin `bad`, running alone."""
        plugin = self.add(language=language, **limits)
        self.serve()
        return plugin

    def summaries(self):
        return self.control.ask("host.status")["plugins"]

    def processes(self):
        return psutil.Process(self.host.pid).children(recursive=True)


class Faulty:
    def __init__(self, rig, id, folder):
        self.rig, self.id, self.folder = rig, id, folder

    def start(self, tool, /, **arguments):
        return self.rig.control.start_call(f"{self.id}__{tool}", **arguments)

    def call(self, tool, /, **arguments):
        result = self.rig.control.wait(self.start(tool, **arguments))
        return result.get("structuredContent") or text_of(result)

    def start_sleeping(self, ms=600_000):
        """A call that the plugin has begun to serve."""
        before = self.log().count("sleeping")
        call = self.start("sleep", ms=ms)
        until(lambda: self.log().count("sleeping") > before)
        return call

    def pid(self):
        return self.call("state")["pid"]

    def summary(self):
        return next(plugin for plugin in self.rig.summaries() if plugin["id"] == self.id)

    def reach(self, state):
        return until(lambda: (summary := self.summary())["state"] == state and summary)

    def log_files(self):
        return sorted((self.rig.claw.state / "host/logs").glob(f"{self.id}.log*"), reverse=True)

    def log(self):
        return "".join(file.read_text("utf-8", "replace") for file in self.log_files())

    def break_at(self, fault):
        (self.folder / "fault").write_text(fault)

    def ask(self, verb):
        return self.rig.control.ask(f"plugins.{verb}", id=self.id)

    def change(self, **entry):
        """Edits the plugin's entry in openclaw.yaml, and waits for the effect."""
        self.rig.entries[self.id].update(entry)
        self.rig.claw.entries(**self.rig.entries)
        self.ask("apply")

    def raise_family(self):
        """Starts FAMILY, and returns the whole tree from the warden down."""
        warden = psutil.Process(self.pid()).parent().parent()
        self.call("shell", command=FAMILY)

        def grown():
            with contextlib.suppress(psutil.NoSuchProcess):
                tree = warden.children(recursive=True)
                sleepers = sum(process.name() == "sleep" for process in tree)
                stopped = any(process.status() == psutil.STATUS_STOPPED for process in tree)
                return sleepers == 3 and stopped and [warden, *tree]

        return until(grown)

    def under_load(self):
        return Load(self.rig.claw.control(), f"{self.id}__echo")


class Load(threading.Thread):
    """Calls a plugin all through a `with` block, and fails if a single call does."""

    def __init__(self, control, tool):
        super().__init__(daemon=True)
        self.control, self.tool = control, tool
        self.answered, self.error, self.is_over = 0, None, False

    def run(self):
        try:
            while not self.is_over:
                values = [str(self.answered + n) for n in range(8)]
                calls = [self.control.start_call(self.tool, value=value) for value in values]
                assert [text_of(self.control.wait(call)) for call in calls] == values
                self.answered += len(calls)
        except Exception as error:
            self.error = error

    def advance(self, calls=16):
        goal = self.answered + calls
        until(lambda: self.error or self.answered >= goal)
        assert self.error is None

    def __enter__(self):
        self.start()
        self.advance()
        return self

    def __exit__(self, failed, *_):
        try:
            if not failed:
                self.advance()
        finally:
            self.is_over = True
            self.join(60)
