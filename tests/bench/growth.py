"""At ten times the size"""

import re
import time
from functools import partial
from pathlib import Path

from rig import PEER, Row, State, drive, memory, rpc, tool_call


def tenfold(name, unit, measure, small, large, within=10):
    return Row(
        name,
        unit,
        partial(measure, large),
        "A tenth of that",
        partial(measure, small),
        within=within,
    )


def peak_memory(state, request, **load):
    """The sum of the most that the host and each of its processes held, in MiB."""
    with state.serving() as host:
        state.control(request, **load)
        members = [host, *host.children(recursive=True)]
        reports = "".join(Path(f"/proc/{it.pid}/status").read_text() for it in members)
    return sum(int(kib) for kib in re.findall(r"VmHWM:\s*(\d+)", reports)) / 1024


def plugins():
    def start(state):
        state.wait_until_left()
        began = time.perf_counter()
        with state.serving():
            return (time.perf_counter() - began) * 1e3

    def held(state):
        with state.serving() as host:
            return memory(host)

    states = State("rust", copies=20), State("rust", copies=200)
    yield tenfold("200 plugins, all running", "ms", start, *states)
    yield tenfold("200 plugins, memory of all", "MiB", held, *states)


def tools():
    states = State("rust", EXTRA_TOOLS=498), State("rust", EXTRA_TOOLS=4998)
    listing = lambda state: state.stdio(rpc("tools/list"), expect="extra_400")["medianUs"]
    yield tenfold("5,000 tools, `tools/list`", "µs", listing, *states)
    call = lambda state: state.stdio(pinned=True)["medianUs"]
    yield tenfold("5,000 tools, one call, pinned", "µs", call, *states, within=1.5)
    most = lambda state: peak_memory(state, rpc("tools.list"), expect="extra_400")
    yield tenfold("5,000 tools, peak memory", "MiB", most, *states)


def handlers():
    states = State("rust", GUARDS=10), State("rust", GUARDS=100)
    yield tenfold(
        "100 handlers on a call, pinned",
        "µs",
        lambda state: state.stdio(pinned=True)["medianUs"],
        *states,
    )


def results():
    for language in ["python", "node", "rust"]:
        state = State(language)
        send = partial(state.stdio, seconds=2)
        measure = lambda payload, send=send: send(tool_call(payload))["medianUs"]
        yield tenfold(f"{language.title()}, 40 MiB each way", "µs", measure, "4 MiB", "40 MiB")
        most = lambda payload, state=state: peak_memory(state, tool_call(payload, "tools.call"))
        yield tenfold(f"{language.title()}, its peak memory", "MiB", most, "4 MiB", "40 MiB")
    relay = lambda payload: drive(tool_call(payload), "stdio", "--", PEER, "relay")["medianUs"]
    yield tenfold("The floor: 40 MiB through a relay", "µs", relay, "4 MiB", "40 MiB")


CASES = [plugins, tools, handlers, results]
