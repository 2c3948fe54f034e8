"""Plugins and file hooks for the tests of hooks."""

import json
import textwrap

from harness import write_files

BLOCK = {"block": True, "blockReason": "no"}
ECHO = """
    from openclaw import tool

    @tool
    def echo(text: str) -> str:
        return text
"""


def add_echo(claw):
    claw.add("echo", {"echo_tool.py": ECHO}, entry="echo_tool.py")


def add_python(claw, id, source, **manifest):
    source = "import asyncio, os, pathlib\nfrom openclaw import hook\n" + textwrap.dedent(source)
    return claw.add(id, {"main.py": source}, entry="main.py", **manifest)


def add_node(claw, id, body, **manifest):
    source = f"module.exports = {{ register(api) {{ {body} }} }};"
    return claw.add(id, {"index.cjs": source}, entry="index.cjs", **manifest)


def hook_files(event, result=None, handler=None, **front_matter):
    """A file hook that returns `result`, unless it has a `handler` of its own."""
    lines = [
        f"{key}: {json.dumps(value)}" for key, value in {"event": event, **front_matter}.items()
    ]
    handler = handler or {"handler.js": f"export default () => ({json.dumps(result)});"}
    return {"HOOK.md": "\n".join(["---", *lines, "---", "", "# A hook", ""]), **handler}


def add_hook(claw, folder, event, result=None, **options):
    """`folder` is relative to the state folder."""
    return write_files(claw.state / folder, hook_files(event, result, **options))


def emit(claw, event, /, **payload):
    return claw.json("hooks", "emit", event, "--payload", json.dumps(payload))


def unbundled(hooks):
    return [hook for hook in hooks if hook["source"] != "bundled"]


def listed(claw):
    return {hook["name"]: hook for hook in unbundled(claw.json("hooks", "list"))}
