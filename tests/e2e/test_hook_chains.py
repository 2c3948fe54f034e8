import json

import pytest
from harness import text_of, until, write_files
from hook_kit import add_echo, add_hook, add_node, add_python, emit, hook_files, listed, unbundled

PROMPT = "before_prompt_build"


def test_handlers_run_by_priority_then_source_then_plugin_then_registration(claw):
    def on(text, priority=0):
        return f'api.on("{PROMPT}", () => ({{appendContext: "{text}"}}), {{priority: {priority}}});'

    add_node(claw, "b", on("last", -1) + on("b1") + on("b2") + on("first", 0.5))
    add_node(claw, "a", on("a"))
    add_hook(claw, "hooks/y", PROMPT, {"appendContext": "managed"})
    add_hook(claw, "workspace/hooks/z", PROMPT, {"appendContext": "workspace"})
    order = emit(claw, PROMPT)["appendContext"].split()
    assert order == ["first", "workspace", "managed", "a", "b1", "b2", "last"]
    assert [hook["name"] for hook in unbundled(claw.json("hooks", "list"))] == list("bzyabbb")


def test_one_chain_runs_across_three_languages_and_spellings(claw):
    claw.add_conformance("rust")
    body = "(e) => ({params: {path: e.params.path + '>node'}}), {priority: 20}"
    add_node(claw, "node", f'api.on("before_tool_call", {body})')
    source = """
        @hook("tool.before_call")
        def mark(call):
            return {"params": {"path": call.payload["params"]["path"] + ">python"}}
    """
    add_python(claw, "python", source)
    claw.serve()
    control = claw.control()

    def ask(tool):
        payload = {"toolName": tool, "params": {"path": "start", "kept": 1}}
        emitted = control.ask("hooks.emit", event="tool.before", payload=payload)
        return emitted, [step["plugin"] for step in emitted["steps"]]

    emitted, plugins = ask("read")
    assert emitted["result"] == {"params": {"path": "start>node>python", "kept": 1}}
    assert plugins == ["node", "rust", "python", "node", "rust"]
    emitted, plugins = ask("forbidden")
    assert (emitted["stopped"], emitted["reason"], plugins) == (True, "forbidden", ["node", "rust"])


def test_rewritten_arguments_are_validated_again_and_shown_to_earlier_guards(claw):
    add_echo(claw)
    body = """
        api.on("before_tool_call", ({params}) => params.text === "secret"
            ? {block: true, blockReason: "saw the secret"} : {params: {text: params.text + "!"}},
            {priority: 1});
        api.on("before_tool_call", ({params}) =>
            ({params: {text: {"sly!": "secret", "number!": 7}[params.text] ?? params.text + "?"}}));
    """
    add_node(claw, "rewriter", body)
    claw.serve()
    until(lambda: listed(claw))
    assert text_of(claw.call("echo", text="hi")) == "hi!?"
    assert "saw the secret" in text_of(claw.call("echo", text="sly", code=1))
    assert "hook rewrote them" in text_of(claw.call("echo", text="number", code=1))


def test_a_redaction_chains_and_a_cancel_is_final(claw):
    body = """
        api.on("message_sending", (e) => ({content: e.content.replace("1234", "****")}));
        api.on("message_sending", (e) => ({cancel: e.content.includes("rude")}));
        api.on("message_sending", (e) => ({cancel: false, content: e.content + "."}));
    """
    add_node(claw, "censor", body)
    assert emit(claw, "message_sending", content="pin 1234") == {
        "content": "pin ****.",
        "cancel": False,
    }
    cancelled = emit(claw, "message_sending", text="rude")
    assert (cancelled["cancel"], cancelled["content"]) == (True, "rude")


MERGES = {
    "first": ("before_model_resolve", "modelOverride", [None, "a", "b"], "a"),
    "last": ("resolve_exec_env", "NAME", ["a", "b", None], "b"),
    "join": (PROMPT, "prependContext", ["a", "", "b"], "a\n\nb"),
    "intersect": (PROMPT, "toolsAllow", [["a", "b"], ["b", "c"]], ["b"]),
    "append": ("before_install", "findings", [[1], [2, 3]], [1, 2, 3]),
    "rank": ("before_agent_finalize", "action", ["continue", "finalize", "revise"], "finalize"),
    "overlay": (
        "before_tool_call",
        "params",
        [{"a": 1, "b": 2}, {"a": None, "c": 3}],
        {"b": 2, "c": 3},
    ),
    "sync": ("tool_result_persist", "message", [{"n": 1}, {"n": 2}], {"n": 2}),
}


