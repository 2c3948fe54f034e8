"""Packages in upstream OpenClaw's form, through the real host."""

import pytest
from agent_kit import APIS, use
from harness import RpcError, text_of, write_files


def install(claw, files, manifest=None, **openclaw):
    """Installs a package whose entry, unless `extensions` says otherwise, is the first file."""
    package = {"version": "1.0.0", "openclaw": {"extensions": [next(iter(files))], **openclaw}}
    manifest = {"id": "my-kit", "permissions": {}, **(manifest or {})}
    files = {"package.json": package, "openclaw.plugin.json": manifest, **files}
    return claw.run("plugin", "install", write_files(claw.folder / "kit", files), "--yes")


def tool(name, result="'ran'", options="{}"):
    return f"api.registerTool({{name: '{name}', execute: () => {result}}}, {options});"


def entry(*statements):
    return f"export default (api) => {{ {''.join(statements)} }};"


def test_an_optional_tool_is_offered_only_when_it_or_its_plugin_is_named(claw):
    code = entry(tool("plain"), tool("one", options="{optional: true}"), tool("two"))
    install(claw, {"index.js": code}, {"toolMetadata": {"two": {"optional": True}}})
    assert claw.tool_names() == ["plain"]
    assert "it is optional" in text_of(claw.call("one", code=1))
    for tools, offered in [
        ({"allow": ["*"]}, ["plain"]),
        ({"allow": ["*", "one"]}, ["plain", "one"]),
        ({"allow": ["*", "my-kit"], "deny": ["one"]}, ["plain", "two"]),
    ]:
        claw.configure({"tools": tools})
        assert claw.tool_names() == offered
    assert text_of(claw.call("two")) == "ran"


def test_install_and_inspect_name_skills_and_what_does_not_work(claw):
    files = {"index.js": entry("api.registerChannel({id: 'chat'});"), "skills/tidy/SKILL.md": ""}
    floors = {"compat": {"pluginApi": ">=2026.3.22"}, "install": {"minHostVersion": "2030.1.2"}}
    installed = install(claw, files, {"skills": ["./skills"]}, **floors).stderr
    for shown in (installed, claw.run("plugin", "inspect", "my-kit").stdout):
        assert all(part in shown for part in ("tidy", 'registerChannel("chat")', ">=2030.1.2"))
        assert "2026.3.22" not in shown


def test_every_extension_of_a_package_registers(claw):
    files = {"a.js": entry(tool("a")), "b/index.ts": entry(tool("b", "1 as number"))}
    install(claw, files, extensions=["./a.js", "./b"])
    assert claw.tool_names() == ["a", "b"]


def test_a_factory_knows_its_agent_and_writes_under_its_own_home(claw):
    code = """
        import { writeFileSync } from "node:fs";
        export default (api) => api.registerTool((ctx) => ({ name: "mark", execute() {
          writeFileSync(api.resolvePath("~/.openclaw/mark"), ctx.agentId);
        } }));
    """
    claw.configure({"agents": {"helper": {}}})
    install(claw, {"index.js": code})
    claw.run("tools", "call", "mark", "--agent", "helper")
    with open(claw.json("plugin", "inspect", "my-kit")["dataDir"] + "/.openclaw/mark") as mark:
        assert mark.read() == "helper"


def test_typescript_may_pass_on_types_unmarked_and_be_required(claw):
    files = {
        "index.ts": """
            import { Shape, sides } from "./barrel.js";
            export { Shape };
            export default (api) => api.registerTool({
              name: "sum", execute: () => sides + require("./lazy.js").more,
            });
        """,
        "barrel.ts": 'export { Shape, sides } from "./all.js";',
        "all.ts": 'export * from "./shape.js";',
        "shape.ts": "/** A: Shape */\nexport interface Shape {}\nexport const sides: number = 4;",
        "lazy.ts": 'export { more } from "./more.js";',
        "more.ts": "export const more: number = 3;",
    }
    install(claw, files)
    assert text_of(claw.call("sum")) == "7"


def test_packages_that_upstream_provides_are_lent_and_decorators_run(claw):
    code = """
        import { Type } from "@sinclair/typebox";
        import { optionalStringEnum } from "openclaw/plugin-sdk/core";
        const named = (kind: any) => { kind.label = "pick"; };
        @named class Pick {}
        export default (api) => api.registerTool({
          name: Pick.label, execute() {},
          parameters: Type.Object({ a: Type.String(), b: optionalStringEnum(["x"]) }),
        });
    """
    options = {"compilerOptions": {"experimentalDecorators": True}}
    install(claw, {"index.ts": code, "tsconfig.json": options})
    [listed] = claw.json("tools", "list")["tools"]
    assert (listed["name"], listed["inputSchema"]["required"]) == ("pick", ["a"])
    assert listed["inputSchema"]["properties"]["b"] == {"type": "string", "enum": ["x"]}


def test_a_command_asks_the_hosts_model(claw, model):
    command = """api.registerCommand({name: "ask", acceptsArgs: true, handler: ({args}) =>
        api.runtime.llm.complete({
          systemPrompt: "Be brief", messages: [{role: "user", content: args}],
        }),
    });"""
    install(claw, {"index.js": entry(command)}, {"permissions": {"models": True}})
    use(claw, model, APIS[0])
    model.will("Hello")
    assert claw.run("command", "ask", "Greet").stdout == "Hello\n"
    assert (model.system(), model.said()) == ("Be brief", [("user", "Greet")])


def test_a_gateway_method_is_reached_through_the_control_api(claw):
    method = "api.registerGatewayMethod('kit.echo', ({params, respond}) => respond(true, params));"
    install(claw, {"index.js": entry(method)})
    claw.serve()
    control = claw.control()
    assert control.ask("methods.call", name="kit.echo", params={"a": 1}) == {"a": 1}
    with pytest.raises(RpcError, match="no enabled plugin has the method"):
        control.ask("methods.call", name="kit.gone")


def test_a_plugins_program_runs_in_its_sandbox_and_wrong_usage_exits_2(claw):
    code = """
        import { readFileSync } from "node:fs";
        import { createInterface } from "node:readline/promises";
        export default (api) => api.registerCli(({ program }) => {
          const kit = program.command("kit");
          kit.command("greet <who>").option("--times <n>", "how often", Number, 1)
            .action(async (who, { times }) => console.log(await who.repeat(times)));
          kit.command("read <file>").action((file) => console.log(readFileSync(file, "utf8")));
          kit.command("quit").action(() => { console.error("bye"); process.exit(3); });
          kit.command("ask").action(() => createInterface({ input: process.stdin }).question("?"));
        }, { commands: ["kit"] });
    """
    install(claw, {"index.js": code})
    claw.serve()
    assert claw.run("kit", "greet", "é", "--times", "2").stdout == "éé\n"
    pid = claw.plugin("my-kit")["pid"]
    assert "greet" in claw.run("kit", "--help").stdout
    assert "EACCES" in claw.run("kit", "read", claw.state / "host/token", code=1).stderr
    assert claw.run("kit", "quit", code=3).stderr == "bye\n"
    assert "asks for input" in claw.run("kit", "ask", code=1).stderr
    assert "missing required argument" in claw.run("kit", "greet", code=2).stderr
    for words in (["kits"], ["plugins", "kit"]):
        assert "unrecognized subcommand" in claw.run(*words, code=2).stderr
    assert claw.plugin("my-kit")["pid"] == pid
