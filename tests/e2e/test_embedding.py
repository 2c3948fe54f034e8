"""The three ways for an agent's author to use the host: the Rust library and the two clients."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from harness import BUILT, ROOT
from hook_kit import add_node

KEY = "sk-" + "a" * 24
CLIENTS = {
    "python": [sys.executable, "-S", "one_turn.py"],
    "node": ["node", "one-turn.mjs"],
}
# Each prints what came of `call`, or of the client's making, for the options and call on stdin.
PROBES = {
    "python": """
import json, sys
from openclaw.client import Client, ClientError
def attempt(options, tool, arguments):
    try:
        result = Client(**options).call(tool, arguments)
        return {"text": result.text, "data": result.structured_content, "isError": result.is_error}
    except ClientError as error:
        return {"kind": error.kind, "hint": error.hint}
print(json.dumps(attempt(*json.load(sys.stdin))))
""",
    "node": """
const { Client } = require("openclaw-plugin-sdk/client");
const [options, tool, args] = JSON.parse(require("fs").readFileSync(0));
(async () => new Client(options).call(tool, args))()
  .then((it) => ({ text: it.text, data: it.structuredContent ?? null, isError: it.isError }))
  .catch(({ kind, hint }) => ({ kind, hint }))
  .then((seen) => console.log(JSON.stringify(seen)));
""",
}


@pytest.fixture
def agent(claw):
    """A folder with the examples, in which both SDKs can be imported."""
    claw.add_conformance("python")
    shutil.copytree(ROOT / "examples/guard", claw.state / "plugins/guard")
    claw.configure({"agents": {"careful": {"tools": {"deny": ["add"]}}}})
    folder = shutil.copytree(ROOT / "examples/clients", claw.folder / "agent")
    (folder / "openclaw").symlink_to(ROOT / "sdk-python/src/openclaw")
    (folder / "node_modules").mkdir()
    (folder / "node_modules/openclaw-plugin-sdk").symlink_to(ROOT / "sdk-node")

    def run(*command, input=None):
        return subprocess.check_output(command, input=input, cwd=folder, env=claw.env, text=True)

    return run


@pytest.mark.parametrize("language", ["rust", *CLIENTS])
def test_the_example_lists_and_calls_tools_and_obeys_the_hooks(claw, agent, language):
    command = [BUILT / "examples/embed"]
    if language in CLIENTS:
        claw.serve()
        command = [*CLIENTS[language], claw.url]

    def turn(tool, **arguments):
        return agent(*command, tool, json.dumps(arguments)).splitlines()

    *tools, reply = turn("add", a=2, b=3)
    assert "add" in [line.split()[1] for line in tools] and reply == "reply: 5"
    assert turn("echo", value=f"密钥 {KEY}")[-1] == "reply: 密钥 [key removed]"
    assert turn("echo", value="forbidden")[-1].startswith("withheld: ")
    assert turn("nothing")[-1] == "reply: not_found: there is no tool `nothing`"


@pytest.mark.parametrize("language", CLIENTS)
def test_a_client_names_each_error(claw, agent, language):
    add_node(
        claw, "veto", 'api.on("before_tool_call", (it) => ({ block: it.toolName === "state" }));'
    )
    host = claw.serve()
    command = {"python": [sys.executable, "-S", "-c"], "node": ["node", "-e"]}[language]

    def attempt(tool, arguments=None, **options):
        call = json.dumps([{"url": claw.url + "/", **options}, tool, arguments or {}])
        return json.loads(agent(*command, PROBES[language], input=call))

    assert attempt("echo", {"value": {"a": 1}}) == {
        "text": '{"a":1}',
        "data": {"a": 1},
        "isError": False,
    }
    assert attempt("echo", {"value": {"content": [], "isError": True}})["isError"]
    assert attempt("ad") == {"kind": "not_found", "hint": "did you mean `add`?"}
    assert attempt("add", {"a": "one"})["kind"] == "invalid_arguments"
    assert attempt("add", {"a": 1, "b": 2}, agent="careful")["kind"] == "denied"
    assert attempt("state")["kind"] == "blocked"
    assert attempt("fail", {"message": "no"})["kind"] == "failed"
    assert attempt("shell", {"command": "kill -9 $PPID"})["kind"] == "crashed"
    assert attempt("add", token="wrong")["kind"] == "unauthorized"
    # It would reach the same host, were the token in the state folder sent to any name.
    other_name = claw.url.replace("127.0.0.1", "[::ffff:127.0.0.1]")
    assert attempt("add", url=other_name) == {"kind": "unauthorized", "hint": "set OPENCLAW_TOKEN"}
    host.terminate()
    host.wait()
    assert attempt("add")["kind"] == "unreachable"


def test_the_node_client_knows_every_error_of_the_protocol():
    documented = re.findall(r"\| (-3\d+) \| `(\w+)`", (ROOT / "docs/protocol.md").read_text())
    known = re.findall(r'"(-3\d+)": "(\w+)"', (ROOT / "sdk-node/client/index.cjs").read_text())
    assert known == documented != []
