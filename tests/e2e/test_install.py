import re
import shutil
import subprocess

import pytest
from authored import author, copies, ids, inside, install, say
from harness import ROOT, is_gone, text_of, until, write_files

KEEP = "open(os.environ['HOME'] + '/kept', 'w').write('mine')"
KEPT = "os.path.exists(os.environ['HOME'] + '/kept')"


def test_an_installed_plugin_works_without_its_source(claw, tmp_path):
    said = install(claw, author(tmp_path / "my plugin 插件"))
    assert re.search(r"Installed 1 plugin in \d.*s\n \+ demo 1.0.0", said)
    shutil.rmtree(tmp_path / "my plugin 插件")
    assert (claw.state / "plugins/demo/1.0.0/openclaw_plugin.yaml").is_file()
    assert say(claw) == "one"


def test_a_repository_installs_all_its_plugins_or_those_named(claw, tmp_path):
    for example in ["python", "shell", "typescript"]:
        shutil.copytree(ROOT / "examples" / example, tmp_path / "repo" / example)
    assert "has no plugin `nope`" in install(claw, "repo", "--only", "notes,nope", code=1)
    install(claw, "repo", "--only", "clock")
    assert ids(claw) == ["clock"]
    write_files(tmp_path / "repo/bad", {"openclaw_plugin.yaml": "name: ["})
    said = install(claw, "repo", code=1)
    assert "Installed 2 plugins" in said and "bad/openclaw_plugin.yaml" in said
    assert len(ids(claw)) == 3


def test_the_copy_has_what_the_plugin_needs_and_nothing_from_outside(claw, tmp_path):
    needed = ["dist/a.js", "node_modules/b/target/c.js", ".gitignore", "Cargo.toml"]
    clutter = [".git/HEAD", "target/debug/big", "__pycache__/x.pyc", "env/pyvenv.cfg"]
    source = write_files(
        author(tmp_path / "src"), dict.fromkeys(needed + clutter, "dist\nnode_modules")
    )
    write_files(tmp_path, {"decoy": "private"})
    (source / "out").symlink_to("../decoy")
    (source / "dist/in").symlink_to(source / "word.txt")
    assert "lead outside the folder: out" in install(claw, source)
    shutil.rmtree(source)
    copy = claw.state / "plugins/demo/1.0.0"
    assert [name for name in needed + clutter + ["out"] if (copy / name).exists()] == needed
    assert (copy / "dist/in").read_text() == "one"


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"top": "import no_such_module"}, "no_such_module"),
        ({"top": "import no_such_module", "permissions": {"network": True}}, "no_such_module"),
        ({"entry": None, "command": ["no-such-program"]}, "no-such-program"),
        ({"compatibility": {"openclaw_version": ">=9"}}, "1.0.0"),
    ],
)
def test_a_plugin_that_cannot_start_is_not_installed(claw, tmp_path, fault, reason):
    assert reason in install(claw, author(tmp_path / "src", **fault), code=1)
    assert ids(claw) == [] and copies(claw) == []
    assert not (claw.state / "plugins/demo").exists()


def test_install_update_rollback_and_uninstall_are_hot(claw, tmp_path):
    claw.serve()
    control = claw.control()
    install(claw, author(tmp_path / "src"))
    first = claw.plugin("demo")["pid"]
    assert "up to date" in claw.run("plugin", "update", "demo").stderr
    assert claw.plugin("demo")["pid"] == first
    assert "no earlier version" in claw.run("plugin", "rollback", "demo", code=1).stderr

    author(tmp_path / "src", word="two")
    update = claw.spawn("plugin", "install", "src")
    words = []
    while update.poll() is None:
        words.append(text_of(control.call("demo_say")))
    assert update.returncode == 0 and words == sorted(words) and set(words) <= {"one", "two"}
    assert say(claw) == "two" == (claw.state / "plugins/demo/1.0.0/word.txt").read_text()

    author(tmp_path / "src", word="three", version="2.0.0")
    assert "demo 1.0.0 -> 2.0.0" in claw.run("plugin", "update", "--all").stderr
    assert say(claw) == "three" and len(copies(claw)) == 2
    claw.run("plugin", "rollback", "demo")
    assert say(claw) == "two"

    last = claw.plugin("demo")["pid"]
    claw.run("plugin", "uninstall", "demo")
    assert is_gone(last) and ids(claw) == [] and copies(claw) == []
    assert not (claw.state / "plugins/demo").exists()


@pytest.mark.parametrize("top", ["raise ValueError('broken')", f"assert not {KEPT}, 'broken'"])
def test_a_failed_update_leaves_the_old_version_serving(claw, tmp_path, top):
    """The second passes every probe, and fails only on the real data."""
    claw.serve()
    install(claw, author(tmp_path / "src"))
    inside(claw, KEEP)
    author(tmp_path / "src", word="two", version="2.0.0", top=top)
    assert "broken" in claw.run("plugin", "update", "demo", code=1).stderr
    plugin = claw.plugin("demo")
    assert (plugin["version"], plugin["error"], say(claw)) == ("1.0.0", None, "one")
    assert len(copies(claw)) == 1 and not (claw.state / "plugins/demo/2.0.0").exists()


def test_the_old_version_serves_while_updates_wait_for_config(claw, tmp_path):
    claw.serve()
    install(claw, author(tmp_path / "src"))
    for word in ["two", "three"]:
        author(tmp_path / "src", word=word, config_schema={"required": ["city"]})
        assert "city=VALUE" in claw.run("plugin", "update", "demo").stderr
        assert say(claw) == "one"
    claw.run("plugin", "config", "demo", "city=Oslo")
    assert say(claw) == "three"


