import fcntl
import json
import shutil
import subprocess
from tarfile import LNKTYPE, SYMTYPE

import pytest
from authored import author, copies, ids, inside, install, node_author, say
from harness import until, write_files
from package_index import files_in, metadata, tarball, wheel, zipped


def git(folder, *args):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *identity, *args], cwd=folder, text=True).strip()


def commit(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "change")
    return git(folder, "rev-parse", "HEAD")


def python_package(tmp_path, **options):
    return files_in(author(tmp_path / "package/demo", entry="demo.main", **options).parent)


@pytest.mark.parametrize("name", ["a.tar.gz", "a 插件.tgz", "a.zip", "a.whl", "sdist.tar.gz"])
def test_an_archive_installs(claw, tmp_path, name):
    files, package = files_in(author(tmp_path / "src")), python_package(tmp_path)
    content = {
        "a.tar.gz": tarball(files, "./"),
        "a 插件.tgz": tarball({**files, "same": (SYMTYPE, "word.txt")}, "package/"),
        "a.zip": zipped({**{f"a\\{k}": v for k, v in files.items()}, "__MACOSX/._a": ""}),
        "a.whl": wheel("demo", "1.0.0", package),
        "sdist.tar.gz": tarball({**package, "PKG-INFO": metadata("demo", "1.0.0")}, "demo-1.0.0/"),
    }
    (tmp_path / name).write_bytes(content[name])
    assert "cannot be linked" in install(claw, name, "--link", code=1)
    install(claw, name)
    assert say(claw) == "one"


def test_a_bad_archive_is_refused_and_writes_nothing_outside(claw, tmp_path):
    outside, files = tmp_path / "outside", files_in(author(tmp_path / "src"))
    write_files(outside, {"decoy": "mine"})
    climb = "../" * 30 + str(outside).lstrip("/")
    cases = [
        (tarball({**files, f"{climb}/new": "x"}), "leads outside"),
        (tarball({**files, f"{outside}/new": "x"}), "leads outside"),
        (zipped({**files, f"{climb}/new".replace("/", "\\"): "x"}), "leads outside"),
        (tarball({**files, "out": (SYMTYPE, str(outside)), "out/new": "x"}), "leads outside"),
        (tarball({**files, "a": (SYMTYPE, "."), "b": (SYMTYPE, "a/..")}), "leads outside"),
        (tarball({**files, "hard": (LNKTYPE, f"{climb}/decoy")}), "leads outside"),
        (zipped({**files, "big": bytes(65 << 20)}), "expands past"),
        (tarball({**files, "big": bytes(65 << 20)}), "expands past"),
        (tarball(files)[:-30], "cannot unpack"),
        (b"<html>", "is not a .tar.gz"),
    ]
    for content, reason in cases:
        (tmp_path / "bad.tgz").write_bytes(content)
        assert reason in install(claw, "bad.tgz", code=1)
    assert files_in(outside) == {"decoy": b"mine"} and ids(claw) == []


def test_an_archive_url_installs_and_retries_are_finite(claw, tmp_path, index):
    index.pages = {"/a.tgz": tarball(files_in(author(tmp_path / "src"))), "/down.tgz": 503}
    assert "404" in install(claw, f"{index.url}/none.tgz", code=1)
    assert "503" in install(claw, f"{index.url}/down.tgz", code=1)
    assert index.asked == ["/none.tgz"] + ["/down.tgz"] * 3
    said = install(claw, index.url.replace("//", "//me:hunter2@") + "/a.tgz")
    assert say(claw) == "one"
    assert "hunter2" not in said + (claw.state / "plugins/installed.json").read_text()


def test_a_bare_name_goes_to_no_public_index(claw, index):
    said = install(claw, "weather", code=1)
    assert "no registry" in said and "npm:weather" in said and "pypi:weather" in said
    for source in ["npm:openclaw", "pypi:OpenClaw", "npm:--help", "npm:a@file:b", "pypi:-r x"]:
        install(claw, source, code=1)
    assert index.asked == []


def test_an_npm_package_installs_with_its_dependencies_and_updates(claw, tmp_path, index):
    files = files_in(node_author(tmp_path / "src", says="require('word')"))
    index.npm("word", "1.0.0")
    index.npm("word", "2.0.0")
    index.npm("@me/demo", "1.0.0", files, dependencies={"word": "1"})
    install(claw, "npm:@me/demo")
    assert say(claw) == "1.0.0"
    index.npm("@me/demo", "1.1.0", files, dependencies={"word": "2"})
    assert "1.0.0 -> 1.1.0" in claw.run("plugin", "update", "demo").stderr
    assert say(claw) == "2.0.0"
    assert "1.1.0 -> 1.0.0" in install(claw, "npm:@me/demo@1.0.0")


def test_a_pypi_package_installs_with_its_dependencies(claw, tmp_path, index):
    index.pypi("word", "1.0.0")
    files = python_package(tmp_path, top="import word")
    index.pypi("demo", "1.0.0", files, ["word", "openclaw>=1", 'absent; extra == "dev"'])
    install(claw, "pypi:demo")
    assert inside(claw, "word.VERSION") == "1.0.0"
    claw.run("plugin", "lock")
    assert "pypi:demo==1.0.0" in (tmp_path / "openclaw.lock").read_text()


