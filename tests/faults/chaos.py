#!/usr/bin/env python3
"""Calls 20 plugins through `openclaw mcp` while some are killed, frozen, flooding or reloaded.

Run `cargo build` first. OPENCLAW_BINARY names another host, such as a release build. The seed fixes
which disturbance meets which plugin after how many calls; the timing is the machine's.
"""

import argparse
import collections
import contextlib
import json
import os
import random
import re
import select
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from faulty import FAMILY, FLOODS, MIB, add_faulty, private_memory
from harness import LANGUAGES, Claw, RpcError, is_gone, text_of, until
from mcp_client import MODERN_META, RawClient, line

ROLES = ["calm"] * 6 + ["reloaded"] * 5 + ["victim"] * 9
VICTIM_LIMITS = {"callTimeout": "3s", "healthTimeout": "1500ms", "stopTimeout": "1s"}
# For each plugin, so that a frozen one cannot take up all the client's calls.
MOST_IN_FLIGHT = 24
MOST_GROWTH = 4 * MIB
NAMED_ERRORS = "crashed with|was unresponsive|was stopped|is busy|timed out after"
# Each disturbance, and the roles that it meets.
DISTURBANCES = {
    "kill": ["victim"],
    "kill with children": ["victim"],
    "kill the keeper": ["victim"],
    "freeze": ["victim"],
    "flood the link": ["victim"],
    "flood stderr": ["victim"],
    "reload": ["reloaded", "victim"],
    "reload in peace": ["reloaded"],
}


