"""Plugins with AweeClaw's manifest.json."""

import json
from pathlib import Path

import pytest
from harness import text_of, write_files

SERVER = """
    const { McpServer, InMemoryTransport, z, logger, sharp, ocr } = globalThis.__AWEECLAW_HOST__;
    const say = (text) => ({ content: [{ type: "text", text }] });
    async function build() {
      console.log("not a message");
      logger.system.info("building the server");
      const server = new McpServer({ name: "shout", version: "1" });
      const word = z.string().min(2).describe("What to shout");
      server.tool("shout", { word }, ({ word }) => say(word.toUpperCase()));
      server.tool("refuse", () => ({ ...say("not today"), isError: true }));
      server.tool("settings", () => say(JSON.stringify(process.env)));
      server.tool("scan", () => ocr.engine.recognize(sharp));
      const [clientTransport, serverTransport] = InMemoryTransport.createLinkedPair();
      await server.connect(serverTransport);
      return { server, clientTransport };
    }
"""
FIELDS = [
    {"key": "apiKey", "type": "password", "required": True},
    {"key": "LIMIT", "type": "number", "defaultValue": 5, "validation": {"min": 1, "max": 9}},
    {"key": "tone", "type": "select", "options": [{"value": "loud"}, {"value": "soft"}]},
    {"key": "check", "type": "action", "required": True},
]


def plugin(claw, files, mcp=None, **fields):
    manifest = {"id": "shout", "name": "Shout", "version": "1.2.0", "type": "tool"}
    manifest |= {"main": "index.js", "capabilities": {"mcp": mcp or {"transport": "in-process"}}}
    files = {"manifest.json": manifest | fields, "package.json": {"type": "module"}, **files}
    return write_files(claw.folder / "shout", files)


def test_an_in_process_plugin_runs_with_the_real_sdk_and_its_config(claw):
    files = {"index.js": SERVER + "export const createMcpServer = build;"}
    fields = {"nameZh": "喊叫", "permissions": ["notification"], "configSchema": {"fields": FIELDS}}
    folder = plugin(claw, files, **fields)
    said = claw.run("plugin", "install", folder, "--yes", "--link").stderr
    assert "openclaw plugin config shout --secret apiKey" in said
    claw.run("plugin", "config", "shout", "--secret", "apiKey", input="hunter2")
    claw.run("plugin", "config", "shout", "LIMIT=10", code=1)
    claw.serve()

    assert text_of(claw.call("shout", word="hey")) == "HEY"
    word = claw.json("tools", "list")["tools"][0]["inputSchema"]["properties"]["word"]
    assert (word["minLength"], word["description"]) == (2, "What to shout")
    assert text_of(claw.call("refuse", code=1)) == "not today"
    assert "ocr.engine.recognize is part of the AweeClaw" in text_of(claw.call("scan", code=1))
    env = json.loads(text_of(claw.call("settings")))
    assert (env["apiKey"], env["LIMIT"], env.get("tone")) == ("hunter2", "5", None)
    details = claw.json("plugin", "inspect", "shout")
    assert details["translations"]["zh"]["name"] == "喊叫"
    assert not details["permissions"]["network"]
    assert "building the server" in claw.log("shout")

    for export in ["export default build;", "export { build as create };"]:
        write_files(folder, {"index.js": SERVER.replace("toUpperCase", "toLowerCase") + export})
        claw.run("plugin", "restart", "shout")
        assert text_of(claw.call("shout", word="HEY")) == "hey"
    write_files(folder, {"index.js": SERVER})
    assert "createMcpServer" in claw.run("plugin", "reload", "shout", code=1).stderr


def test_a_stdio_plugin_gets_its_placeholders_and_only_the_listed_variables(claw):
    args = ["{{pluginDir}}/plain.py", "--limit={{config.LIMIT}}{{config.unknown}}", "${PLAIN}"]
    mcp = {"transport": "stdio", "command": "python3", "args": args}
    asks = ["network", "filesystem.read"]
    mcp["env"] = {"MOST": "{{config.LIMIT}}"}
    files = {"plain.py": (Path(__file__).parent / "servers/plain.py").read_text()}
    folder = plugin(claw, files, mcp, configSchema={"fields": FIELDS[1:]}, permissions=asks)
    said = claw.run("plugin", "install", folder, "--yes").stderr
    assert "connect to the network" in said and "- read the workspace" in said
    seen = claw.call("about")["structuredContent"]
    assert seen["args"] == ["--limit=5", "${PLAIN}"]
    assert seen["cwd"] == str(claw.state / "workspace")
    assert seen["env"]["MOST"] == "5" and "LIMIT" not in seen["env"]
    assert Path(seen["env"]["PLUGIN_DIR"], "plain.py").exists()


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"platforms": ["darwin", "win32"]}, "is for darwin and win32"),
        ({"capabilities": {}}, "only AweeClaw's MCP plugins"),
        ({"capabilities": {"mcp": {"transport": "pigeon"}}}, "`in-process`, `stdio` or `sse`"),
        ({"main": "../index.js"}, "outside the plugin's folder"),
    ],
)
def test_a_manifest_that_cannot_run_here_says_why(claw, fields, words):
    folder = plugin(claw, {"index.js": ""}, **fields)
    assert words in claw.run("plugin", "install", folder, "--yes", code=1).stderr


def test_a_browser_extension_is_not_taken_for_a_plugin(claw):
    extension = {"manifest.json": {"manifest_version": 3, "name": "Tabs", "version": "1.0"}}
    folder = write_files(claw.state / "plugins/tabs", extension)
    assert "no plugin manifest" in claw.run("plugin", "install", folder, code=1).stderr
    assert claw.json("plugins", "list") == []
