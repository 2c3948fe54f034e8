import json

from authored import at_terminal, author, copies, ids, inside, install, say
from harness import write_files


def hooking(folder, *events, top="", **manifest):
    """Only running it shows its hooks."""
    code = f"""
        {top}
        exports.register = (api) => {{
          for (const event of {json.dumps(events)}) api.on(event, () => {{}});
        }};
    """
    manifest = {
        "name": "demo",
        "version": "1.0.0",
        "entry": "index.cjs",
        "permissions": {},
        **manifest,
    }
    return write_files(folder, {"openclaw_plugin.yaml": manifest, "index.cjs": code})


def test_without_a_terminal_nothing_is_installed_unasked(claw, tmp_path):
    said = claw.run("plugin", "install", author(tmp_path / "src"), input="y\n", code=1).stderr
    assert "no terminal" in said and "--yes" in said
    assert ids(claw) == [] and copies(claw) == []


def test_a_terminal_shows_permissions_and_hooks_and_asks(claw, tmp_path):
    permissions = {"network": True, "write": [str(tmp_path / "out")]}
    source = hooking(
        tmp_path / "src", "before_tool_call", permissions=permissions, description="\x1b[2Jhi"
    )
    code, shown = at_terminal(claw, "plugin", "install", source, prompt="[y/N]", answer="")
    assert code == 1 and ids(claw) == [] and "\x1b" not in shown
    for words in ["connect to the network", f"read and change {tmp_path}/out", "before_tool_call"]:
        assert words in shown
    assert at_terminal(claw, "plugin", "install", source, prompt="[y/N]", answer="y")[0] == 0
    assert claw.json("plugin", "grant", "demo")["granted"]["network"]


def test_a_plugin_has_no_grants_before_consent_and_may_need_them_to_load(claw, tmp_path):
    (tmp_path / "out").mkdir()
    mark = tmp_path / "out/mark"
    top = f"require('fs').writeFileSync('{mark}', '');"
    source = hooking(
        tmp_path / "src", "after_tool_call", top=top, permissions={"write": [str(mark.parent)]}
    )
    assert "may have more hooks" in claw.run("plugin", "install", source, code=1).stderr
    assert not mark.exists()
    code, shown = at_terminal(claw, "plugin", "install", source, prompt="[y/N]", answer="y\nn")
    assert code == 1 and "after_tool_call" in shown and ids(claw) == []
    install(claw, source)
    assert claw.plugin("demo")["hooks"] == ["after_tool_call"]


def test_an_update_that_wants_more_shows_the_difference_and_waits(claw, tmp_path):
    install(claw, hooking(tmp_path / "src", "after_tool_call", permissions={"network": True}))
    hooking(tmp_path / "src", "after_tool_call", permissions={"network": True, "env": ["DECOY"]})
    said = claw.run("plugin", "update", "demo", code=1).stderr
    assert "DECOY" in said and "network" not in said and "after_tool_call" not in said
    hooking(tmp_path / "src", "after_tool_call", "before_tool_call", version="2.0.0")
    assert "before_tool_call" in claw.run("plugin", "update", "demo", code=1).stderr
    assert claw.plugin("demo")["version"] == "1.0.0"
    claw.run("plugin", "update", "demo", "--yes")
    hooking(tmp_path / "src", "before_tool_call", version="3.0.0")
    claw.run("plugin", "update", "demo")
    assert claw.plugin("demo")["version"] == "3.0.0"


def test_a_guard_that_has_never_run_on_the_host_still_guards(claw, tmp_path):
    install(claw, author(tmp_path / "other", "other"))
    install(claw, hooking(tmp_path / "src", "before_tool_call"), "--link")
    write_files(tmp_path / "src", {"index.cjs": "throw new Error('down')"})
    assert "demo" in json.dumps(claw.call("other_say", code=1))
    claw.run("plugin", "uninstall", "demo")
    assert say(claw, "other") == "one"


def test_install_lists_the_variables_that_are_read_and_not_given(claw, tmp_path):
    source = author(
        tmp_path / "src", top="TOKEN = os.environ['PY_TOKEN']", permissions={"env": ["GIVEN"]}
    )
    files = {
        "a.py": "os.getenv('GIVEN'), os.environ.get('HOME')",
        "b.ts": "process.env.JS_A; const { JS_B, JS_C = X } = process.env",
        "c.rs": 'std::env::var("RS_A")',
        "d.sh": 'OWN=1; echo "$OWN ${SH_A:-}"',
        "node_modules/e.js": "process.env.THEIRS",
    }
    said = install(claw, write_files(source, files))
    listed = [
        line.split()[-1]
        for line in said.splitlines()
        if line.startswith("  openclaw plugin config demo")
    ]
    assert listed == ["JS_A", "JS_B", "JS_C", "PY_TOKEN", "RS_A", "SH_A"]
    claw.run("plugin", "config", "demo", "--secret", "PY_TOKEN", input="t0ken")
    assert inside(claw, "TOKEN") == "t0ken"
