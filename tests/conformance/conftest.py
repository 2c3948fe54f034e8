import contextlib
import itertools
import os
from pathlib import Path

import pytest
from stand_in_host import REPOSITORY, Host, python_command, python_entry

HERE = Path(__file__).resolve().parent


@pytest.fixture(params=["python", "node", "rust"])
def sdk(request):
    return request.param


def command_and_entry(sdk):
    if sdk == "python":
        return python_command(), python_entry(HERE / "python")
    if sdk == "node":
        entry = {"dialect": "openclaw", "main": str(HERE / "node/index.cjs")}
        return ["node", REPOSITORY / "sdk-node/runner/main.cjs"], entry
    binary = REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/conformance-plugin"
    assert binary.exists(), f"{binary} is missing: run `cargo build`"
    return [binary], {}


@pytest.fixture
def spawn(sdk, tmp_path):
    """Starts the plugin's process and says nothing to it yet."""
    numbers = itertools.count()
    with contextlib.ExitStack() as hosts:
        yield lambda: hosts.enter_context(
            Host(*command_and_entry(sdk), HERE / sdk, tmp_path / str(next(numbers)))
        )


@pytest.fixture
def plugin(spawn):
    return spawn().start()
