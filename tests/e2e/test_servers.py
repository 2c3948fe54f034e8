"""MCP servers as plugins, with servers of the tests' own."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import Claw, text_of, until, write_files
from mcp_client import ERAS, RawClient

SERVERS = Path(__file__).parent / "servers"
PLAIN = SERVERS / "plain.py"
TOKEN = "Authorization: Bearer open-sesame"


def add_plain(claw, id="plain", *args, **mcp):
    mcp = {"command": ["python3", "plain.py", *args], "env": {"NAME": id}, **mcp}
    claw.add(id, {"plain.py": PLAIN.read_text()}, mcp=mcp)


def about(claw, id="plain"):
    return claw.call(f"{id}__about")["structuredContent"]


def granted(claw, id):
    return claw.json("plugin", "grant", id)["granted"]


@pytest.fixture
def script(claw):
    (claw.folder / "project").mkdir()
    return Path(shutil.copy(PLAIN, claw.folder / "project"))


@pytest.fixture
def remote(claw):
    server = subprocess.Popen(["node", SERVERS / "remote.mjs"], stdout=subprocess.PIPE)
    claw.processes.append(server)
    return f"http://127.0.0.1:{int(server.stdout.readline())}"


@pytest.mark.parametrize("flags", [[], ["--modern"]], ids=ERAS)
def test_progress_cancellation_errors_and_changes_cross_in_both_eras(claw, flags):
    add_plain(claw, "plain", *flags)
    client = RawClient(claw, "legacy")
    assert len(client.ask("tools/list")["result"]["tools"]) == 8
    client.ask("prompts/list")

    client.call("count", meta={"progressToken": "mine"})
    report = client.notification("progress")["params"]
    assert (report["progressToken"], report["progress"], report["total"]) == ("mine", 1, 2)

    slow = client.start_call("wait")
    waiting = until(lambda: client.call("about")["structuredContent"]["waiting"])
    client.cancel(slow)
    until(lambda: client.call("about")["structuredContent"]["cancelled"] == waiting)

    failed = client.call("fail")
    assert failed["isError"] and "out of order" in text_of(failed)

    client.call("grow")
    client.notification("tools/list_changed")
    client.notification("prompts/list_changed")
    assert "grown" in claw.tool_names()
    assert "Plain server is starting" in claw.log("plain")


def test_a_server_gets_its_folders_as_roots_and_is_refused_the_rest(claw, script):
    notes = write_files(claw.folder / "my notes", {"a.txt": ""})
    claw.run("plugin", "add", "plain", "--yes", "--", "python3", script, notes)
    control = (claw.serve(), claw.control())[1]
    roots = control.call("ask", method="roots/list")["structuredContent"]
    assert roots["result"] == {"roots": [{"uri": notes.as_uri()}]}
    for method in ["sampling/createMessage", "elicitation/create"]:
        assert control.call("ask", method=method)["structuredContent"]["error"]["code"] == -32601


def test_a_modern_servers_request_for_input_fails_the_call(claw):
    add_plain(claw, "plain", "--modern")
    assert "asked for input" in text_of(claw.call("ask", code=1))


def test_a_result_past_the_limit_fails_its_own_call_only(claw):
    add_plain(claw)
    claw.serve()
    assert "64 MiB" in text_of(claw.call("huge", code=1))
    assert about(claw) and claw.plugin("plain")["restarts"] == 0


def test_a_crash_fails_the_call_once_and_the_server_comes_back(claw):
    add_plain(claw)
    claw.serve()
    assert "last words" in text_of(claw.call("die", code=1))
    assert Path(about(claw)["env"]["HOME"], "deaths").read_text() == "x"
    assert claw.plugin("plain")["restarts"] == 1


def test_a_frozen_server_is_restarted_and_the_call_that_it_never_read_goes_to_the_next(claw):
    add_plain(claw)
    claw.entries(plain={"limits": {"healthTimeout": "3s"}})
    claw.serve()
    control = claw.control()
    control.call("about")
    os.kill(claw.plugin("plain")["pid"], signal.SIGSTOP)
    assert not control.call("about")["isError"]
    assert "unresponsive" in claw.plugin("plain")["lastFailure"]["reason"]


@pytest.mark.parametrize("era", ERAS)
def test_resources_and_prompts_pass_through_and_clashes_are_qualified(claw, era):
    add_plain(claw, "first")
    add_plain(claw, "second", "--modern")
    client = RawClient(claw, era)

    def listed(method, key, field):
        return [item[field] for item in client.ask(method)["result"][key]]

    uris = listed("resources/list", "resources", "uri")
    assert uris == ["memo://today", "plugin:second/memo://today"]
    templates = listed("resources/templates/list", "resourceTemplates", "uriTemplate")
    assert templates == ["memo://days/{day}", "plugin:second/memo://days/{day}"]
    for uri, text in {
        "memo://today": "first has memo://today",
        "memo://days/3": "first has memo://days/3",
        "plugin:second/memo://days/3": "second has memo://days/3",
    }.items():
        contents = client.ask("resources/read", uri=uri)["result"]["contents"]
        assert contents == [{"uri": uri, "text": text}]
    missing = client.ask("resources/read", uri="memo://never")["error"]
    assert missing["code"] == {"legacy": -32002, "modern": -32602}[era]

    assert listed("prompts/list", "prompts", "name") == ["greet", "second__greet"]
    prompt = client.ask("prompts/get", name="second__greet", arguments={"who": "you"})["result"]
    assert prompt["messages"][0]["content"]["text"] == "second greets you"
    assert client.ask("prompts/get", name="nothing")["error"]["code"] == -32602


def test_add_proposes_the_script_and_path_arguments_and_stores_values_as_secrets(claw, script):
    write_files(claw.folder, {"notes/a.txt": "", "keys/key.pem": "", "db/other": ""})
    claw.env["PASSED"] = "from the host"
    words = ["plugin", "add", "plain", "--no-network", "--env", "apiKey=hunter2-$x"]
    words += ["--env", "PASSED", "--env", f"KEY_FILE={claw.folder}/keys/key.pem"]
    command = ["--", "python3", "project/plain.py", "notes", "--db=./db/new.sqlite", "stdio"]
    asked = claw.run(*words, *command, code=1).stderr
    assert f"read and change {claw.folder}/notes" in asked and "--yes" in asked
    assert not list(claw.state.rglob("secrets.json"))

    claw.run(*words, "--yes", *command)
    grants, seen = granted(claw, "plain"), about(claw)
    read = [path for path in grants["read"] if path.startswith(str(claw.folder))]
    assert read == [f"{claw.folder}/keys/key.pem", str(script.parent)]
    assert grants["write"] == [f"{claw.folder}/db", f"{claw.folder}/notes"]
    assert not grants["network"]
    assert seen["args"] == [f"{claw.folder}/notes", f"--db={claw.folder}/db/new.sqlite", "stdio"]
    assert (seen["env"]["apiKey"], seen["env"]["PASSED"]) == ("hunter2-$x", "from the host")
    assert "hunter2" not in (claw.state / "plugins/plain/0.0.0/openclaw_plugin.yaml").read_text()


def test_adding_again_changes_a_secret_but_another_server_does_not_inherit_it(claw, script):
    for value in ["one", "two"]:
        claw.run("plugin", "add", "plain", "-y", "-e", f"TOKEN={value}", "--", "python3", script)
        assert about(claw)["env"]["TOKEN"] == value
    claw.run("plugin", "update", "plain")
    assert about(claw)["env"]["TOKEN"] == "two"
    other = ["--", "python3", shutil.copy(script, script.with_name("other.py"))]
    assert "--force" in claw.run("plugin", "add", "plain", "-y", *other, code=1).stderr
    claw.run("plugin", "add", "plain", "-y", "--force", *other)
    assert "TOKEN" not in about(claw)["env"]


@pytest.mark.parametrize("start", ["python3", "project/.venv/bin/python", "uv"])
def test_a_script_runs_in_its_projects_virtual_environment(claw, script, start):
    venv = script.parent / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    args = ["--directory", "project", "run", "plain.py"] if start == "uv" else [script]
    claw.run("plugin", "add", "plain", "--yes", "--", start, *args)
    assert about(claw)["prefix"] == str(venv)


def test_a_node_script_finds_the_packages_above_it(claw):
    program = """
        import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
        import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
        const server = new McpServer({ name: "hello", version: "1" });
        server.registerTool("hello", {}, () => ({ content: [{ type: "text", text: "hi" }] }));
        await server.connect(new StdioServerTransport());
    """
    files = {"dist/index.js": program, "package.json": {"type": "module"}}
    project = write_files(claw.folder / "project", files)
    (claw.folder / "node_modules").symlink_to(SERVERS.parents[2] / "node_modules")
    claw.run("plugin", "add", "hello", "--yes", "--", "node", "dist/index.js", cwd=project)
    assert text_of(claw.call("hello")) == "hi"


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["no-such-program"], "there is no program"),
        (["python3", "missing.py"], "missing.py"),
        (["npx", "-y"], "names no package"),
        (["python3", "-c", "import sys; sys.exit('needs a licence')"], "needs a licence"),
    ],
)
def test_a_command_that_cannot_serve_is_not_added(claw, command, words):
    assert words in claw.run("plugin", "add", "bad", "--yes", "--", *command, code=1).stderr
    assert claw.json("plugins", "list") == []


@pytest.mark.parametrize("key", ["mcpServers", "servers"])
def test_a_clients_file_is_imported_as_people_save_it(claw, script, key):
    server = {"type": "stdio", "command": "python3", "args": [str(script), 8080]}
    servers = {
        "My Notes": {**server, "env": {"TOKEN": "hunter2", "LEVEL": 3, "HOST": "${env:OUTER}"}},
        "boxed": {"command": "docker", "args": ["run", "-i", "some/image"]},
        "asks": {**server, "env": {"TOKEN": "${input:api-key}"}},
        "off": {**server, "disabled": True},
    }
    text = "// Mine\n" + json.dumps({key: servers}, indent=2)[:-2] + ",\n}"
    (claw.folder / "mcp.json").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    claw.env["OUTER"] = "outer"
    said = claw.run("plugin", "install", "mcp.json", "--yes", code=1).stderr
    assert "boxed: it runs in docker" in said and "--url" in said
    assert "openclaw plugin config asks --secret API_KEY" in said and "hunter2" not in said
    assert sorted(plugin["id"] for plugin in claw.json("plugins", "list")) == ["asks", "my-notes"]
    seen = about(claw, "my-notes")
    assert seen["args"] == ["8080"]
    assert [seen["env"][name] for name in ["TOKEN", "LEVEL", "HOST"]] == ["hunter2", "3", "outer"]
    claw.run("plugin", "config", "asks", "--secret", "API_KEY", input="typed")
    assert about(claw, "asks")["env"]["TOKEN"] == "typed"


@pytest.mark.parametrize("path", ["/mcp", "/sse"])
def test_a_remote_server_gets_its_headers_and_needs_the_network_permission(claw, remote, path):
    claw.env["TEAM"] = "blue"
    add = ["plugin", "add", "far", "--yes", "--url", remote + path]
    assert "401" in claw.run(*add, code=1).stderr
    claw.run(*add, "--header", TOKEN, "--header", "X-Team: team ${TEAM}")
    assert text_of(claw.call("team")) == "team blue"
    assert "sesame" not in claw.run("plugin", "inspect", "far", "--json").stdout
    claw.entries(far={"permissions": {"network": False}})
    assert "`network` permission" in text_of(claw.call("far__team", code=1))


def test_a_session_that_the_remote_server_forgot_is_opened_again(claw, remote):
    headers = ["-H", TOKEN, "-H", "X-Team: red"]
    claw.run("plugin", "add", "far", "--yes", "--url", remote + "/mcp", *headers)
    claw.serve()
    claw.call("forget")
    assert text_of(claw.call("team")) == "red"
    claw.processes[0].kill()
    claw.processes[0].wait()
    assert f"cannot reach {remote}" in text_of(claw.call("team", code=1))


def test_another_host_serves_as_a_remote_server(claw, cache):
    (claw.folder / "other").mkdir()
    other = Claw(claw.folder / "other", cache)
    try:
        add_plain(other, "inner")
        other.serve()
        token = f"Authorization: Bearer {other.token}"
        claw.run("plugin", "add", "far", "--yes", "--url", other.url + "/mcp", "-H", token)
        assert about(claw, "far")["env"]["NAME"] == "inner"
    finally:
        other.close()
