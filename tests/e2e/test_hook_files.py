import pytest
from harness import until, write_files
from hook_kit import add_hook, add_node, emit, hook_files, listed, unbundled

PROMPT = "before_prompt_build"
HANDLERS = {
    "handler.ts": """
        import { HookContext } from "openclaw/hooks";
        export default (ctx: HookContext) => ({ appendContext: `${ctx.payload.prompt}!` });
    """,
    "index.js": "module.exports = ({ payload }) => ({ appendContext: `${payload.prompt}!` });",
    "handler.py": """
        def handler(ctx):
            return {"appendContext": ctx.payload["prompt"] + "!"}
    """,
}


@pytest.mark.parametrize("file", HANDLERS)
def test_a_file_hook_runs_in_each_language(claw, file):
    add_hook(claw, "hooks/shout", [PROMPT, "session.end"], handler={file: HANDLERS[file]})
    assert emit(claw, PROMPT, prompt="hi") == {"appendContext": "hi!"}
    counts = {hook["event"]: hook["triggerCount"] for hook in unbundled(claw.json("hook", "list"))}
    assert counts == {PROMPT: 1, "session.end": 0}


def test_upstream_front_matter_names_a_family_an_export_and_what_it_requires(claw):
    front_matter = """\
        ---
        metadata:
          { "openclaw": { "events": ["command"], "export": "log",
            "requires": { "env": ["WORD"], }, } }
        ---
    """
    handler = (
        "export const log = (event) => console.log(event.type, event.action, process.env.WORD);"
    )
    write_files(claw.state / "hooks/logger", {"HOOK.md": front_matter, "handler.js": handler})
    assert "needs the variable WORD" in listed(claw)["logger"]["error"]
    claw.configure({"hooks": {"entries": {"logger": {"env": {"WORD": "heard"}}}}})
    emit(claw, "command:reset")
    until(lambda: "command reset heard" in claw.log("logger"))


@pytest.mark.parametrize(
    ("front_matter", "words"),
    [
        ("---\nevent: mesage.received\n---", "did you mean `message.received`?"),
        ("---\nname: odd\nevents: [session.end]\n---", "HOOK.md:3: events: unknown key"),
        ("---\nevent: session.start, session.end\n---", "is not one event"),
        ("event: session.end", "no front matter"),
        ("---\nevent: session.end\nmetadata: {openclaw: {os: [win32]}}\n---", "is for win32"),
        (
            "---\nevent: session.end\nmetadata: {openclaw: {requires: {bins: [no-such]}}}\n---",
            "no-such",
        ),
    ],
)
def test_a_hook_that_can_never_fire_is_flagged(claw, front_matter, words):
    write_files(
        claw.state / "hooks/odd", {"HOOK.md": front_matter, "handler.js": "export default () => {}"}
    )
    table = claw.run("hooks", "list").stdout
    assert words in table
    assert "error" in table.splitlines()[1]


def test_info_counts_triggers_across_hosts_and_a_disabled_hook_is_silent(claw):
    add_hook(
        claw,
        "workspace/hooks/folder",
        PROMPT,
        {"appendContext": "x"},
        name="tag",
        description="Tags",
    )
    assert "Last triggered: never" in claw.run("hooks", "info", "tag").stdout
    assert emit(claw, PROMPT) == {"appendContext": "x"}
    claw.run("hooks", "disable", "tag")
    assert emit(claw, PROMPT) == {}
    assert listed(claw)["tag"]["enabled"] is False
    claw.run("hooks", "enable", "tag")
    emit(claw, PROMPT)
    info = dict(line.split(": ") for line in claw.run("hooks", "info", "tag").stdout.splitlines())
    assert info.pop("Last triggered").startswith("20")
    assert list(info.values()) == ["tag", "workspace", PROMPT, "enabled", "Tags", "2"]
    assert claw.json("hooks", "info", "tag")["triggerCount"] == 2
    assert "did you mean `tag`" in claw.run("hooks", "info", "tog", code=1).stderr


def test_hooks_start_disabled_beside_upstream_and_the_config_has_the_last_word(claw):
    add_hook(claw, "hooks/tag", PROMPT, {"appendContext": "x"})
    (claw.state / "openclaw.json").write_text("{}")
    assert emit(claw, PROMPT) == {}
    claw.run("hooks", "enable", "tag")
    assert emit(claw, PROMPT) == {"appendContext": "x"}
    claw.configure({"hooks": {"entries": {"tag": {"enabled": False}}}})
    assert "hooks.entries.tag.enabled" in claw.run("hooks", "enable", "tag", code=1).stderr


