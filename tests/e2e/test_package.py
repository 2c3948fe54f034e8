"""What a release holds, used as someone who downloaded it would."""

import os
import shutil
import subprocess
import sys
import tarfile

import pytest
from harness import BINARY, ROOT, text_of, write_files
from ordinary_user import home, needs_mounts, run_as_nobody

pytestmark = pytest.mark.xdist_group("package")


def output(*command, cwd):
    return subprocess.check_output(command, cwd=cwd, text=True)


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """Building the wheel needs the Python package index."""
    folder = tmp_path_factory.mktemp("release")
    # The debug binary is large, and how well it is compressed does not matter here.
    env = {**os.environ, "OPENCLAW_BINARY": str(BINARY), "GZIP": "-1"}
    subprocess.run([ROOT / ".ci/package", folder], env=env, check=True)
    return folder


def test_the_archive_holds_both_names_the_manual_and_completions(release):
    assert output("sha256sum", "--check", "SHA256SUMS", cwd=release).count(": OK") == 3
    with tarfile.open(next(release.glob("*.tar.gz"))) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    prose = [*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")]
    assert names >= {"LICENSE", *(str(path.relative_to(ROOT)) for path in prose)}
    for program in ["openclaw", "openclaw-host"]:
        scripts = [f"{program}.bash", f"_{program}", f"{program}.fish"]
        assert names >= {f"bin/{program}", *(f"completions/{name}" for name in scripts)}


@needs_mounts
def test_an_ordinary_user_runs_plugins_from_the_archive_without_the_checkout(release):
    with home() as claw:
        output(
            "tar", "-xf", next(release.glob("*.tar.gz")), "--strip-components=1", cwd=claw.folder
        )
        run_as_nobody(claw, "ls", f"mount -t tmpfs none {ROOT}")
        assert claw.run(ROOT).stdout == ""
        run_as_nobody(claw, "openclaw-host", f"mount -t tmpfs none {ROOT}")
        claw.run("plugin", "install", "examples", "--only", "notes,clock", "--yes")
        assert text_of(claw.call("save_note", title="Tea", text="Green")) == "Saved 'Tea'."
        days = claw.call("days_between", start="2027-01-04", end="2027-03-14")
        assert days["structuredContent"]["days"] == 69


def test_the_wheel_installs_and_imports(release, tmp_path):
    wheel = next(release.glob("*.whl"))
    output(
        sys.executable, "-m", "pip", "install", "--no-index", "--target", ".", wheel, cwd=tmp_path
    )
    code = "import openclaw.client, openclaw.testing, openclaw.tools; print(openclaw.__file__)"
    found = output(sys.executable, "-S", "-c", code, cwd=tmp_path)
    assert found.strip() == str(tmp_path / "openclaw/__init__.py")
    assert (tmp_path / "openclaw/py.typed").exists()
    assert list(tmp_path.glob("*.dist-info/licenses/LICENSE"))


def test_the_npm_tarball_installs_imports_and_has_types(release, tmp_path):
    use = """
        import { definePluginEntry } from "openclaw-plugin-sdk";
        import { Client } from "openclaw-plugin-sdk/client";
        import { loadPlugin } from "openclaw-plugin-sdk/testing";
        const parts = [definePluginEntry, loadPlugin, new Client({ token: "t" }).call];
        console.log(parts.map((it) => typeof it).join());
    """
    write_files(tmp_path, {"package.json": {}, "use.mjs": use})
    output("npm", "install", "--offline", "--no-audit", next(release.glob("*.tgz")), cwd=tmp_path)
    assert output("node", "use.mjs", cwd=tmp_path) == "function,function,function\n"
    shutil.copy(tmp_path / "use.mjs", tmp_path / "use.mts")
    types = ["--typeRoots", ROOT / "node_modules/@types", "--types", "node"]
    tsc = [ROOT / "node_modules/.bin/tsc", "--strict", "--noEmit", "--module", "nodenext", *types]
    assert output(*tsc, "use.mts", cwd=tmp_path) == ""
