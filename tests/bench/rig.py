"""State folders, servers and the load driver, for the benchmarks."""

import contextlib
import json
import os
import random
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILT = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
PEERS = ROOT / "target/peers"
OPENCLAW, PEER = str(BUILT / "release/openclaw"), str(BUILT / "stock/bench-peer")
PINNED = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
TOKEN = "benchmark-token"
MARK = "needle"
# The share of a core that the driver took in each run of throughput.
DRIVER_LOADS = []

SCRATCH = tempfile.TemporaryDirectory(prefix="bench")
os.environ.update(XDG_CACHE_HOME=f"{SCRATCH.name}/cache", OPENCLAW_TOKEN=TOKEN)
# It adds 55 ms to every start of Node, ours and the peers' alike.
os.environ.pop("NODE_EXTRA_CA_CERTS", None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@dataclass
class Row:
    """Two measurements to compare. A case yields rows, and keeps what they need until the next."""

    name: str
    unit: str
    ours: Callable[[], float] | None
    against: str = ""
    theirs: Callable[[], float] | None = None
    # How many times better it should be, or how many times as much it may take.
    goal: float = 0
    within: float = 0


def folder():
    return Path(tempfile.mkdtemp(dir=SCRATCH.name))


def prose(size, alphabet):
    """Text of about `size` bytes, with the line breaks and quotes that real text has."""
    rng = random.Random(size)
    words = ["".join(rng.choices(alphabet, k=rng.randint(2, 9))) for _ in range(500)]
    page = " ".join(rng.choices([*words, *["\n", '"'] * 25], k=4000)).encode()
    return (page * (size // len(page) + 1))[:size].decode(errors="ignore") + MARK


def records(count):
    rows = [
        {"id": n, "name": f"行 {n}", "tags": ["a", "b"], "at": {"x": n / 7, "y": None}}
        for n in range(count)
    ]
    return {"rows": rows, "mark": MARK}


LATIN, CHINESE = "abcdefghijklmnopqrstuvwxyz", [chr(0x4E00 + 7 * n) for n in range(2000)]
PAYLOADS = {
    "64 B": lambda: ("echo", {"text": MARK.rjust(64, "x")}),
    "64 B, sync": lambda: ("echo_sync", {"text": MARK.rjust(64, "x")}),
    "2 KiB Chinese": lambda: ("echo", {"text": prose(2 << 10, CHINESE)}),
    "2 KiB nested": lambda: ("echo_json", {"value": records(25)}),
    "4 MiB": lambda: ("echo", {"text": MARK.rjust(4 << 20, "x")}),
    "4 MiB Chinese": lambda: ("echo", {"text": prose(4 << 20, CHINESE)}),
    "1 MiB nested": lambda: ("echo_json", {"value": records(12_000)}),
    "40 MiB": lambda: ("echo", {"text": MARK.rjust(40 << 20, "x")}),
}


def rpc(method, **params):
    return {"jsonrpc": "2.0", "id": "@ID@", "method": method, "params": params}


def tool_call(payload="64 B", method="tools/call", prefix=""):
    name, arguments = PAYLOADS[payload]()
    return rpc(method, name=prefix + name, arguments=arguments)


def drive(request, *door, env=None, pinned=False, expect=MARK, **load):
    """What the driver measured. `load` holds its options, such as in_flight and warm_up."""
    file = Path(SCRATCH.name, "request.json")
    text = json.dumps(request, ensure_ascii=False, separators=(",", ":"))
    file.write_text(text.replace('"@ID@"', "@ID@"), "utf-8")
    options = [f"--{name.replace('_', '-')}={value}" for name, value in load.items()]
    command = [
        BUILT / "release/bench-driver",
        "--request",
        file,
        "--expect",
        expect,
        *options,
        *door,
    ]
    measured = json.loads(subprocess.check_output([*(PINNED if pinned else []), *command], env=env))
    if load.get("in_flight", 1) > 1 and door[0] != "library":
        DRIVER_LOADS.append(measured["driverLoad"])
    return measured


def stdio(command, request=None, env=None, **load):
    return drive(request or tool_call(), "stdio", "--mcp", "--", *command, env=env, **load)


def timed(command, env=None):
    """Milliseconds."""
    start = time.perf_counter()
    subprocess.run(command, env=env, check=True, capture_output=True)
    return (time.perf_counter() - start) * 1e3


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def until(condition):
    deadline = time.monotonic() + 180
    while True:
        with contextlib.suppress(OSError):
            if condition():
                return
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)


@contextlib.contextmanager
def running(command, env=None):
    with open(Path(SCRATCH.name, "servers.log"), "ab") as log:
        process = psutil.Popen(command, env=env, stdout=log, stderr=log, stdin=subprocess.DEVNULL)
    try:
        yield process
    finally:
        tree = [process, *process.children(recursive=True)]
        process.terminate()
        for left in psutil.wait_procs(tree, timeout=20)[1]:
            left.kill()


def memory(process):
    """Proportional set size, in MiB."""
    members = [process, *process.children(recursive=True)]
    return sum(member.memory_full_info().pss for member in members) / 2**20


class State:
    """A state folder. Everything is as users get it: sandbox, validation and supervision are on."""

    def __init__(self, language=None, copies=1, config=None, **variables):
        self.path = folder()
        self.env = {**os.environ, "OPENCLAW_STATE_DIR": str(self.path)}
        self.mcp = [OPENCLAW, "mcp"]
        ids = [f"bench{n or ''}" for n in range(copies if language else 0)]
        for id in ids:
            self.lay_out(self.path / "plugins" / id, id, language)
        entries = {id: {"env": {name: str(n) for name, n in variables.items()}} for id in ids}
        (self.path / "openclaw.yaml").write_text(
            json.dumps({"plugins": {"entries": entries}, **(config or {})})
        )
        self.run("plugins", "list")

    @staticmethod
    def lay_out(place, id, language):
        if language == "rust":
            place.mkdir(parents=True)
            shutil.copy(BUILT / "stock/bench-plugin", place)
        else:
            shutil.copytree(HERE / "plugins" / language, place)
        code = {
            "rust": {"command": ["./bench-plugin"]},
            "python": {"entry": "bench_plugin.py"},
            "node": {"entry": "index.js"},
        }[language]
        (place / "openclaw_plugin.yaml").write_text(
            json.dumps({"name": id, "version": "1.0.0", **code})
        )
        return place

    def run(self, *args):
        """Milliseconds."""
        return timed([OPENCLAW, *args], self.env)

    def json(self, *args):
        return json.loads(subprocess.check_output([OPENCLAW, *args, "--json"], env=self.env))

    def wait_until_left(self):
        """So that the last command's host is not part of the next measurement."""
        until(lambda: self.json("status")["pid"] is None)
        time.sleep(0.1)

    def stdio(self, request=None, **load):
        self.wait_until_left()
        return stdio(self.mcp, request, self.env, **load)

    @contextlib.contextmanager
    def serving(self):
        self.address = f"127.0.0.1:{free_port()}"
        with running([OPENCLAW, "serve", "--port", self.address.split(":")[1]], self.env) as host:
            until(lambda: self.json("status")["pid"] == host.pid)
            until(lambda: all(it["state"] == "running" for it in self.json("status")["plugins"]))
            yield host

    def post(self, path, request, *headers, **load):
        headers = [f"--header={header}" for header in [f"Authorization: Bearer {TOKEN}", *headers]]
        return drive(request, "http", self.address, path, *headers, **load)

    def control(self, request, **load):
        return drive(request, "socket", self.path / "host/control.sock", **load)
