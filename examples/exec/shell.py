"""A shell tool. The sandbox decides what a command can reach, so nothing is filtered here."""

import asyncio
import contextlib
import os
import signal
from subprocess import DEVNULL, PIPE, STDOUT

from openclaw import PluginBase, PluginError, tool

MOST_OUTPUT_BYTES = 32 * 1024


class Shell(PluginBase):
    @tool(name="exec")
    async def run(self, command: str) -> str:
        """Run a command with `sh` and return what it printed. Nothing is left running afterwards.

        Args:
            command: A shell command line.
        """
        process = await asyncio.create_subprocess_shell(
            command,
            cwd=os.path.expanduser(self.config.get("folder", self.data_dir)),
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=STDOUT,
            start_new_session=True,
        )
        output, seconds = bytearray(), self.config["timeout"]
        try:
            code = await asyncio.wait_for(finish(process, output), seconds)
            failure = f"Exit code {code}" if code else None
        except asyncio.TimeoutError:
            failure = f"Killed after {seconds} s"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        text = output[:MOST_OUTPUT_BYTES].decode(errors="replace")
        if len(output) > MOST_OUTPUT_BYTES:
            text += "\n[The rest of the output is left out.]"
        if failure:
            raise PluginError(f"{failure}\n{text}")
        return text or "(no output)"


async def finish(process: asyncio.subprocess.Process, output: bytearray) -> int:
    """Reads to the end, so that the command never blocks on a full pipe, and keeps the start."""
    assert process.stdout is not None
    while chunk := await process.stdout.read(MOST_OUTPUT_BYTES):
        if len(output) <= MOST_OUTPUT_BYTES:
            output += chunk
    return await process.wait()
