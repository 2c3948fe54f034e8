"""`plugin init`, `plugin test` and the SDKs' test harnesses."""

import subprocess
import sys
import venv

import pytest
from harness import ROOT, text_of, write_files


def run_in(folder, *command, env=None):
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def tsc(folder):
    (folder / "node_modules").mkdir(exist_ok=True)
    if not (folder / "node_modules/@types").exists():
        (folder / "node_modules/@types").symlink_to(ROOT / "node_modules/@types")
    command = [ROOT / "node_modules/.bin/tsc"]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")


def init(claw, language):
    claw.run("plugin", "init", "我的 Greeter", "--lang", language)
    return claw.folder / "我的 Greeter"


def use_python_without_pytest(folder):
    venv.create(folder / ".venv", symlinks=True)


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("language", ["python", "typescript", "rust"])
def test_a_new_plugin_goes_from_init_to_a_call(claw, language):
    folder = init(claw, language)
    claw.run("plugin", "test", folder)
    if language == "python":
        run_in(folder, sys.executable, "-m", "mypy", ".")
    elif language == "typescript":
        assert (checked := tsc(folder)).returncode == 0, checked.stdout
    else:
        env = {**claw.env, "OPENCLAW_BINARY": str(claw.binary)}
        assert "1 passed" in run_in(folder, "cargo", "test", env=env)
        assert "no test ran" in claw.run("plugin", "test", folder, "--", "absent", code=1).stderr

    run_in(folder, "git", "init")
    for name in run_in(folder, "git", "ls-files", "--others", "--exclude-standard").splitlines():
        assert not name.startswith(".openclaw-sdk")
        assert str(claw.folder) not in (folder / name).read_text("utf-8")

    archive = claw.json("plugin", "pack", folder)["path"]
    assert claw.json("plugin", "validate", archive)["id"] == "greeter"
    claw.run("plugin", "registry", "login", claw.serve_registry(), input="admin\ncorrect horse\n")
    claw.run("plugin", "publish", archive)
    claw.run("plugin", "install", "greeter", "--yes")
    assert text_of(claw.call("greet", name="世界")) == "Hello, 世界!"


def test_init_overwrites_nothing(claw):
    folder = write_files(claw.folder / "插件", {"plugin.py": "mine", "README.md": "mine"})
    assert "plugin.py" in claw.run("plugin", "init", folder, "--lang", "python", code=1).stderr
    assert sorted(path.name for path in folder.iterdir()) == ["README.md", "plugin.py"]

    claw.run("plugin", "init", folder, "--lang", "rust")
    assert (folder / "README.md").read_text() == "mine"
    assert claw.json("plugin", "validate", folder)["id"] == "my-plugin"
    assert "--types" in claw.run("plugin", "init", folder, "--lang", "ts", code=1).stderr


def test_types_hide_another_openclaw_package_and_change_no_file(claw):
    options = {"module": "commonjs", "rootDir": "src", "outDir": "dist", "declaration": True}
    files = {
        "openclaw.plugin.json": {"name": "old", "entry": "dist/index.js"},
        "tsconfig.json": {"compilerOptions": {**options, "types": ["node"]}, "include": ["src"]},
        "node_modules/openclaw/plugin-sdk/core.d.ts": "export const other: Undeclared;",
        "src/index.ts": """
            import { definePluginEntry } from "openclaw/plugin-sdk/core";
            export default definePluginEntry({ register: (api) => api.logger.info(api.id) });
        """,
    }
    folder = write_files(claw.folder / "old", files)
    before = {name: (folder / name).read_bytes() for name in files}
    assert tsc(folder).returncode != 0
    for _ in range(2):
        assert "warning" not in claw.run("plugin", "init", "--types", cwd=folder).stderr
    assert (checked := tsc(folder)).returncode == 0, checked.stdout
    assert {name: (folder / name).read_bytes() for name in files} == before


def test_types_serve_mypy_or_say_what_its_settings_lack(claw):
    files = {"openclaw_plugin.yaml": "name: old", "old.py": "from openclaw import tool"}
    folder = write_files(claw.folder / "old", files)
    claw.run("plugin", "init", "--types", folder)
    run_in(folder, sys.executable, "-m", "mypy", "old.py")
    (folder / "mypy.ini").write_text("[mypy]")
    assert "mypy_path" in claw.run("plugin", "init", "--types", folder).stderr
    assert (folder / "mypy.ini").read_text() == "[mypy]"