def test_uninstall_keeps_data_unless_told(claw, tmp_path):
    install(claw, author(tmp_path / "src"))
    inside(claw, KEEP)
    assert "Kept its data" in claw.run("plugin", "uninstall", "demo").stderr
    install(claw, "src")
    assert inside(claw, KEPT) == "True"
    claw.run("plugin", "uninstall", "demo")
    claw.run("plugin", "uninstall", "demo", "--purge")
    install(claw, "src")
    assert inside(claw, KEPT) == "False"
    assert "did you mean `demo`" in claw.run("plugin", "uninstall", "dmeo", code=1).stderr
    claw.run("plugin", "uninstall", "../demo", "--purge", code=1)


def test_uninstall_takes_broken_and_copied_plugins_but_no_folder_of_the_users(claw, tmp_path):
    claw.configure({"plugins": {"load": {"paths": [str(author(tmp_path / "loaded", "loaded"))]}}})
    install(claw, author(tmp_path / "linked", "linked"), "--link")
    install(claw, author(tmp_path / "damaged", "damaged"))
    shutil.rmtree((claw.state / "plugins/damaged/1.0.0").resolve())
    author(claw.state / "plugins/other-name", "copied")
    write_files(claw.state / "plugins/broken", {"openclaw_plugin.yaml": "name: ["})
    (claw.state / "plugins/pointed").symlink_to(author(tmp_path / "pointed", "pointed"))
    claw.serve()
    assert say(claw, "copied") == "one"
    running = claw.plugin("copied")["pid"]
    for id in ["linked", "damaged", "copied", "broken", "pointed"]:
        claw.run("plugin", "uninstall", id, "--purge")
    assert is_gone(running)
    assert "plugins.load.paths" in claw.run("plugin", "uninstall", "loaded", "--purge").stderr
    assert [(it["id"], it["state"]) for it in claw.json("plugins", "list")] == [
        ("loaded", "disabled")
    ]
    assert all((tmp_path / name / "main.py").exists() for name in ["loaded", "linked", "pointed"])


def test_uninstall_works_while_the_config_is_broken(claw, tmp_path):
    install(claw, author(tmp_path / "src"))
    claw.add("copied", {})
    claw.configure("plugins: [")
    claw.run("plugin", "uninstall", "demo")
    claw.run("plugin", "uninstall", "copied")
    claw.configure({})
    assert ids(claw) == []


def test_installing_a_linked_folder_again_loads_its_new_code(claw, tmp_path):
    claw.serve()
    install(claw, author(tmp_path / "src", top="MARK = 1"), "--link")
    author(tmp_path / "src", top="MARK = 22")
    claw.run("plugin", "update", "demo")
    assert inside(claw, "MARK") == "22"


@pytest.mark.parametrize("first", ["installed", "uninstalled", "copied"])
@pytest.mark.parametrize("inherit", [False, True])
def test_a_second_source_inherits_only_when_told(claw, tmp_path, first, inherit):
    old = author(claw.state / "plugins/demo" if first == "copied" else tmp_path / "old")
    if first != "copied":
        install(claw, old)
    claw.serve()
    claw.run("plugin", "config", "demo", "unit=m", "--secret", "DEMO_TOKEN", input="hunter2")
    claw.run("plugin", "grant", "demo", "network")
    inside(claw, KEEP)
    new, flags = author(tmp_path / "new", word="two"), ["--inherit"] if inherit else []
    if first == "uninstalled":
        claw.run("plugin", "uninstall", "demo")
    else:
        refusal = install(claw, new, code=1)
        assert str(old) in refusal and str(new) in refusal and say(claw) == "one"
        flags.append("--force")
    assert str(old) in install(claw, new, *flags)
    assert say(claw) == "two" == (claw.state / "plugins/demo/1.0.0/word.txt").read_text()
    assert inside(claw, f"{KEPT}, 'DEMO_TOKEN' in os.environ") == str((inherit, inherit))
    assert ("unit" in claw.json("plugin", "config", "demo")) == inherit
    assert claw.json("plugin", "grant", "demo")["granted"]["network"] == (
        inherit and first != "uninstalled"
    )
    assert bool(list(claw.state.glob("host/set-aside/*/data/files/kept"))) != inherit


def test_concurrent_installs_all_take_effect(claw, tmp_path):
    folders = [author(tmp_path / id, id) for id in "abc"] * 2
    running = [
        claw.spawn("plugin", "install", it, "--yes", stderr=subprocess.PIPE) for it in folders
    ]
    said = [process.communicate()[1].decode() for process in running]
    assert [process.returncode for process in running] == [0] * 6, said
    assert sum("up to date" in text for text in said) == 3
    assert sorted(ids(claw)) == ["a", "b", "c"] and len(copies(claw)) == 3


@pytest.mark.parametrize(
    "moment",
    [
        "plugins/.store/demo@*/demo/bulk",
        "plugins/.store/demo@*/.trials",
        "plugins/demo/2.0.0",
    ],
    ids=["copying", "probing", "committing"],
)
def test_a_killed_update_leaves_the_old_state_or_the_new(claw, tmp_path, moment):
    install(claw, author(tmp_path / "src"))
    before = set(claw.state.glob(moment))
    author(tmp_path / "src", word="two", version="2.0.0")
    write_files(tmp_path / "src/bulk", {str(number): "x" for number in range(500)})
    update = claw.spawn("plugin", "update", "demo")
    until(lambda: set(claw.state.glob(moment)) - before or update.poll() is not None)
    update.kill()
    update.wait()
    version = claw.plugin("demo")["version"]
    assert (version, say(claw)) in [("1.0.0", "one"), ("2.0.0", "two")]

    install(claw, author(tmp_path / "other", "other"))
    assert len(copies(claw)) == {"1.0.0": 2, "2.0.0": 3}[version]
    claw.run("plugin", "update", "demo")
    assert say(claw) == "two"