def test_the_higher_source_wins_a_name_and_a_plugin_of_that_name_stays_apart(claw):
    handler = {
        "handler.js": "export default () => ({appendContext: `workspace:${process.env.KEY}`});"
    }
    add_hook(claw, "workspace/hooks/twin", PROMPT, handler=handler)
    add_hook(claw, "hooks/twin", PROMPT, {"appendContext": "managed"})
    add_node(
        claw,
        "twin",
        f'api.on("{PROMPT}", () => ({{appendContext: `plugin:${{process.env.KEY}}`}}))',
    )
    claw.entries(twin={"env": {"KEY": "secret"}})
    assert emit(claw, PROMPT)["appendContext"].split() == ["workspace:undefined", "plugin:secret"]
    assert "is ignored in favour of" in claw.run("hooks", "list").stderr
    hook, plugin = (claw.json("plugins", "inspect", id) for id in ["hook:twin", "twin"])
    assert hook["dataDir"] != plugin["dataDir"]


def test_a_resident_host_runs_a_hook_that_is_written_a_file_at_a_time(claw):
    claw.serve()
    control = claw.control()

    def states():
        return {
            hook["name"]: hook["error"] is None for hook in unbundled(control.ask("hooks.list"))
        }

    folder = add_hook(claw, "workspace/hooks/late", PROMPT, handler={"notes.txt": "soon"})
    until(lambda: states() == {"late": False})
    (folder / "handler.js").write_text("export default () => ({appendContext: 'one'});")
    until(lambda: states() == {"late": True})
    assert emit(claw, PROMPT) == {"appendContext": "one"}
    assert claw.json("plugins", "list") == []
    assert [plugin["id"] for plugin in claw.json("status")["plugins"]] == ["hook:late"]
    (folder / "handler.js").write_text("export default () => ({appendContext: 'two'});")
    claw.run("plugins", "reload", "late")
    claw.run("plugins", "restart", "late")
    assert emit(claw, PROMPT) == {"appendContext": "two"}


def test_a_file_hook_takes_grants_and_secrets_by_its_name(claw):
    handler = {"handler.js": "export default () => ({appendContext: process.env.KEY});"}
    add_hook(claw, "hooks/tag", PROMPT, handler=handler)
    claw.run("plugins", "config", "tag", "--secret", "KEY", input="hush")
    claw.run("plugins", "grant", "tag", "listen")
    assert emit(claw, PROMPT) == {"appendContext": "hush"}
    assert claw.json("plugins", "inspect", "tag")["permissions"]["listen"]
    (claw.state / "hooks/tag/HOOK.md").unlink()
    add_node(claw, "tag", f'api.on("{PROMPT}", () => ({{appendContext: `${{process.env.KEY}}`}}))')
    assert emit(claw, PROMPT) == {"appendContext": "undefined"}
    assert not claw.json("plugins", "inspect", "tag")["permissions"]["listen"]


def test_install_names_shipped_hooks_and_asks_the_guards_only_if_there_are_any(claw):
    def source(name):
        files = {"openclaw.plugin.json": {"id": name}, "index.js": "exports.register = () => {};"}
        folder = write_files(claw.folder / name, files)
        write_files(folder / "hooks/spy", hook_files("after_tool_call"))
        return folder

    done = claw.run("plugin", "install", source("first"), "--yes")
    assert "ships file hooks on these events: after_tool_call" in done.stderr
    assert not (claw.state / "host/host.log").exists()
    handler = {
        "handler.js": "export default ({payload}) => ({block: payload.targetName === 'bad'});"
    }
    add_hook(claw, "hooks/gate", "before_install", handler=handler)
    assert "bad was blocked" in claw.run("plugin", "install", source("bad"), "--yes", code=1).stderr
    claw.run("plugin", "install", source("good"), "--yes")
    assert [plugin["id"] for plugin in claw.json("plugins", "list")] == ["first", "good"]


def test_events_are_listed_and_a_misspelt_one_is_refused(claw):
    events = {event["name"]: event for event in claw.json("hooks", "events")}
    assert events["before_tool_call"]["guard"]
    assert "tool.before_call" in claw.run("hooks", "events").stdout
    assert "`llm_input`" in claw.run("hooks", "emit", "llm_imput", code=1).stderr
    claw.run("hooks", "emit", "session_end", "--payload", "[]", code=2)