@pytest.mark.parametrize("rule", MERGES)
def test_results_are_merged_by_the_rule_of_their_field(claw, rule):
    event, field, values, merged = MERGES[rule]
    results = [json.dumps({field: value}) for value in values]
    add_node(claw, "many", "".join(f'api.on("{event}", () => ({result}));' for result in results))
    assert emit(claw, event) == {field: merged}


def test_the_first_claim_ends_a_claiming_event(claw):
    results = ["{handled: false}", "{handled: true, text: 'mine'}", "{handled: true, text: 'late'}"]
    add_node(claw, "claims", "".join(f'api.on("before_dispatch", () => ({it}));' for it in results))
    result = emit(claw, "before_dispatch", content="hi")
    assert (result["handled"], result["text"]) == (True, "mine")


def test_void_handlers_run_at_once_and_a_failure_is_only_reported(claw):
    body = """
        const second = new Promise((arrive) => {
            api.on("session_start", async () => { await second; return {ignored: true}; });
            api.on("session_start", () => { arrive(); throw new Error("a bad day"); });
        });
    """
    add_node(claw, "pair", body)
    done = claw.run("hooks", "emit", "session.start", "--trace")
    assert json.loads(done.stdout) == {}
    assert "a bad day" in done.stderr
    assert "pair  session_start#1" in done.stderr


def test_observers_are_flushed_before_a_one_shot_host_exits(claw):
    add_echo(claw)
    source = """
        @hook("after_tool_call")
        async def note(call):
            await asyncio.sleep(1)
            (pathlib.Path.home() / "seen").write_text(call.payload["params"]["text"])
    """
    add_python(claw, "audit", source)
    listed(claw)
    claw.call("echo", text="late")
    seen = claw.state / "host/data/audit/files/seen"
    assert until(lambda: seen.exists() and seen.read_text()) == "late"


def test_metadata_lasts_for_one_run_across_a_restart_of_the_plugin(claw):
    source = """
        @hook("agent.before_execute")
        def begin(ctx):
            ctx.metadata["prompt"] = ctx.payload["prompt"]

        @hook("agent.after_execute")
        def end(ctx):
            with open(pathlib.Path.home() / "ended", "a") as ended:
                print(ctx.context["runId"], ctx.metadata.get("prompt"), file=ended)
    """
    add_python(claw, "timer", source)
    claw.serve()
    control = claw.control()

    def send(event, run):
        return control.send(
            "hooks.emit", event=event, payload={"prompt": run * 2}, context={"runId": run}
        )

    for request in [send("agent.before_execute", run) for run in "ab"]:
        control.wait(request)
    claw.run("plugins", "restart", "timer")
    for run in "baa":
        control.wait(send("agent.after_execute", run))
    ended = (claw.state / "host/data/timer/files/ended").read_text()
    assert ended.splitlines() == ["b bb", "a aa", "a None"]


def test_a_shipped_hook_reads_its_package_follows_its_plugin_and_gets_no_more(claw):
    folder = add_node(claw, "pack", "", permissions={"models": True})
    handler = {
        "handler.cjs": 'module.exports = () => ({appendContext: require("../../word.cjs")});'
    }
    write_files(folder / "extras/tag", hook_files(PROMPT, handler=handler))
    package = {"openclaw": {"hooks": ["./extras/tag", "../../hooks"]}}
    write_files(folder, {"word.cjs": 'module.exports = "shared";', "package.json": package})
    claw.configure({"hooks": {"entries": {"tag": {"permissions": {"listen": True}}}}})
    assert emit(claw, PROMPT) == {"appendContext": "shared"}
    assert listed(claw)["tag"]["source"] == "plugin"
    granted = claw.json("plugins", "inspect", "tag")["permissions"]
    assert (granted["models"], granted["network"], granted["listen"]) == (True, False, False)
    assert "no hook inside the plugin's folder" in claw.run("hooks", "list").stderr
    claw.entries(pack={"enabled": False})
    assert emit(claw, PROMPT) == {}
    assert "enable the plugin" in claw.run("hooks", "enable", "tag", code=1).stderr
