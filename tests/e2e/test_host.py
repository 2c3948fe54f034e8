"""Discovery, configuration and the life of the host."""

import json
import os
import subprocess

import pytest
from harness import LANGUAGES, ROOT, Claw, is_gone, text_of, until, write_files

CONFIG_SCHEMA = {
    "type": "object",
    "properties": {
        "units": {"enum": ["metric", "imperial"], "default": "metric"},
        "token": {"type": "string"},
    },
}


def starts(claw, id):
    return claw.log(id).count(" loading\n")


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_log_shows_the_seven_stages_and_state_saved_at_deactivation_is_kept(claw, language):
    claw.add_conformance(language)
    host = claw.serve()
    pid = until(
        lambda: claw.plugin(language)["state"] == "running" and claw.plugin(language)["pid"]
    )
    host.terminate()
    assert host.wait() == 0 and is_gone(pid)
    lines = claw.json("plugins", "logs", language)
    assert [line["text"].split()[0] for line in lines if line["source"] == "host"] == [
        *["discovered", "loading", "configuring", "activating"],
        *["running", "deactivating", "unloading"],
    ]
    assert claw.call("store_get", key="deactivated")["structuredContent"] == {"value": True}


def test_listing_starts_a_plugin_only_when_its_code_or_config_is_new(claw):
    folder = claw.add_conformance("node")
    assert claw.tool_names() == claw.tool_names() and starts(claw, "node") == 1
    assert "before_tool_call" in claw.plugin("node")["hooks"]
    claw.entries(node={"config": {"a": 1}})
    claw.tool_names()
    assert starts(claw, "node") == 2
    (folder / "index.cjs").write_text("module.exports = () => {};")
    assert claw.tool_names() == []


def test_a_one_shot_call_starts_only_the_tools_owner(claw):
    for id in ["one", "two"]:
        source = f"from openclaw import tool\n@tool\ndef {id}() -> str: return '{id}'"
        claw.add(id, {"main.py": source}, entry="main.py")
    claw.tool_names()
    assert text_of(claw.call("two")) == "two"
    assert (starts(claw, "one"), starts(claw, "two")) == (1, 2)


def test_activation_sees_the_whole_registry(claw):
    for language in LANGUAGES:
        claw.add_conformance(language)
    registry = claw.call("rust__state")["structuredContent"]["registry"]
    assert sorted(entry["id"] for entry in registry) == sorted(LANGUAGES)


def test_config_gets_defaults_and_variables_and_inspect_hides_them(claw):
    claw.add_conformance("python", config_schema=CONFIG_SCHEMA)
    claw.entries(python={"config": {"token": "${API_TOKEN}"}})
    unset = claw.plugin("python")
    assert unset["state"] == "failed" and "API_TOKEN" in unset["error"] and "host" in unset["error"]
    claw.env["API_TOKEN"] = "hunter2-hunter2"
    config = claw.call("state")["structuredContent"]["config"]
    assert config == {"units": "metric", "token": "hunter2-hunter2"}
    claw.call("print", text="the token is hunter2-hunter2")
    assert "hunter2" not in claw.run("plugins", "inspect", "python", "--json").stdout
    assert "the token is [secret]" in claw.log("python")


def test_each_broken_plugin_fails_alone_and_says_where_and_how(claw):
    claw.add_conformance("node")
    claw.add_conformance("python", "misconfigured", config_schema=CONFIG_SCHEMA)
    claw.configure(
        "plugins:\n  entries:\n    misconfigured:\n      config:\n        units: furlongs\n"
    )
    write_files(
        claw.state / "plugins/garbled", {"openclaw_plugin.yaml": "name: garbled\nversion: [1\n"}
    )
    claw.add("uninterpreted", {}, command=["no-such-interpreter", "main.x"])
    claw.add(
        "futuristic", {"main.py": ""}, entry="main.py", compatibility={"openclaw_version": ">=2"}
    )
    claw.add("importer", {"main.py": "\nimport no_such_module"}, entry="main.py")
    expected = {
        "misconfigured": ["openclaw.yaml:5", "units", "metric"],
        "garbled": ["openclaw_plugin.yaml:"],
        "uninterpreted": ["no-such-interpreter"],
        "futuristic": [">=2", "1.0.0"],
        "importer": ["no_such_module", "main.py"],
    }
    plugins = {plugin["id"]: plugin for plugin in claw.json("plugins", "list")}
    for id, words in expected.items():
        assert plugins[id]["state"] == "failed"
        assert all(word in plugins[id]["error"] for word in [*words, "hint: "]), plugins[id][
            "error"
        ]
    assert text_of(claw.call("add", a=1, b=2)) == "3"


