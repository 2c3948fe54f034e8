"""`hooks run`, called as Claude Code and Cursor call it."""

import json
import signal
import subprocess

import pytest
from harness import BINARY, until
from hook_kit import add_node

POLICY = """
    const requireApproval = {title: "Deploy", description: "Sure?"};
    api.on("before_tool_call", ({toolName, params}) => {
        if (toolName !== "exec") return {block: toolName === "Write", blockReason: "read only"};
        if (params.command.startsWith("rm")) return {block: true, blockReason: "no rm"};
        if (params.command === "deploy") return {requireApproval};
        return {params: {command: params.command.replace("npm", "pnpm")}};
    });
    api.on("after_tool_call", (e) => console.log("after", e.toolName, e.result.stdout));
    api.on("session_start", (e) => console.log("session", e.sessionId));
    api.on("before_agent_run", (e) =>
        e.prompt === "leak" ? {outcome: "block", reason: "no leaks"} : {});
    api.on("before_prompt_build", () => ({prependContext: "be brief"}));
"""


@pytest.fixture
def ask(claw):
    add_node(claw, "policy", POLICY)
    claw.serve()

    def ask(event, **fields):
        client = "claude-code" if event[0].isupper() else "cursor"
        request = json.dumps({"hook_event_name": event, "session_id": "s1", **fields})
        return json.loads(claw.run("hooks", "run", "--client", client, input=request).stdout)

    return ask


def bash(command):
    return json.dumps(
        {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}
    )


def test_claude_code_is_denied_asked_or_rewritten_and_never_allowed(ask):
    def shell(command):
        answer = ask("PreToolUse", tool_name="Bash", tool_input={"command": command, "timeout": 5})
        return answer and answer["hookSpecificOutput"]

    def decision(word, reason):
        return {
            "hookEventName": "PreToolUse",
            "permissionDecision": word,
            "permissionDecisionReason": reason,
        }

    assert shell("ls") == {}
    assert shell("rm -r build") == decision("deny", "no rm")
    assert shell("deploy") == decision("ask", "Deploy: Sure?")
    rewritten = {"command": "pnpm test", "timeout": 5}
    assert shell("npm test") == {"hookEventName": "PreToolUse", "updatedInput": rewritten}
    assert ask("PreToolUse", tool_name="Read", tool_input={}) == {}
    assert ask("PreToolUse", tool_name="Write", tool_input={})["hookSpecificOutput"] == decision(
        "deny", "read only"
    )


def test_results_prompts_and_sessions_reach_their_events(claw, ask):
    assert (
        ask(
            "PostToolUse",
            tool_name="Bash",
            tool_input={"command": "ls"},
            tool_response={"stdout": "a"},
        )
        == {}
    )
    assert ask("SessionStart", source="startup") == ask("Stop") == {}
    until(lambda: "after exec a" in claw.log("policy") and "session s1" in claw.log("policy"))
    assert ask("UserPromptSubmit", prompt="leak") == {"decision": "block", "reason": "no leaks"}
    assert (
        ask("UserPromptSubmit", prompt="hi")["hookSpecificOutput"]["additionalContext"]
        == "be brief"
    )
    assert ask("beforeSubmitPrompt", prompt="leak") == {
        "continue": False,
        "user_message": "no leaks",
    }
    assert ask("beforeSubmitPrompt", prompt="hi") == {"continue": True}


def test_cursor_is_denied_what_its_event_cannot_express(ask):
    def generic(command):
        return ask("preToolUse", tool_name="Shell", tool_input={"command": command})

    def shell(command):
        return ask("beforeShellExecution", command=command, cwd="/")

    assert (generic("ls"), shell("ls")) == ({"permission": "allow"}, {})
    assert (
        generic("rm a")
        == shell("rm a")
        == {"permission": "deny", "user_message": "no rm", "agent_message": "no rm"}
    )
    assert generic("npm i") == {"permission": "allow", "updated_input": {"command": "pnpm i"}}
    assert shell("npm i")["permission"] == generic("deploy")["permission"] == "deny"
    assert shell("deploy")["permission"] == "ask"
    assert (
        ask("beforeMCPExecution", tool_name="Write", tool_input='{"a": 1}')["permission"] == "deny"
    )


def denial(claw, *args, input=None, **options):
    input = bash("ls") if input is None else input
    return claw.run(
        "hooks", "run", "--client", "claude-code", *args, input=input, code=2, **options
    ).stderr


@pytest.mark.parametrize(
    "input", ["", "{", "[]", "{}", bash(None), '{"hook_event_name": "PreToolUse"}']
)
def test_bad_input_is_denied(claw, input):
    assert "denies: the hook's input" in denial(claw, input=input)


@pytest.mark.parametrize("resident", [False, True])
def test_a_broken_config_denies(claw, resident):
    if resident:
        claw.serve()
    claw.configure("plugins: [")
    assert "openclaw.yaml" in denial(claw)


def test_a_host_that_cannot_start_denies(claw):
    (claw.state / "host").write_text("in the way")
    assert "denies" in denial(claw)


def test_a_frozen_host_denies_at_our_deadline(claw):
    host = claw.serve()
    host.send_signal(signal.SIGSTOP)
    try:
        assert "no verdict within 1 s" in denial(claw, "--timeout", "1")
    finally:
        host.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("client", ["claude-code", "cursor"])
def test_the_printed_hook_settings_work_from_any_folder_and_deny_without_the_program(claw, client):
    add_node(claw, "policy", POLICY)
    hooks = json.loads(claw.run("hooks", "run", "--client", client, "--print-config").stdout)[
        "hooks"
    ]
    hook = hooks["preToolUse"][0] if client == "cursor" else hooks["PreToolUse"][0]["hooks"][0]
    env = {name: value for name, value in claw.env.items() if name != "OPENCLAW_STATE_DIR"}

    def run(command):
        return subprocess.run(
            command,
            shell=True,
            env=env,
            cwd="/",
            input=bash("rm a"),
            capture_output=True,
            text=True,
        )

    assert "no rm" in run(hook["command"]).stdout
    assert run(hook["command"].replace(str(BINARY.resolve()), "/moved/openclaw")).returncode == 2
    assert hook["timeout"] > 45


def test_the_printed_mcp_settings_name_the_state_folder_only_if_it_is_unusual(claw):
    def server(**env):
        done = claw.run("mcp", "--print-config", "--client", "claude-desktop", env=env)
        return json.loads(done.stdout)["mcpServers"]["openclaw"]

    usual = {"command": str(BINARY.resolve()), "args": ["mcp"]}
    assert server() == {**usual, "env": {"OPENCLAW_STATE_DIR": str(claw.state)}}
    assert server(OPENCLAW_STATE_DIR="", HOME=str(claw.folder)) == usual