@pytest.mark.parametrize("runner", ["pytest", "unittest", "node"])
def test_plugin_test_fails_when_a_test_does_and_when_there_is_none(claw, runner):
    folder = init(claw, "typescript" if runner == "node" else "python")
    claw.env["PATH"] = f"{sys.prefix}/bin:{claw.env['PATH']}"
    if runner == "unittest":
        use_python_without_pytest(folder)
    claw.run("plugin", "test", folder)
    [test] = [path for path in folder.glob("test*/*") if path.is_file()]
    test.write_text(test.read_text().replace("Hi, Ada", "Bye, Ada"))
    failed = claw.run("plugin", "test", folder, code=1)
    assert "Bye, Ada" in failed.stdout + failed.stderr
    test.unlink()
    empty = claw.run("plugin", "test", folder, code=5 if runner == "pytest" else 1)
    assert "no test" in empty.stdout + empty.stderr


def test_unittest_does_not_pass_over_tests_that_need_pytest(claw):
    folder = write_files(init(claw, "python"), {"tests/test_more.py": "def test_it(): assert 0"})
    use_python_without_pytest(folder)
    assert "needs pytest" in claw.run("plugin", "test", folder, code=1).stderr


GUARD = {
    "openclaw_plugin.yaml": {
        "name": "guard",
        "entry": "guard.py",
        "config_schema": {"required": ["word"]},
    },
    "guard.py": """
        from openclaw import hook, tool
        from openclaw.tools import ToolContext

        @tool
        async def echo(text: str, context: ToolContext) -> dict:
            await context.plugin.store.set("text", text)
            context.plugin.logger.info("echoed %s", text)
            return {"text": text}

        @hook("before_tool_call")
        def check(call):
            if call.params.get("text") == call.plugin.config["word"]:
                call.block("not that word")

        @hook("agent_end")
        def broken(event):
            raise ValueError("out of order")
    """,
}


def test_the_python_harness_gives_what_a_host_gives(claw):
    test = """
        import pytest
        from openclaw.testing import HostError, load_plugin

        def test_it():
            with pytest.raises(HostError, match="word"):
                load_plugin()
            with load_plugin(config={"word": "no"}) as plugin:
                assert "echo" in [tool["name"] for tool in plugin.tools()]
                assert plugin.call("echo", {"text": "你好"}).structured_content == {"text": "你好"}
                assert plugin.call("echo", {"text": 1}).is_error
                assert "not that word" in plugin.call("echo", {"text": "no"}).text
                call = {"toolName": "other", "params": {"text": "no"}}
                assert plugin.emit("tool.before_call", call)["block"]
                with pytest.raises(HostError, match="out of order"):
                    plugin.emit("agent_end")
                plugin.restart()
                assert plugin.store() == {"text": "你好"}
                assert "echoed 你好" in plugin.logs()
            with load_plugin(config={"word": "no"}) as plugin:
                assert plugin.store() == {}
    """
    folder = write_files(claw.folder / "guard", {**GUARD, "tests/test_guard.py": test})
    (scratch := claw.folder / "tmp").mkdir()
    env = {"PATH": f"{sys.prefix}/bin:{claw.env['PATH']}", "TMPDIR": str(scratch)}
    assert "PASSED" in claw.run("plugin", "test", folder, "--", "-v", env=env).stdout
    assert not list(scratch.glob("openclaw-test-*"))
    assert claw.json("plugins", "list") == []


def test_the_node_harness_gives_what_a_host_gives(claw):
    test = """
        import assert from "node:assert/strict";
        import { test } from "node:test";
        import { loadPlugin } from "openclaw/testing";
        import entry from "../src/index.js";

        test("the plugin's own code can be imported", () => assert.ok(entry.register));
        test("a plugin that is left open does not hang the run", async () => {
          const folder: string = "../guard";
          await assert.rejects(loadPlugin({ folder }), /word/);
          const plugin = await loadPlugin({ folder, config: { word: "no" } });
          const calls = ["yes", "no"].map((text) => plugin.call("echo", { text }));
          assert.deepEqual((await Promise.all(calls)).map((it) => it.isError), [false, true]);
          const call = { toolName: "other", params: { text: "no" } };
          assert.equal((await plugin.emit("before_tool_call", call)).block, true);
          await plugin.restart();
          assert.deepEqual(await plugin.store(), { text: "yes" });
          assert.match(await plugin.logs(), /echoed yes/);
          assert.ok((await plugin.tools()).some((tool) => tool.name === "echo"));
        });
    """
    write_files(claw.folder / "guard", GUARD)
    folder = write_files(init(claw, "typescript"), {"test/guard.test.ts": test})
    arguments = ["--test-reporter=tap", "test/guard.test.ts"]
    assert "# pass 2" in claw.run("plugin", "test", folder, "--", *arguments).stdout
    assert (checked := tsc(folder)).returncode == 0, checked.stdout
