"""The agent's loop, and the hooks that take part in it."""

import json
import subprocess
import threading

import pytest
from agent_kit import APIS, add_talker, last_message, tell, transcript, use
from authored import at_terminal
from harness import LANGUAGES, ROOT, text_of, until
from hook_kit import add_echo, add_node
from http_client import fetch
from model_server import Refuse, Say, call


def add_examples(claw, *names):
    for name in names:
        claw.run("plugin", "install", ROOT / "examples" / name, "--yes")


def add_handlers(claw, **results):
    lines = [f"api.on('{event}', () => ({json.dumps(it)}));" for event, it in results.items()]
    add_node(claw, "handlers", "".join(lines))


@pytest.mark.parametrize("api", APIS)
def test_the_model_gets_a_tools_result_and_its_errors(claw, model, api):
    add_echo(claw)
    use(claw, model, api)
    calls = [("echo", {"text": "pong"}), ("echo", {}), ("echo", '{"text": '), ("nope", {})]
    model.will(Say("Let me see.", calls), "It said pong.")
    assert tell(claw, "ping").stdout == "Let me see.\n\nIt said pong.\n"
    assert '"echo"' in json.dumps(model.requests[0]["tools"])
    sent = json.dumps(model.requests[1]["messages"])
    for result in ["invalid arguments", "not a valid JSON object", "there is no tool"]:
        assert result in sent
    assert transcript(claw)[2] == ("tool", "pong")


def test_an_agent_is_neither_offered_nor_given_a_denied_tool(claw, model):
    add_echo(claw)
    use(claw, model, agent={"tools": {"deny": ["echo"]}})
    model.will(call("echo", text="x"))
    tell(claw, "go")
    assert "tools" not in model.requests[0]
    assert "agents.default.tools.deny" in last_message(model)


def test_a_model_that_never_stops_calling_tools_is_stopped(claw, model):
    add_echo(claw)
    use(claw, model, agent={"maxTurns": 2})
    model.will(*[call("echo", text="x")] * 3)
    assert "maxTurns" in tell(claw, "go", code=1).stderr
    assert len(model.requests) == 2


def test_hooks_shape_the_prompt_and_their_context_is_not_stored(claw, model):
    add_echo(claw)
    built = {"prependSystemContext": "FIRST", "appendContext": "extra", "toolsAllow": []}
    add_handlers(claw, before_prompt_build=built, before_model_resolve={"modelOverride": "tiny"})
    use(claw, model, agent={"systemPrompt": "BASE"})
    model.will(call("echo", text="x"))
    tell(claw, "hi")
    assert (model.system(), model.said(0)) == ("FIRST\n\nBASE", [("user", "hi\n\nextra")])
    assert model.requests[0]["model"] == "tiny" and "not offered" in last_message(model)
    assert transcript(claw)[0] == ("user", "hi")


def test_a_blocked_run_and_a_claimed_message_reach_no_model(claw, model):
    body = """api.on("before_dispatch", ({ text }) => ({ handled: text == "a", text: "mine" }));
              api.on("before_agent_run", () => ({ outcome: "block", reason: "closed" }));"""
    add_node(claw, "door", body)
    use(claw, model)
    assert tell(claw, "a").stdout == "mine\n"
    assert "closed" in tell(claw, "b", code=1).stderr
    assert model.requests == []


def test_a_hook_can_have_the_answer_revised_before_it_is_shown(claw, model):
    body = """api.on("before_agent_finalize", (event) =>
                event.stopHookActive ? {} : { action: "revise", reason: "Shorter" });"""
    add_node(claw, "editor", body)
    use(claw, model)
    model.will("a long draft", "short")
    assert tell(claw, "hi").stdout == "short\n"
    assert model.said()[-1] == ("user", "Shorter")


def test_text_is_shown_as_it_comes_when_no_guard_could_change_it(claw, model):
    use(claw, model)
    hold = threading.Event()
    model.will(Say("early late", hold=hold))
    agent = claw.spawn("agent", "-m", "hi", stdout=subprocess.PIPE)
    assert agent.stdout.read(6) == b"early "
    hold.set()
    assert agent.stdout.read() == b"late\n"


def test_a_cancelled_reply_is_not_shown_traced_or_stored(claw, model):
    body = """api.on("message_sending", ({ content }) => ({ content: content + "!" }));
              api.on("message_sending", () => ({ cancel: true, cancelReason: "rude" }));"""
    add_node(claw, "moderator", body)
    use(claw, model)
    model.will(Say("flagged aside", [("nope", {})]), "flagged words")
    done = tell(claw, "hi", "--trace", code=1)
    assert "withheld: rude" in done.stderr and "moderator  message_sending#2" in done.stderr
    assert "flagged" not in done.stdout + done.stderr + str(transcript(claw))


