"""Runs commands as `nobody`, in a mount namespace of their own."""

import os
import pwd
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import Claw, write_files

needs_mounts = pytest.mark.skipif(
    subprocess.run("unshare --mount true", shell=True, capture_output=True).returncode != 0,
    reason="it needs the right to make a mount namespace, which root has",
)
NOBODY = pwd.getpwnam("nobody")


@contextmanager
def home():
    """A `Claw` whose folder `nobody` can reach, unlike pytest's own."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        claw = Claw(folder, folder / ".cache")
        claw.env.pop("OPENCLAW_BINARY", None)
        claw.env.update(HOME=name, PATH=f"{name}/bin:/usr/local/bin:/usr/bin:/bin")
        try:
            yield claw
        finally:
            claw.close()


def run_as_nobody(claw, program, mounts=""):
    """From now on `claw` runs `program`, each time after the shell commands `mounts`."""
    become = f"setpriv --reuid {NOBODY.pw_uid} --regid {NOBODY.pw_gid} --clear-groups"
    script = f'#!/usr/bin/env -S unshare --mount sh -e\n{mounts}\nexec {become} {program} "$@"\n'
    claw.binary = write_files(claw.folder, {"as-nobody": script}) / "as-nobody"
    claw.binary.chmod(0o755)
    for path in [claw.folder, *claw.folder.rglob("*")]:
        os.chown(path, NOBODY.pw_uid, NOBODY.pw_gid, follow_symlinks=False)
