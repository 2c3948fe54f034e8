"""Runs a statement inside the sandbox and says how it went."""

import errno

from openclaw import tool

PRELUDE = "import os, pathlib, resource, shutil, signal, socket, subprocess, tempfile"


@tool
def attempt(code: str) -> str:
    """`ok`, or the name of the error that the system gave."""
    try:
        exec(f"{PRELUDE}\n{code}", {})
    except OSError as error:
        return errno.errorcode.get(error.errno or 0, str(error))
    return "ok"


@tool
def run(code: str) -> str:
    """Like `attempt`, but an error fails the call."""
    exec(f"{PRELUDE}\n{code}", {})
    return "ok"
