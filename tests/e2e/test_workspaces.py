"""Plugins and hooks that belong to one workspace."""

import json

import pytest
from authored import author, inside, install
from harness import is_gone, text_of, until, write_files
from mcp_client import RawClient

HOOK = "---\nevent: before_tool_call\n---\n"
HANDLER = "def handler(ctx):\n    return {'block': True, 'blockReason': %r}\n"


@pytest.fixture
def repos(claw, tmp_path):
    install(claw, author(tmp_path / "demo", permissions={"workspace": "write"}))
    return [write_files(tmp_path / name, {"name.txt": name}) for name in ("one", "two")]


def editor(claw, repo):
    return RawClient(claw, args=["--workspace", repo])


def run(client, code):
    return text_of(client.call("demo_eval", code=code))


def once(claw, repo, expression, code=0):
    call = ["tools", "call", "demo_eval", "--args", json.dumps({"code": expression})]
    return text_of(claw.json(*call, "--workspace", ".", cwd=repo, code=code))


def test_two_editors_each_get_a_process_that_sees_its_own_repository_only(claw, repos):
    editors = [editor(claw, repo) for repo in repos]
    for client, own, other in zip(editors, repos, reversed(repos), strict=True):
        assert run(client, "open('name.txt').read()") == own.name
        assert run(client, "os.environ['OPENCLAW_WORKSPACE']") == str(own)
        assert "Permission denied" in run(client, f"open('{other}/name.txt').read()")
        assert run(client, "(self.data_dir / 'mine').exists()") == "False"
        run(client, "(self.data_dir / 'mine').touch(), Path('new.txt').touch()")
        assert (own / "new.txt").exists()


def test_an_instance_is_shared_in_its_workspace_and_stops_with_the_last_client(claw, repos):
    claw.serve()
    first, second = editor(claw, repos[0]), editor(claw, repos[0])
    pid = run(first, "(self.data_dir / 'kept').touch() or os.getpid()")
    assert run(second, "os.getpid()") == pid
    first.finish()
    assert run(second, "os.getpid()") == pid
    second.finish()
    until(lambda: is_gone(int(pid)))
    assert once(claw, repos[0], "(self.data_dir / 'kept').exists()") == "True"


def test_reload_status_disable_and_shutdown_cover_every_instance(claw, repos):
    host = claw.serve()
    editors = [editor(claw, repo) for repo in repos]

    def pids():
        return [int(run(client, "os.getpid()")) for client in editors]

    before = pids()
    shown = {
        it["workspace"]: it["pid"] for it in claw.json("status")["plugins"] if it["id"] == "demo"
    }
    assert [shown[str(repo)] for repo in repos] == before
    claw.run("plugins", "reload", "demo")
    assert all(map(is_gone, before))
    before = pids()
    claw.run("plugins", "disable", "demo")
    assert all(map(is_gone, before))
    claw.run("plugins", "enable", "demo")
    before = pids()
    host.terminate()
    host.wait()
    assert all(map(is_gone, before))


def test_without_the_option_a_plugin_works_in_the_default_workspace(claw, repos):
    default = write_files(claw.state / "workspace", {"notes/old.txt": "old"})
    assert inside(claw, "Path('notes/new.txt').write_text('new') and os.getcwd()") == str(default)
    assert "Permission denied" in inside(claw, "os.makedirs('hooks/planted')", code=1)


def test_the_workspace_is_granted_to_read_or_to_write(claw, repos):
    claw.run("plugin", "grant", "demo", "workspace", "--revoke")
    assert "Permission denied" in once(claw, repos[0], f"open('{repos[0]}/name.txt')", code=1)
    claw.run("plugin", "grant", "demo", "workspace=read")
    assert once(claw, repos[0], "open('name.txt').read()") == "one"
    assert "Permission denied" in once(claw, repos[0], "open('name.txt', 'w')", code=1)


def test_a_shared_plugin_learns_the_workspace_and_its_own_calls_stay_in_it(claw, repos):
    code = """module.exports = (api) => {
      const cwd = () => api.callTool("demo_eval", { code: "os.getcwd()" });
      api.registerTool({ name: "relay", execute: async (_, { workspaceDir }) =>
        [workspaceDir, (await cwd()).content[0].text] });
      api.on("message_sending", (_, { workspaceDir }) => ({ content: workspaceDir }));
    };"""
    claw.add("shared", {"main.cjs": code}, entry="main.cjs")
    claw.run("plugin", "grant", "shared", "tool=demo_*")
    repo = str(repos[0])
    assert json.loads(text_of(claw.json("tools", "call", "relay", "--workspace", repo))) == [
        repo,
        repo,
    ]
    assert claw.json("hooks", "emit", "message_sending", "--workspace", repo) == {"content": repo}


def test_a_workspaces_hook_runs_only_there_and_only_as_it_was_when_enabled(claw, repos):
    claw.serve()
    one, two = repos
    write_files(one / "hooks/veto", {"HOOK.md": HOOK, "handler.py": HANDLER % "first"})

    def verdict(repo):
        return claw.json("hooks", "emit", "before_tool_call", "--workspace", repo).get(
            "blockReason"
        )

    listed = claw.json("hooks", "list", "--workspace", one)
    assert [hook["enabled"] for hook in listed if hook["name"] == "veto"] == [False]
    assert verdict(one) is None
    claw.run("hooks", "enable", "veto", "--workspace", one)
    assert (verdict(one), verdict(two)) == ("first", None)
    write_files(one / "hooks/veto", {"handler.py": HANDLER % "second"})
    assert verdict(one) == "first"
    client = editor(claw, one)
    assert "first" in run(client, "1")
    claw.run("hooks", "enable", "veto", "--workspace", one)
    assert "second" in run(client, "1")
    claw.run("hooks", "disable", "veto", "--workspace", one)
    assert run(client, "1") == "1"


def test_a_workspace_must_be_a_folder_outside_the_hosts_own(claw, repos):
    for folder, why in [
        (repos[0] / "name.txt", "not a folder"),
        (claw.state / "host", "host's own"),
        ("nowhere", "nowhere"),
    ]:
        assert why in claw.run("tools", "list", "--workspace", folder, code=1).stderr
