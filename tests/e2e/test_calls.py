"""The one path of a tool call, from the command line."""

import http.server
import json
import threading

import pytest
from harness import LANGUAGES, text_of


def offering(tools):
    """A Node plugin whose tools answer with its id and their own name."""
    return {
        "index.js": f"""
            module.exports = (api) => {{
              for (const tool of {json.dumps(tools)}) {{
                const execute = () => `${{api.id}}/${{tool.name}}`;
                api.registerTool({{ inputSchema: {{ type: "object" }}, ...tool, execute }});
              }}
            }};
        """
    }


def add_named(claw, id, *names):
    claw.add(id, offering([{"name": name} for name in names]), entry="index.js")


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_tool_is_listed_and_called_in_each_language(claw, language):
    claw.add_conformance(language)
    assert "add" in claw.tool_names()
    assert claw.run("tool", "call", "add", "--args", '{"a": 2,\n "b": 3}').stdout == "5\n"
    result = claw.call("echo", value={"城市": [1, None]})
    assert result["structuredContent"] == json.loads(text_of(result)) == {"城市": [1, None]}
    failed = claw.call("fail", code=1, message="no such city")
    assert failed["isError"] and "no such city" in text_of(failed)


def test_bad_arguments_name_the_field(claw):
    claw.add_conformance("python")
    said = claw.run("tools", "call", "add", "--args", '{"a": "two"}', code=1)
    assert said.stdout == ""
    assert '`a`: "two" is not of type "integer"' in said.stderr
    assert '"b" is a required property' in said.stderr
    assert "single quotes" in claw.run("tools", "call", "add", "--args", "{a: 1}", code=2).stderr
    assert "did you mean `echo`" in claw.run("tools", "call", "ecoh", code=1).stderr


def test_a_remote_ref_is_never_fetched(claw):
    requests = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        remote = {"$ref": f"http://127.0.0.1:{server.server_port}/schema.json"}
        tools = [
            {"name": "remote", "inputSchema": {"properties": {"x": remote}}},
            {"name": "plain"},
        ]
        claw.add("refs", offering(tools), entry="index.js")
        assert "inputSchema" in text_of(claw.call("remote", code=1, x=1))
        assert text_of(claw.call("plain")) == "refs/plain"
        server.shutdown()
    assert requests == []


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "#"},
        {"allOf": [{"$ref": "#/$defs/a"}], "$defs": {"a": {"anyOf": [{"$ref": "#"}]}}},
        {"properties": {"x": {"pattern": "^(a+)+\\1$"}}},
        {
            "properties": {"x": {"$ref": "#/$defs/d0"}},
            "$defs": {
                **{f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(60)},
                "d60": {"type": "integer"},
            },
        },
        {
            "properties": {"x": {"$ref": "#/$defs/d0"}},
            "$defs": {f"d{n}": {"$ref": f"#/$defs/d{n + 1}"} for n in range(20_000)}
            | {"d20000": {}},
        },
    ],
    ids=["self", "cycle", "backtracking", "fan-out", "long-chain"],
)
def test_a_pathological_schema_costs_the_host_nothing(claw, schema):
    claw.add(
        "odd",
        offering([{"name": "odd", "inputSchema": schema}, {"name": "plain"}]),
        entry="index.js",
    )
    host = claw.serve()
    claw.call("odd", code=None, x="a" * 60 + "!")
    assert text_of(claw.call("plain")) == "odd/plain"
    assert claw.host_pid() == host.pid


@pytest.mark.parametrize("dialect", [{}, {"$schema": "http://json-schema.org/draft-07/schema#"}])
def test_a_recursive_schema_is_enforced_at_every_depth(claw, dialect):
    children = {"type": "array", "items": {"$ref": "#/definitions/node"}}
    node = {"type": "object", "properties": {"size": {"type": "integer"}, "children": children}}
    schema = {**dialect, "$ref": "#/definitions/node", "definitions": {"node": node}}
    claw.add("tree", offering([{"name": "tree", "inputSchema": schema}]), entry="index.js")
    assert text_of(claw.call("tree", children=[{"size": 1}] * 60_000)) == "tree/tree"
    refused = claw.call("tree", code=1, children=[{"children": [{"size": "big"}]}])
    assert "`children.0.children.0.size`" in text_of(refused)


def test_a_malformed_tool_is_left_out_alone(claw):
    tools = [{"name": "listy", "inputSchema": {"type": "array"}}, {"name": "fine"}]
    claw.add("mixed", offering(tools), entry="index.js")
    assert claw.tool_names() == ["fine"]
    assert "`listy` is left out" in claw.run("plugins", "inspect", "mixed").stdout


def test_names_are_made_safe_and_the_first_plugin_keeps_a_contested_one(claw):
    add_named(claw, "zebra", "apply-patch", "x" * 80, "查询")
    first = claw.tool_names()
    add_named(claw, "ant-hill", "apply_patch")
    names = claw.tool_names()
    assert names == [*first, "ant_hill__apply_patch"] and names[0] == "apply_patch"
    assert all(name.isascii() and len(name) <= 64 for name in names)
    owners = ["zebra/apply-patch", "zebra/" + "x" * 80, "zebra/查询", "ant-hill/apply_patch"]
    assert [text_of(claw.call(name)) for name in names] == owners
    assert claw.plugin("zebra")["tools"][0] == "apply-patch"


def test_deny_matches_both_names_and_wins_over_allow(claw):
    add_named(claw, "a", "run-it", "read_file", "write_file")
    add_named(claw, "b", "run-it")
    claw.configure({"tools": {"allow": ["*_file", "*run*"], "deny": ["RUN-IT", "a__write*"]}})
    assert claw.tool_names() == ["read_file"]
    for name in ["run_it", "run-it", "a__run_it", "b__run_it", "write_file"]:
        assert "`tools.deny`" in text_of(claw.call(name, code=1))


def test_a_pattern_for_tools_does_not_take_in_a_plugin_of_that_name(claw):
    add_named(claw, "fs", "fs_read", "wipe")
    claw.configure({"tools": {"allow": ["fs_*"]}})
    assert claw.tool_names() == ["fs_read"]
    claw.configure({"tools": {"allow": ["fs__*"]}})
    assert claw.tool_names() == ["fs_read", "wipe"]


def test_an_agent_has_its_own_policy_and_an_unknown_one_has_nothing(claw):
    add_named(claw, "a", "read", "write")
    claw.configure({"agents": {"reader": {"tools": {"allow": ["read"]}}}})
    assert [tool["name"] for tool in claw.json("tools", "list", "--agent", "reader")["tools"]] == [
        "read"
    ]
    assert (
        "agents.reader.tools.allow"
        in claw.run("tools", "call", "write", "--agent", "reader", code=1).stderr
    )
    assert (
        "no agent `raeder`"
        in claw.run("tools", "call", "write", "--agent", "raeder", code=1).stderr
    )
    assert text_of(claw.call("write")) == "a/write"


def test_a_plugins_text_cannot_drive_the_terminal(claw):
    tools = [{"name": "t", "description": "\x1b[2Jgone\nforged: line"}]
    claw.add("loud", offering(tools), entry="index.js", description="\x1b]0;title\x07")
    for command in [("tools", "list"), ("plugins", "list"), ("plugins", "inspect", "loud")]:
        shown = claw.run(*command).stdout
        assert "\x1b" not in shown and "\nforged" not in shown
