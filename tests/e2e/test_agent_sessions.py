"""Sessions, whatever cuts a run short, and the bundled hooks."""

import json
import signal
import subprocess
import threading

import pytest
from agent_kit import APIS, tell, transcript, use
from harness import RpcError, until, write_files
from hook_kit import add_python
from model_server import Refuse, Say, call

STALL = """
    from openclaw import tool

    @tool
    async def stall() -> None:
        await asyncio.Event().wait()
"""


def listed(claw):
    return {hook["name"]: hook for hook in claw.json("hooks", "list")}


def test_a_session_outlives_its_host_until_a_new_one_is_started(claw, model):
    use(claw, model)
    tell(claw, "one")
    tell(claw, "aside", "--session", "other")
    tell(claw, "-", input="two")
    assert model.said() == [("user", "one"), ("assistant", "ok"), ("user", "two")]
    tell(claw, "three", "--new")
    assert model.said() == [("user", "three")]
    [ended] = [session for session in claw.json("agent", "sessions") if session["ended"]]
    assert len(transcript(claw, ended["id"])) == 4


@pytest.mark.parametrize(("victim", "api"), list(zip(["client", "host"], APIS, strict=True)))
def test_a_run_cut_short_in_a_tool_call_leaves_a_usable_session(claw, model, victim, api):
    add_python(claw, "staller", STALL)
    use(claw, model, api)
    host = claw.serve()
    model.will(call("stall"))
    agent = claw.spawn("agent", "-m", "one", stderr=subprocess.PIPE)
    assert agent.stderr.readline() == b"[stall]\n"
    agent.send_signal(signal.SIGINT) if victim == "client" else host.kill()
    assert agent.wait() == 1
    tell(claw, "two")
    first, _, result, last = model.said()
    assert (first, last) == (("user", "one"), ("user", "two"))
    assert "no recorded result" in str(result)


def test_ctrl_c_in_a_chat_stops_the_run_and_not_the_chat(claw, model):
    add_python(claw, "staller", STALL)
    use(claw, model)
    model.will(call("stall"))
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    chat = claw.spawn("chat", bufsize=0, **pipes)
    chat.stdin.write(b"one\n")
    assert chat.stderr.readline() == b"[stall]\n"
    chat.send_signal(signal.SIGINT)
    assert b"interrupted" in chat.stderr.readline()
    assert chat.communicate(b"two\n")[0] == b"ok\n"


def test_two_messages_to_one_session_take_turns(claw, model):
    use(claw, model)
    claw.serve()
    control, hold = claw.control(), threading.Event()
    model.will(Say("first reply", hold=hold))
    control.send("agent.run", input={"message": "one"})
    until(lambda: model.requests)
    second = control.send("agent.run", input={"message": "two"})
    assert control.ask("agent.run", input={"message": "x", "session": "other"})["text"] == "ok"
    hold.set()
    control.wait(second)
    assert model.said() == [("user", "one"), ("assistant", "first reply"), ("user", "two")]


def test_the_stop_command_ends_the_sessions_run(claw, model):
    add_python(claw, "staller", STALL)
    use(claw, model)
    claw.serve()
    model.will(call("stall"))
    control = claw.control()
    run = control.send("agent.run", input={"message": "one"})
    until(lambda: model.requests)
    claw.run("command", "stop")
    with pytest.raises(RpcError, match="stopped"):
        control.wait(run)


def test_a_session_too_long_for_the_model_is_sent_without_its_start(claw, model):
    use(claw, model)
    model.will("1", "2", Refuse(400, "This model's maximum context length is 8 tokens"))
    claw.run("chat", "--session", "main", input="one\ntwo\nthree\n")
    assert model.said() == [("user", "two"), ("assistant", "2"), ("user", "three")]
    assert len(transcript(claw)) == 6


def test_the_bundled_hooks_are_listed_and_start_disabled_beside_upstream(claw):
    rows = {name: (it["source"], it["event"], it["enabled"]) for name, it in listed(claw).items()}
    assert rows == {
        "session-memory": ("bundled", "session.end", True),
        "bootstrap-extra-files": ("bundled", "agent.boot", True),
        "command-logger": ("bundled", "command.after", False),
        "boot-md": ("bundled", "agent.boot", True),
    }
    (claw.state / "openclaw.json").write_text("{}")
    assert not any(hook["enabled"] for hook in listed(claw).values())


def test_session_memory_saves_an_ended_session_unless_it_is_disabled(claw, model):
    use(claw, model)
    claw.serve()
    claw.run("chat", input="I like tea\n")
    saved = until(lambda: [it for it in claw.state.glob("workspace/memory/*") if it.read_text()])
    assert "I like tea" in saved[0].read_text()
    claw.run("hooks", "disable", "session-memory")
    claw.run("chat", "--trace", input="And cake\n/new\n")
    assert list(claw.state.glob("workspace/memory/*")) == saved
    assert listed(claw)["session-memory"]["triggerCount"] == 1


def test_the_command_logger_writes_once_it_is_enabled(claw):
    claw.run("command", "new", "--trace")
    claw.run("hooks", "enable", "command-logger")
    claw.run("command", "help", "--trace")
    entry = json.loads((claw.state / "host/commands.log").read_text())
    assert (entry["action"], entry["sessionKey"], entry["source"]) == ("help", "main", "cli")


def test_the_workspaces_files_reach_the_model_but_no_link_out_of_it(claw, model):
    files = {"AGENTS.md": "Be kind", "team/RULES.md": "Use tabs", "team/other.txt": "Unlisted"}
    workspace = write_files(claw.state / "workspace", files)
    for link in ["USER.md", "team/LINK.md"]:
        (workspace / link).symlink_to(claw.state / "openclaw.yaml")
    entry = {"config": {"paths": ["*/*.md"]}}
    use(claw, model, hooks={"entries": {"bootstrap-extra-files": entry}})
    tell(claw, "hi")
    assert model.system().endswith("## AGENTS.md\n\nBe kind\n\n## team/RULES.md\n\nUse tabs")


def test_boot_md_is_given_to_the_agent_by_serve_alone(claw, model):
    write_files(claw.state / "workspace", {"BOOT.md": "Check the backups"})
    use(claw, model)
    claw.run("mcp")
    claw.serve()
    until(lambda: model.requests and len(transcript(claw, "boot")) == 2)
    assert len(model.requests) == 1 and model.said() == [("user", "Check the backups")]
