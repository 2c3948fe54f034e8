"""Catches an agent's mistakes. A command can hide from any pattern; the sandbox is the boundary."""

import re

from openclaw import HookContext, hook

ACCESS_KEY = re.compile(r"\b(sk-[\w-]{20,}|gh[pousr]_\w{30,}|AKIA[0-9A-Z]{16})")


@hook("before_tool_call", priority=100)
def check_command(ctx: HookContext) -> dict[str, object] | None:
    if ctx.tool_name != "exec":
        return None
    command = str(ctx.params.get("command", ""))
    if program := first_named(ctx.plugin.config["refuse"], command):
        ctx.block(f"`{program}` is not allowed here")
    elif program := first_named(ctx.plugin.config["ask"], command):
        return {"requireApproval": {"title": f"The agent wants to run `{program}`"}}
    return None


@hook("message_sending")
def redact_keys(ctx: HookContext) -> None:
    ctx.text = ACCESS_KEY.sub("[key removed]", ctx.text)


def first_named(programs: list[str], command: str) -> str | None:
    command = " ".join(command.split())
    patterns = ((name, rf"(?<![\w.-]){re.escape(name)}(?![\w-])") for name in programs)
    return next((name for name, pattern in patterns if re.search(pattern, command)), None)