def test_a_broken_config_stops_a_new_host_and_not_a_running_one(claw):
    claw.add_conformance("node")
    claw.configure("tools:\n  deny: [echo\n")
    assert "openclaw.yaml" in claw.run("tools", "list", code=1).stderr
    claw.configure({"tools": {"deny": ["echo"]}})
    claw.serve()
    claw.configure("tools:\n  deny: [echo\n")
    listed = claw.run("tools", "list")
    assert "last good config" in listed.stderr
    assert "add " in listed.stdout and "echo" not in listed.stdout


def test_a_load_path_is_found_and_serve_notices_a_new_plugin_by_itself(claw):
    outside = claw.add_conformance("node").rename(claw.folder / "我的 plugin")
    claw.serve()
    control = claw.control()
    claw.configure({"plugins": {"load": {"paths": [str(outside)]}}})
    until(
        lambda: [plugin["state"] for plugin in control.ask("host.status")["plugins"]] == ["running"]
    )


def test_an_on_demand_plugin_starts_at_its_first_call_and_stops_when_idle(claw):
    claw.add_conformance("rust", activation={"mode": "on-demand", "idleStop": "200ms"})
    claw.tool_names()
    claw.serve()
    assert (claw.plugin("rust")["state"], starts(claw, "rust")) == ("discovered", 1)
    for _ in range(2):
        assert text_of(claw.call("add", a=1, b=1)) == "2"
        until(lambda: claw.plugin("rust")["state"] == "discovered")
    assert starts(claw, "rust") >= 3


def test_restart_gives_a_new_process(claw):
    claw.add_conformance("rust")
    claw.serve()
    claw.call("add", a=1, b=1)
    before = claw.plugin("rust")["pid"]
    claw.run("plugin", "restart", "rust")
    assert is_gone(before) and claw.plugin("rust")["state"] == "running"
    assert "did you mean `rust`" in claw.run("plugin", "restart", "rsut", code=1).stderr


def test_a_second_serve_is_refused(claw):
    host = claw.serve()
    assert str(host.pid) in claw.run("serve", code=1).stderr
    assert claw.host_pid() == host.pid


def test_an_mcp_session_goes_on_when_serve_takes_over_and_when_it_stops(claw):
    claw.add_conformance("node")
    client = claw.spawn("mcp", stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def send(**message):
        client.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def call(id, tool, **arguments):
        send(id=id, method="tools/call", params={"name": tool, "arguments": arguments})

    def hear():
        return json.loads(client.stdout.readline())

    info = {"name": "test", "version": "1"}
    opening = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info}
    send(id=0, method="initialize", params=opening)
    hear()
    send(method="notifications/initialized")
    call(1, "sleep", ms=500)
    on_demand, host = claw.host_pid(), claw.serve()
    assert text_of(hear()["result"]) == "slept"
    until(lambda: is_gone(on_demand))
    call(2, "add", a=1, b=2)
    assert text_of(hear()["result"]) == "3"
    host.terminate()
    host.wait()
    call(3, "register", name="late")
    heard = {message.get("method") or message["id"] for message in [hear(), hear()]}
    assert heard == {3, "notifications/tools/list_changed"}


def test_a_state_directory_too_deep_for_a_socket_address_works(tmp_path, cache):
    folder = tmp_path / ("deep" * 30)
    folder.mkdir()
    claw = Claw(folder, cache)
    claw.add_conformance("rust")
    assert text_of(claw.call("add", a=1, b=2)) == "3"
    assert os.stat(claw.state / "host").st_mode & 0o777 == 0o700


def test_a_plugin_frozen_at_protocol_1_still_runs(claw):
    script = (ROOT / "tests/e2e/plugins/protocol_1.sh").read_text()
    claw.add("frozen", {"plugin.sh": script}, command=["sh", "plugin.sh"])
    assert text_of(claw.call("old")) == "still here"
    assert "not that" in text_of(claw.call("secret", code=1))


@pytest.mark.parametrize(
    ("entry", "source"),
    [
        ("index.js", "module.exports = (api) => misspelt(api);"),
        ("main.py", "import openclaw\nclass P(openclaw.PluginBase):\n def on_load(s, c): misspelt"),
    ],
)
def test_a_bug_at_registration_does_not_pass_for_missing_config(claw, entry, source):
    manifest = {"name": "buggy", "version": "1.0.0", "entry": entry}
    folder = write_files(claw.folder / "buggy", {"openclaw_plugin.yaml": manifest, entry: source})
    assert "misspelt" in claw.run("plugin", "install", folder, "--yes", code=1).stderr
    assert claw.json("plugins", "list") == []