class Chaos:
    # Seconds without any answer after which the calls in flight count as lost.
    patience = 60

    def __init__(self, claw, seed, calls):
        self.claw, self.calls = claw, calls
        self.plan, self.traffic = random.Random(seed), random.Random(seed + 1)
        self.period = min(2000, max(1, calls // 32))
        self.roles = {f"{role}{n}": role for n, role in enumerate(ROLES)}
        self.pending, self.in_flight, self.sent = {}, collections.Counter(), 0
        self.outgoing, self.unread, self.reloads = [], b"", {}
        self.outcomes, self.disturbances = collections.Counter(), collections.Counter()
        self.seen, self.frozen_early, self.memory = set(), set(), []
        self.faults = collections.defaultdict(list)

    def run(self):
        """Each check's name, with what was found against it."""
        self.start()
        descriptors, deck = self.settle(), []
        for mark in range(0, self.calls, self.period):
            deck = deck or self.plan.sample(list(DISTURBANCES), len(DISTURBANCES))
            kind = deck.pop()
            ids = [id for id, role in self.roles.items() if role in DISTURBANCES[kind]]
            self.disturb(kind, self.plan.choice(ids))
            self.call_until(min(self.calls, mark + self.period))
            self.memory.append(private_memory(self.host.pid))
        self.drain()
        self.check_leftovers(descriptors)
        self.check_memory()
        self.leave()
        checks = ["answered once", "own result or named error", "undisturbed plugins never fail"]
        checks += ["no process left", "no descriptor left", "memory flat"]
        return {check: self.faults[check] for check in checks}

    def start(self):
        for n, id in enumerate(self.roles):
            add_faulty(self.claw, id, LANGUAGES[n % 3])
        victims = [id for id, role in self.roles.items() if role == "victim"]
        self.claw.entries(**{id: {"limits": VICTIM_LIMITS} for id in victims})
        self.client = RawClient(self.claw)
        self.client.ask("tools/list")
        self.control = self.claw.control()
        self.host = psutil.Process(self.control.pid)

    def summaries(self):
        return {plugin["id"]: plugin for plugin in self.control.ask("plugins.list")}

    def settle(self):
        """Waits for every plugin to run, and counts the host's descriptors."""
        until(lambda: all(plugin["state"] == "running" for plugin in self.summaries().values()))
        return self.host.num_fds()

    def disturb(self, kind, id):
        self.disturbances[kind] += 1
        self.seen.update(self.host.children(recursive=True))
        if kind.startswith("reload"):
            self.finish_reload(id)
            self.reloads[id] = self.control.send("plugins.reload", id=id)
        elif kind == "flood the link":
            flood = self.plan.choice(list(FLOODS.values()))
            self.send(id, "write", "done", fd=4, parts=[[flood, 5000]])
        elif kind == "flood stderr":
            self.send(id, "write", "done", fd=2, parts=[["x" * 50_000, 200]])
        elif kind == "kill with children":
            self.send(id, "shell", "done", command=f"(sleep 0.1; kill -9 $PPID) & {FAMILY}")
        else:
            plugin = self.summaries()[id]
            if kind == "freeze" and plugin["pid"] and plugin["state"] != "running":
                self.frozen_early.add(id)
            self.signal(kind, plugin["pid"])

    def signal(self, kind, pid):
        # The plugin may be between two processes.
        with contextlib.suppress(psutil.NoSuchProcess):
            for process in self.host.children(recursive=True):
                if process.pid == pid:
                    target = psutil.Process(process.ppid()) if "keeper" in kind else process
                    if self.host in target.parents():
                        target.suspend() if kind == "freeze" else target.kill()

    def finish_reload(self, id):
        try:
            if id in self.reloads:
                self.control.wait(self.reloads.pop(id))
        except RpcError as error:
            if self.roles[id] != "victim":
                self.faults["undisturbed plugins never fail"].append(f"reload: {error}")

    def send(self, plugin, tool, expected, **arguments):
        id = next(self.client.ids)
        params = {"name": f"{plugin}__{tool}", "arguments": arguments, "_meta": MODERN_META}
        self.outgoing.append(line(id=id, method="tools/call", params=params))
        self.pending[id] = (plugin, expected)
        self.in_flight[plugin] += 1

    def call_until(self, goal):
        while self.sent < goal:
            for plugin in self.traffic.sample(list(self.roles), len(self.roles)):
                for _ in range(min(MOST_IN_FLIGHT - self.in_flight[plugin], goal - self.sent)):
                    self.sent += 1
                    padding = 20_000 if self.traffic.random() < 0.01 else 0
                    value = f"{self.sent} é" + "x" * padding
                    self.send(plugin, "echo", value, value=value)
            self.exchange()

    def drain(self):
        while self.pending:
            self.exchange()

    def exchange(self):
        self.client.write(b"".join(self.outgoing))
        self.outgoing.clear()
        output = self.client.process.stdout.fileno()
        if select.select([output], [], [], self.patience)[0]:
            data = os.read(output, MIB)
            assert data, "the host has gone"
            *lines, self.unread = (self.unread + data).split(b"\n")
            for text in lines:
                self.receive(json.loads(text))
        else:
            self.faults["answered once"] += [f"call {id} got no answer" for id in self.pending]
            self.pending.clear()
            self.in_flight.clear()

    def receive(self, message):
        if "method" in message:
            return
        if message["id"] not in self.pending:
            self.faults["answered once"].append(f"call {message['id']} got another answer")
            return
        plugin, expected = self.pending.pop(message["id"])
        self.in_flight[plugin] -= 1
        result = message.get("result")
        text = text_of(result) if result else message["error"]["message"]
        failed = not result or result["isError"]
        # Only a plugin that was frozen as it started may fail to start.
        errors = NAMED_ERRORS + ("|did not answer" if plugin in self.frozen_early else "")
        named = failed and re.match(rf"plugin `{plugin}` .*?({errors})", text)
        if named or (not failed and text == expected):
            self.outcomes[named[1] if named else "own result"] += 1
        else:
            self.faults["own result or named error"].append(f"{plugin}: {text[:200]}")
        if failed and self.roles[plugin] != "victim":
            self.faults["undisturbed plugins never fail"].append(text[:200])

    def check_leftovers(self, descriptors):
        """Restarted, each plugin is a warden, a keeper and a program again."""
        for id in self.roles:
            self.finish_reload(id)
        for id, plugin in self.summaries().items():
            if self.roles[id] == "victim":
                self.control.ask("plugins.restart", id=id)
            elif plugin["restarts"]:
                self.faults["undisturbed plugins never fail"].append(f"{id} was restarted")
        if (now := self.settle()) > descriptors:
            self.faults["no descriptor left"].append(f"{descriptors} grew to {now}")
        tree = self.host.children(recursive=True)
        if len(tree) != 3 * len(self.roles):
            self.faults["no process left"].append(f"the host has {len(tree)} descendants")
        self.seen.update(tree)
        self.descriptors = (descriptors, now)

    def check_memory(self):
        """The first quarter is for warming up. Medians see past the buffers of a flood."""
        quarter = max(1, len(self.memory) // 4)
        spans = self.memory[quarter : 2 * quarter], self.memory[-quarter:]
        early, late = self.medians = [statistics.median(span) for span in spans]
        if late > early + MOST_GROWTH:
            self.faults["memory flat"].append(f"it grew by {(late - early) / MIB:.1f} MiB")

    def leave(self):
        for control in self.claw.controls:
            control.close()
        self.client.process.stdin.close()
        for text in (self.unread + self.client.process.stdout.read()).splitlines():
            self.receive(json.loads(text))
        until(lambda: is_gone(self.host.pid))
        for process in psutil.process_iter(["environ"]):
            home = (process.info["environ"] or {}).get("OPENCLAW_DATA_DIR", "")
            is_ours = process in self.seen or Path(home).is_relative_to(self.claw.state)
            if is_ours and not is_gone(process.pid):
                self.faults["no process left"].append(f"{process} outlived the host")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--calls", type=int, default=1_000_000, help="at least 1000")
    options = parser.parse_args()
    if options.calls < 1000:
        parser.error("--calls must be at least 1000")
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        claw = Claw(Path(folder), Path(folder) / "cache")
        with contextlib.closing(claw):
            chaos = Chaos(claw, options.seed, options.calls)
            checks = chaos.run()
    print(f"seed {options.seed}: {chaos.sent} calls in {time.monotonic() - began:.0f} s")
    print("disturbances:", dict(chaos.disturbances))
    print("answers, the disturbing calls' included:", dict(chaos.outcomes))
    print("host descriptors: {} before, {} after".format(*chaos.descriptors))
    early, late = (median / MIB for median in chaos.medians)
    print(f"host memory: {early:.1f} MiB in the second quarter, {late:.1f} MiB in the last")
    for check, faults in checks.items():
        print(f"FAIL {check}: {len(faults)}, as in {faults[:3]}" if faults else f"ok   {check}")
    return any(checks.values())


if __name__ == "__main__":
    sys.exit(main())
