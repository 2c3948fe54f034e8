"""`plugin pack` and `plugin validate`."""

import os
import shutil
import subprocess
import sys
import tarfile

import pytest
from harness import write_files

PLUGIN = {
    "openclaw_plugin.yaml": {"name": "notes", "version": "1.2.0", "entry": "notes.py"},
    "notes.py": "raise SystemExit('packing and validating run no code')",
}
KEY = f"-----BEGIN {'PRIVATE'} KEY-----\n{'A' * 64}\n"


def pack(claw, folder):
    """The names in the archive, and why each other was left out."""
    packed = claw.json("plugin", "pack", folder)
    with tarfile.open(packed["path"]) as archive:
        names = {name.split("/", 1)[1] for name in archive.getnames()}
    return names, {item["path"]: item["reason"] for item in packed["leftOut"]}


def errors(claw, path):
    report = claw.json("plugin", "validate", path, code=1)
    assert not report["valid"]
    return "\n".join(f"{it['message']} {it.get('hint')}" for it in report["errors"])


def test_an_archive_does_not_depend_on_place_dates_modes_or_earlier_archives(claw):
    one = write_files(claw.folder / "one", {**PLUGIN, "数据/" + "long" * 40: "x"})
    other = shutil.copytree(one, claw.folder / "别的 地方")
    os.utime(other / "notes.py", (5, 5))
    (other / "notes.py").chmod(0o600)
    for folder in [one, other, other]:
        claw.run("plugin", "pack", cwd=folder)
    name = "dist/notes-1.2.0.tar.gz"
    assert (one / name).read_bytes() == (other / name).read_bytes()


def test_secrets_and_clutter_are_left_out_and_secrets_are_named(claw):
    secrets = {".env": "A=1", "sub/.env.local": "A=1", ".npmrc": "x", "deploy.txt": KEY}
    kept = {".env.example": "A=", "ca.pem": "a certificate", ".gitignore": "\ufeff*.log\r\n"}
    clutter = [".git/HEAD", "node_modules/a/b.js", "__pycache__/a.pyc", ".openclaw-sdk/a", "a.log"]
    files = {**PLUGIN, **secrets, **kept, **dict.fromkeys(clutter, "x")}
    folder = write_files(claw.folder / "notes", files)
    (folder / "settings").symlink_to(".env")
    (folder / "outside").symlink_to(write_files(claw.folder, {"private": "x"}) / "private")
    os.mkfifo(folder / "pipe")

    names, left_out = pack(claw, folder)
    assert names == {*PLUGIN, *kept}
    assert {path for path, why in left_out.items() if why == "secret"} == {*secrets, "settings"}
    assert "Left out as secrets: .env, .npmrc" in claw.run("plugin", "pack", folder).stderr


@pytest.mark.parametrize("entry", ["dist/index.js", "index.js"])
@pytest.mark.parametrize("ignored", ["dist", "*.js"])
def test_built_code_is_packed_though_it_is_ignored(claw, entry, ignored):
    files = {
        "openclaw.plugin.json": {"name": "built", "version": "1.0.0", "entry": entry},
        ".gitignore": ignored,
        entry: "require('./dist/lib/part.js')",
        "dist/lib/part.js": "",
    }
    folder = write_files(claw.folder / "built", {**files, "dist/.env": "A=1"})
    assert pack(claw, folder)[0] == set(files)


def test_pack_refuses_an_archive_that_would_not_work(claw):
    manifest = {"name": "notes", "version": "1.0.0", "entry": "notes"}
    files = {**PLUGIN, "openclaw_plugin.yaml": manifest, ".gitignore": "*.py"}
    folder = write_files(claw.folder / "notes", files)
    assert "would not work" in claw.run("plugin", "pack", folder, code=1).stderr
    assert not (folder / "dist").exists()


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"entry": "gone.py"}, "is missing"),
        ({"config_schema": {"type": "objekt"}}, "config schema is not valid"),
        ({"compatibility": {"openclaw_version": ">=9"}}, ">=9"),
        ({"provides": {"hooks": ["befor_tool_call"]}}, "did you mean `before_tool_call`"),
        ({"provides": {"tools": [{"name": "a", "handler": "pkg.gone:A"}]}}, "pkg.gone"),
    ],
)
def test_validate_names_what_is_wrong(claw, fields, words):
    manifest = {**PLUGIN["openclaw_plugin.yaml"], **fields}
    files = {**PLUGIN, "openclaw_plugin.yaml": manifest, "pkg/__init__.py": ""}
    assert words in errors(claw, write_files(claw.folder / "notes", files))


def test_validate_warns_of_a_misspelt_event_in_the_code(claw):
    code = "import x\n@hook('tool.before_cal')\ndef a(): ...\n@hook('agent_end')\ndef b(): ..."
    folder = write_files(claw.folder / "notes", {**PLUGIN, "notes.py": code})
    [warning] = claw.json("plugin", "validate", folder)["warnings"]
    assert "notes.py:2" in warning["message"]
    assert "tool.before_call" in warning["hint"]


@pytest.mark.parametrize("kind", ["gztar", "zip"])
def test_validate_refuses_an_archive_with_a_secret(claw, kind):
    folder = write_files(claw.folder / "notes", {**PLUGIN, ".env": "TOKEN=hunter2"})
    said = errors(claw, shutil.make_archive(str(folder), kind, folder))
    assert ".env" in said
    assert "hunter2" not in said


def test_validate_explains_what_is_not_an_archive(claw):
    write_files(claw.folder, {"page.tar.gz": "<html>"})
    assert "not a .tar.gz" in errors(claw, "page.tar.gz")
    assert "cannot open" in errors(claw, "absent.tar.gz")


def test_the_fix_for_an_sdist_without_its_manifest_works(claw):
    project = '[project]\nname = "notes"\nversion = "1.2.0"'
    folder = write_files(claw.folder / "notes", {**PLUGIN, "pyproject.toml": project})
    build = [sys.executable, "-m", "build", "--sdist"]
    archive = folder / "dist/notes-1.2.0.tar.gz"
    subprocess.run(build, cwd=folder, check=True)
    fix = errors(claw, archive).split("run `")[1].split("`")[0]
    subprocess.run(fix, shell=True, cwd=folder, check=True)
    subprocess.run(build, cwd=folder, check=True)
    assert claw.run("plugin", "validate", archive).stdout == "notes 1.2.0 is valid\n"