def test_the_trace_stays_off_the_replys_line_when_both_go_to_one_place(claw, model):
    use(claw, model)
    model.will("the reply")
    merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    lines = (
        claw.spawn("agent", "--message", "hi", "--trace", **merged).communicate()[0].splitlines()
    )
    assert "the reply" in lines and "trace: agent_end" in lines


def test_a_run_fires_its_events_in_order(claw, model):
    turn = "llm_input model_call_started model_call_ended llm_output"
    expected = f"""message_received before_dispatch session_start before_agent_reply
        before_model_resolve agent_bootstrap agent_turn_prepare before_prompt_build before_agent_run
        before_message_write {turn} before_message_write before_tool_call after_tool_call
        tool_result_persist before_message_write {turn} before_agent_finalize reply_payload_sending
        message_sending before_message_write message_sent agent_end""".split()
    body = f"""const heard = [];
        for (const name of {json.dumps(sorted(set(expected)))})
          api.on(name, () => void heard.push(name));
        api.registerCommand({{ name: "heard", handler: () => ({{ text: heard.join(" ") }}) }});"""
    add_node(claw, "ear", body)
    add_echo(claw)
    use(claw, model)
    claw.serve()
    model.will(call("echo", text="x"))
    tell(claw, "go")
    assert claw.run("command", "heard").stdout.split()[: len(expected)] == expected


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_slash_command_answers_without_the_model(claw, model, language):
    add_talker(claw, language)
    use(claw, model)
    chat = claw.run("chat", input="/shout so loud\n/tmp/file is what?\n")
    assert chat.stdout == "SO LOUD\nok\n" and len(model.requests) == 1
    assert claw.json("command")[-1]["description"] == "Louder"
    assert "did you mean `/shout`" in claw.run("command", "shuot", code=1).stderr


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_plugin_is_a_channel_once_the_operator_says_so(claw, model, language):
    add_talker(claw, language)
    use(claw, model)
    assert "channels: [talker]" in text_of(claw.call("hear", text="hi", code=1))
    use(claw, model, agent={"channels": ["talker"]})
    model.will("hello", call("hear", text="again"))
    assert claw.call("hear", text="hi")["structuredContent"] == {"reply": "hello"}
    claw.call("hear", text="talk to yourself")
    assert model.said()[:2] == [("user", "hi"), ("assistant", "hello")]
    assert "would wait for itself" in last_message(model)


def test_the_example_guard_refuses_asks_and_redacts(claw, model):
    add_examples(claw, "exec", "guard")
    use(claw, model)
    commands = ["touch kept", "sudo true", "rm kept", "ls"]
    model.will(Say(calls=[("exec", {"command": it}) for it in commands]), "Use sk-" + "x" * 30)
    assert tell(claw, "go").stdout == "Use [key removed]\n"
    _, refused, unasked, listing = [text for role, text in model.said() if role == "tool"]
    assert "`sudo` is not allowed" in refused and "nobody to ask" in unasked
    assert listing == "kept\n"

    for answer, result in [("n", "did not approve"), ("y", "no output")]:
        model.will(call("exec", command="rm kept"))
        code, shown = at_terminal(claw, "agent", "-m", "go", prompt="[y/N]", answer=answer)
        assert code == 0 and "wants to run `rm`" in shown and "rm kept" in shown
        assert result in last_message(model)


def test_the_example_shell_is_confined_and_bounded(claw):
    add_examples(claw, "exec")
    claw.entries(exec={"config": {"timeout": 3}})
    denied = claw.call("exec", command=f"cat {claw.state}/openclaw.yaml", code=1)
    assert "Permission denied" in text_of(denied)
    assert text_of(claw.call("exec", command="seq 100000")).endswith("left out.]")
    assert "Killed after 3 s" in text_of(claw.call("exec", command="sleep 600", code=1))


def test_a_webhook_starts_a_run_and_a_failed_one_is_tried_again(claw, model):
    use(claw, model, webhooks={"ci": {"secret": "s", "prompt": "Explain the failure"}})
    claw.serve()
    model.will(Refuse(400))
    assert fetch(claw, "/hooks/ci", {"job": "lint"}, token="s").status == 202
    until(lambda: claw.json("webhooks", "list") == [])
    assert len(model.requests) == 2
    assert "Explain the failure" in last_message(model) and "lint" in last_message(model)
