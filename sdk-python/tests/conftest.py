import contextlib
import sys
import textwrap
from pathlib import Path

import pytest

SDK = Path(__file__).resolve().parents[1]
sys.path += [str(SDK / "src"), str(SDK.parent / "tests/conformance")]

from stand_in_host import Host, python_command, python_entry  # noqa: E402


@pytest.fixture
def project(tmp_path):
    """Writes a plugin's files and starts its process."""
    root = tmp_path / "plugin"
    python, *arguments = python_command()
    with contextlib.ExitStack() as hosts:

        def spawn(files, options=(), **entry):
            for name, source in files.items():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_text(textwrap.dedent(source), "utf-8")
            paths = [path for path in (root / "src", root) if path.exists()]
            command = [python, *options, *arguments]
            return hosts.enter_context(Host(command, python_entry(*paths, **entry), root, tmp_path))

        yield spawn


@pytest.fixture
def run(project):
    """Starts a one-file plugin, with the usual imports made."""
    imports = "import asyncio, contextvars, logging, os, sys, threading\nfrom openclaw import *\n"
    return lambda source: project({"main.py": imports + textwrap.dedent(source)}).start()
