"""The files of examples/deploy, as far as they run without a container engine or an init system."""

import ctypes
import ctypes.util
import errno
import itertools
import json
import re
import shutil
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from types import SimpleNamespace

import pytest
from harness import BINARY, ROOT, Claw, text_of, until, write_files
from http_client import MCP_HEADERS, fetch, invoke, modern_call, request
from ordinary_user import home, needs_mounts, run_as_nobody

DEPLOY = ROOT / "examples/deploy"
NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
needs_systemd = pytest.mark.skipif(
    not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed"
)
WORKER = {
    "openclaw_plugin.yaml": "{name: worker, version: 1.0.0, entry: worker.py, permissions: {}}",
    "worker.py": """
        import asyncio, os, tempfile
        from openclaw import PluginBase, hook, tool

        assert "BROKEN" not in os.environ

        class Worker(PluginBase):
            @tool
            async def work(self, job: str, seconds: float = 0) -> str:
                await asyncio.sleep(seconds)
                print("did", job, flush=True)
                await self.store.set("last", job)
                return job

            @tool
            def look(self, path: str) -> str:
                with tempfile.NamedTemporaryFile() as own:
                    os.chmod(own.name, 0o640)
                    mode = os.stat(own.name).st_mode & 0o777
                try:
                    return open(path).read()
                except PermissionError:
                    return f"denied to {os.getuid()}, mode {mode:o}"

            @hook("before_tool_call")
            def check(self, ctx):
                if ctx.params.get("job") == "forbidden":
                    ctx.block("not this job")
    """,
}


def write_lock(claw):
    """A lock file with a Python and a TypeScript plugin beside it."""
    folder = claw.folder / "locked"
    write_files(folder / "worker", WORKER)
    shutil.copytree(ROOT / "examples/typescript", folder / "clock")
    elsewhere = {"OPENCLAW_STATE_DIR": str(claw.folder / "author")}
    claw.run("plugin", "install", folder, "--yes", env=elsewhere)
    claw.run("plugin", "lock", folder / "openclaw.lock", env=elsewhere)
    return folder / "openclaw.lock"


def free_ports(count):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [it.getsockname()[1] for it in sockets]


def wait_until_ready(server):
    def is_ready():
        with suppress(ConnectionError):
            return fetch(server, "/readyz", token=None).status == 200

    until(is_ready)


def check_that_plugins_serve_confined(claw):
    assert invoke(claw, "work", job="one").status == 200
    assert invoke(claw, "work", job="forbidden").status == 403
    assert invoke(claw, "current_time", zone="UTC").status == 200
    seen = text_of(invoke(claw, "look", path=str(claw.state / "host/token")).json["result"])
    assert re.fullmatch(r"denied to \d+, mode 640", seen)
    return seen


def start_nginx(claw, ports):
    site = (DEPLOY / "nginx.conf").read_text()
    for written, port in zip([18910, 18911, 18912], ports, strict=True):
        site = site.replace(f":{written}", f":{port}")
    kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    temp = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    main = f"daemon off; pid pid; events {{}} http {{ access_log off; {temp} include site.conf; }}"
    folder = write_files(claw.folder / "nginx", {"nginx.conf": main, "site.conf": site})
    command = [NGINX, "-p", folder, "-c", "nginx.conf", "-e", "error.log"]
    claw.processes.append(subprocess.Popen(command))


def call_over_mcp(front, is_modern, **arguments):
    body, headers = modern_call("work", **arguments)
    if not is_modern:
        body = request("tools/call", name="work", arguments=arguments)
        headers = MCP_HEADERS | {"MCP-Protocol-Version": "2025-11-25"}
    answer = fetch(front, "/mcp", body, headers=headers | {"Host": "tools.example.com"})
    assert answer.status == 200, answer.body
    return text_of(answer.json["result"])


@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
def test_two_replicas_behind_nginx_run_each_call_once_through_a_rolling_restart(claw, cache):
    lock, ports = write_lock(claw), free_ports(3)
    front = SimpleNamespace(url=f"http://127.0.0.1:{ports[0]}", token="shared-token")
    jobs, answered, stop, replicas = itertools.count(), [], threading.Event(), {}

    def load(is_modern, seconds):
        while not stop.is_set():
            job = str(next(jobs))
            assert call_over_mcp(front, is_modern, job=job, seconds=seconds) == job
            assert "not this job" in call_over_mcp(front, is_modern, job="forbidden")
            answered.append(job)

    def done_by(replica):
        return re.findall(r'"did (\d+)"', (replica.folder / "serve.log").read_text())

    def see_work_done(replica):
        enough = len(done_by(replica)) + 20
        until(lambda: len(done_by(replica)) > enough or any(it.done() for it in callers))

    with ExitStack() as cleanup:
        for port in ports[1:]:
            (folder := claw.folder / str(port)).mkdir()
            replica = replicas[port] = cleanup.enter_context(closing(Claw(folder, cache)))
            replica.env.update(OPENCLAW_TOKEN=front.token, OPENCLAW_LOG_FORMAT="json")
            shutil.copy(DEPLOY / "openclaw.yaml", replica.state)
            replica.run("plugin", "sync", lock, "--yes")
            replica.serve("--port", port)
        start_nginx(claw, ports)
        wait_until_ready(front)
        assert fetch(front, "/metrics", headers={"Host": "other.example.com"}).status == 403

        pool = cleanup.enter_context(ThreadPoolExecutor(6))
        cleanup.callback(stop.set)
        kinds = itertools.product([True, False], [0.01, 0.1, 0.5])
        callers = [pool.submit(load, *kind) for kind in kinds]
        for port, replica in [*replicas.items()] * 2:
            see_work_done(replica)
            replica.processes[-1].terminate()
            assert replica.processes[-1].wait() == 0
            replica.serve("--port", port)
            wait_until_ready(replica)
            see_work_done(replica)

    for caller in callers:
        caller.result()
    assert sorted(job for it in replicas.values() for job in done_by(it)) == sorted(answered)


