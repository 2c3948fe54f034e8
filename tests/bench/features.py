"""Each interface, and other inputs"""

from functools import partial

from goals import MCP_VERSION, median, rate, versus
from rig import PAYLOADS, TOKEN, Row, State, folder, rpc, tool_call


def inputs():
    yield versus(
        "a plain `def`, 64 in flight",
        "calls/s",
        "callsPerSecond",
        "python",
        2,
        "64 B, sync",
        in_flight=64,
    )
    for language in ["python", "node", "rust"]:
        load = {"warm_up": 2 if language == "node" else 0.3}
        for payload in ["2 KiB Chinese", "2 KiB nested"]:
            yield versus(
                f"{payload}, 64 in flight",
                "calls/s",
                "callsPerSecond",
                language,
                2,
                payload,
                in_flight=64,
                **load,
            )
        for payload in ["4 MiB Chinese", "1 MiB nested"]:
            yield versus(payload, "µs", "medianUs", language, 0, payload, **load)


def doors():
    state = State("rust")
    with state.serving():
        for payload, unit, measure, load in [
            ("2 KiB nested", "calls/s", rate, {"in_flight": 64}),
            ("4 MiB Chinese", "µs", median, {}),
        ]:
            tool, arguments = PAYLOADS[payload]()
            control = tool_call(payload, "tools.call")
            for door, send in {
                "`/mcp`": partial(state.post, "/mcp", tool_call(payload), MCP_VERSION),
                "`/tools/invoke`": partial(
                    state.post, "/tools/invoke", {"tool": tool, "args": arguments}
                ),
                "`/rpc`": partial(state.post, "/rpc", control),
                "The control socket": partial(state.control, control),
                "A plugin's route": partial(state.post, "/echo", arguments),
            }.items():
                yield Row(f"{door}, {payload}", unit, measure(partial(send, **load)))
        yield Row(
            "`tools call`, on a running host",
            "ms",
            partial(state.run, "tools", "call", "echo", "--args", '{"text": "x"}'),
        )


def events():
    state = State(
        "rust", config={"webhooks": {"bench": {"secret": TOKEN, "maxQueued": 1_000_000}}}, GUARDS=1
    )
    with state.serving():
        emit = rpc(
            "hooks.emit", event="before_tool_call", payload={"toolName": "exec", "params": {}}
        )
        yield Row(
            "`hooks.emit` to a guard, 64 in flight",
            "calls/s",
            rate(partial(state.control, emit, expect="blockReason", in_flight=64)),
        )
        hook = partial(
            state.post,
            "/hooks/bench",
            PAYLOADS["2 KiB nested"]()[1],
            expect='"ok":true',
            in_flight=64,
        )
        yield Row("Webhooks stored, 64 connections", "calls/s", rate(hook))


def services():
    """Another plugin's service does the echoing, so the payload travels twice as far."""
    for language in ["python", "node", "rust"]:
        state, warm_up = State(language, copies=2, SERVICES=1), 2 if language == "node" else 0.3
        state.run("plugin", "grant", "bench", "service=mirror")
        for payload, unit, measure, load in [
            ("64 B", "calls/s", rate, {"in_flight": 64}),
            ("2 KiB nested", "calls/s", rate, {"in_flight": 64}),
            ("4 MiB Chinese", "µs", median, {}),
        ]:
            remote, own = (
                measure(
                    partial(state.stdio, tool_call(payload, prefix=it), warm_up=warm_up, **load)
                )
                for it in ["remote_", ""]
            )
            yield Row(f"{language.title()}, a service, {payload}", unit, remote, "Without it", own)


def lifecycle():
    for language in ["python", "node"]:
        source, state = State.lay_out(folder() / "bench", "bench", language), State()
        with state.serving():
            yield Row(
                f"{language.title()}, `plugin install` of a folder",
                "ms",
                partial(state.run, "plugin", "install", source, "--yes", "--force"),
            )
            yield Row(
                f"{language.title()}, `plugin reload`",
                "ms",
                partial(state.run, "plugin", "reload", "bench"),
            )


CASES = [inputs, doors, events, services, lifecycle]
