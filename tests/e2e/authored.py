"""Plugins in an author's folder, and a terminal to install them from."""

import contextlib
import json
import os
import pty
import select
import subprocess

from harness import BINARY, text_of, write_files

PLUGIN = """
import os
from pathlib import Path
from openclaw import tool
from openclaw.plugins import PluginBase
{top}

class Plugin(PluginBase):
    @tool(name="{id}_say")
    def say(self) -> str:
        return (Path(__file__).parent / "word.txt").read_text()

    @tool(name="{id}_eval")
    def evaluate(self, code: str) -> str:
        return str(eval(code))
"""


def author(folder, id="demo", word="one", top="", **manifest):
    """`<id>_say` reads its word from disk at each call; `<id>_eval` looks around inside."""
    manifest = {"name": id, "version": "1.0.0", "entry": "main.py", "permissions": {}, **manifest}
    code = PLUGIN.format(id=id, top=top)
    return write_files(
        folder, {"openclaw_plugin.yaml": manifest, "main.py": code, "word.txt": word}
    )


def install(claw, folder, *flags, **options):
    return claw.run("plugin", "install", folder, "--yes", *flags, **options).stderr


def say(claw, id="demo"):
    return text_of(claw.call(f"{id}_say"))


def inside(claw, expression, id="demo", code=0):
    control = ["tools", "call", f"{id}_eval", "--args", "-"]
    return text_of(claw.json(*control, input=json.dumps({"code": expression}), code=code))


def ids(claw):
    return [plugin["id"] for plugin in claw.json("plugins", "list")]


def copies(claw):
    return list(claw.state.glob("plugins/.store/*"))


def at_terminal(claw, *args, prompt, answer):
    """Runs a command on a terminal of its own. Returns its exit code and what was shown."""
    ours, theirs = pty.openpty()
    command = ["setsid", "--ctty", "--wait", BINARY, *map(str, args)]
    process = subprocess.Popen(command, env=claw.env, stdin=theirs, stdout=theirs, stderr=theirs)
    claw.processes.append(process)
    os.close(theirs)
    shown = b""
    with open(ours, "r+b", buffering=0) as terminal:
        while prompt.encode() not in shown:
            assert select.select([terminal], [], [], 60)[0], shown
            shown += terminal.read(4096)
        answer(terminal) if callable(answer) else terminal.write(answer.encode() + b"\n")
        # Reading fails once the command has closed its end.
        with contextlib.suppress(OSError):
            while more := terminal.read(4096):
                shown += more
        return process.wait(60), shown.decode()


def node_author(folder, id="demo", says="'one'", **package):
    """`<id>_say` gives the value of the expression `says`."""
    code = f"""
        const word = String({says});
        module.exports = {{ register(api) {{
          const inputSchema = {{ type: "object" }};
          api.registerTool({{ name: "{id}_say", inputSchema, execute: () => word }});
        }} }};
    """
    files = {
        "openclaw.plugin.json": {"id": id, "permissions": {}},
        "package.json": {"name": id, "version": "1.0.0", **package},
        "index.js": code,
    }
    return write_files(folder, files)