def start_replica(claw, volume):
    host = claw.spawn("replica", "serve", "--port", 0, stderr=subprocess.PIPE)
    claw.url = json.loads(host.stderr.readline())["message"].split()[-1]
    claw.token = (volume / "host/token").read_text().strip()
    wait_until_ready(claw)
    return host


@needs_mounts
def test_a_baked_replica_serves_as_an_ordinary_user_on_a_read_only_root():
    with home() as claw:
        lock, volume = write_lock(claw), claw.folder / "data"
        for folder in [volume, claw.folder / "bin"]:
            folder.mkdir()
        for program in [BINARY, DEPLOY / "replica"]:
            shutil.copy(program, claw.folder / "bin")
        claw.env.update(OPENCLAW_VOLUME=str(volume), OPENCLAW_LOG_FORMAT="json")
        run_as_nobody(claw, "replica")
        claw.run("bake", lock)
        for folder in [lock.parent, claw.folder / ".cache"]:
            shutil.rmtree(folder)

        mounts = f"""
            mount --bind {volume} {volume}
            findmnt --list --noheadings --output TARGET | while read -r target; do
                case $target in /proc*|{volume}) ;; *) mount -o remount,bind,ro "$target";; esac
            done
        """
        run_as_nobody(claw, "env", mounts)
        for place in [claw.state / "plugins/new", "/tmp/new"]:
            assert "Read-only" in claw.run("touch", place, code=1).stderr

        host = start_replica(claw, volume)
        assert "denied to 0," not in check_that_plugins_serve_confined(claw)
        host.terminate()
        assert [it for it in host.stderr if json.loads(it)["level"] != "INFO"] == []
        assert host.wait() == 0

        # On an empty volume, a guard that has never loaded there still denies.
        for folder in volume.iterdir():
            shutil.rmtree(folder)
        claw.entries(worker={"env": {"BROKEN": "yes"}})
        start_replica(claw, volume)
        assert invoke(claw, "current_time", zone="UTC").status == 403


@needs_systemd
def test_systemd_accepts_the_unit(tmp_path):
    unit = (DEPLOY / "openclaw.service").read_text().replace("/usr/local/bin/openclaw", str(BINARY))
    file = write_files(tmp_path, {"openclaw.service": unit}) / "openclaw.service"
    done = subprocess.run(["systemd-analyze", "verify", file], capture_output=True, text=True)
    assert done.returncode == 0 and "openclaw" not in done.stderr, done.stderr


def system_calls(names):
    for name in names:
        if name.startswith("@"):
            listed = subprocess.check_output(["systemd-analyze", "syscall-filter", name], text=True)
            yield from system_calls(re.findall(r"^ +([@\w-]+)$", listed, re.MULTILINE))
        else:
            yield name


@needs_systemd
def test_plugins_install_and_stay_confined_under_the_units_system_call_filter(claw):
    """The filter is loaded with libseccomp, as systemd does it."""
    unit = (DEPLOY / "openclaw.service").read_text()
    seccomp = ctypes.CDLL(ctypes.util.find_library("seccomp"))
    seccomp.seccomp_init.restype = ctypes.c_void_p
    refuse = 0x0005_0000 | getattr(errno, re.search("SystemCallErrorNumber=(.*)", unit)[1])
    allow, rules = 0x7FFF_0000, ctypes.c_void_p(seccomp.seccomp_init(refuse))
    for name in system_calls(re.search("SystemCallFilter=(.*)", unit)[1].split()):
        if (number := seccomp.seccomp_syscall_resolve_name(name.encode())) >= 0:
            assert seccomp.seccomp_rule_add(rules, allow, number, 0) == 0

    def load_filter():
        assert seccomp.seccomp_load(rules) == 0

    lock = write_lock(claw)
    claw.options = {"preexec_fn": load_filter}
    claw.run("plugin", "sync", "--yes", "--prune", lock)
    claw.serve()
    check_that_plugins_serve_confined(claw)