def test_a_git_repository_installs_by_ref_and_subfolder_and_runs_no_filter(claw, tmp_path):
    repo, ran = tmp_path / "repo", tmp_path / "ran"
    author(repo / "plugins/demo")
    author(repo / "plugins/other", "other")
    write_files(repo, {".gitattributes": "*.txt filter=mine export-ignore"})
    git(repo, "init", "-qb", "main")
    first = commit(repo)
    git(repo, "tag", "v1")
    author(repo / "plugins/demo", word="two")
    commit(repo)
    write_files(tmp_path, {"gitconfig": f'[filter "mine"]\nsmudge = touch {ran}'})
    claw.env["GIT_CONFIG_GLOBAL"] = str(tmp_path / "gitconfig")
    for suffix, word in [
        ("#v1:plugins/demo", "one"),
        ("#:plugins/demo", "two"),
        (f"@{first[:8]}#subdirectory=plugins/demo", "one"),
        ("#main:plugins/demo", "two"),
    ]:
        install(claw, f"git+file://{repo}{suffix}")
        assert (ids(claw), say(claw)) == (["demo"], word)
    author(repo / "plugins/demo", word="three")
    commit(repo)
    claw.run("plugin", "update", "demo")
    assert say(claw) == "three" and not ran.exists()
    assert "nope" in install(claw, f"git+file://{repo}#nope", code=1)
    assert "has no folder" in install(claw, f"git+file://{repo}#main:..", code=1)


def test_sync_reproduces_a_set_that_starts_offline(claw, tmp_path, index):
    index.npm("word", "1.0.0")
    index.pypi("word", "1.0.0")
    files = files_in(node_author(tmp_path / "js", "js", "require('word')"))
    index.npm("js", "1.0.0", files, dependencies={"word": "*"})
    write_files(author(tmp_path / "set/py", top="import word"), {"requirements.txt": "word"})
    install(claw, "npm:js")
    install(claw, "set/py")
    claw.run("plugin", "grant", "demo", "network")
    claw.run("plugin", "config", "demo", "--secret", "TOKEN", input="hunter2")
    claw.run("plugin", "lock", "set/openclaw.lock")
    lock = (tmp_path / "set").rename(tmp_path / "moved") / "openclaw.lock"
    assert "hunter2" not in lock.read_text()

    index.npm("word", "2.0.0")
    index.pypi("word", "2.0.0")
    index.npm("js", "2.0.0", files)
    claw.env.update(OPENCLAW_STATE_DIR=str(tmp_path / "b"), XDG_CACHE_HOME=str(tmp_path / "c"))
    assert "consent" in claw.run("plugin", "sync", lock, code=1).stderr
    install(claw, author(tmp_path / "extra", "extra"))
    claw.run("plugin", "sync", lock, "--yes", "--prune")
    shutil.rmtree(tmp_path / "c")
    index.asked.clear()
    assert "up to date" in claw.run("plugin", "sync", lock).stderr
    assert ids(claw) == ["js", "demo"]
    assert say(claw, "js") == "1.0.0" == inside(claw, "word.VERSION") and index.asked == []
    assert claw.json("plugin", "grant", "demo")["granted"]["network"]


def test_sync_refuses_content_that_has_changed(claw, tmp_path):
    install(claw, author(tmp_path / "src"))
    claw.run("plugin", "lock")
    claw.run("plugin", "uninstall", "demo")
    author(tmp_path / "src", word="two")
    [locked] = json.loads((tmp_path / "openclaw.lock").read_text())["plugins"]
    assert locked["hash"] in claw.run("plugin", "sync", "--yes", code=1).stderr
    assert ids(claw) == [] and copies(claw) == []


def test_a_forced_install_that_is_killed_midway_is_completed(claw, tmp_path):
    install(claw, author(tmp_path / "old"))
    claw.run("plugin", "config", "demo", "--secret", "DEMO_TOKEN", input="hunter2")
    # Holding the settings' lock stops the install after the old plugin has left the index.
    with open(claw.state / "host/settings.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        forced = claw.spawn(
            "plugin", "install", author(tmp_path / "new", word="two"), "-y", "--force"
        )
        until(
            lambda: not json.loads((claw.state / "plugins/installed.json").read_text())["plugins"]
        )
        forced.kill()
        forced.wait()
    assert say(claw) == "two" and inside(claw, "'DEMO_TOKEN' in os.environ") == "False"


@pytest.mark.parametrize("purge", [[], ["--purge"]])
def test_a_later_plugin_gets_nothing_of_the_hooks_that_its_id_shipped(claw, tmp_path, purge):
    hook = {
        "hooks/h/HOOK.md": "---\nname: h\nmetadata: {openclaw: {events: [command]}}\n---\n",
        "hooks/h/handler.js": "module.exports = () => {}",
    }
    install(claw, write_files(author(tmp_path / "old", permissions={"network": True}), hook))
    claw.run("plugin", "config", "hook:demo:h", "--secret", "TOKEN", input="hunter2")
    claw.run("plugin", "grant", "hook:demo:h", "network")
    data = write_files(claw.state / "host/data/hook:demo:h", {"files/kept": "x"})
    claw.run("plugin", "uninstall", "demo", *purge)
    assert "granted" not in (claw.state / "host/settings.json").read_text()
    assert data.exists() != bool(purge)
    install(claw, write_files(author(tmp_path / "new"), hook))
    assert not data.exists() and "hunter2" not in (claw.state / "host/secrets.json").read_text()
