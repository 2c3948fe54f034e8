"""What a plugin can and cannot reach: on three generations of Landlock, as root and as a user.

Every file, socket and process that is tried is a decoy that the test has set up.
"""

import json
import os
import pwd
import shlex
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BINARY, ROOT, Claw, text_of

PROBER = {"prober.py": (ROOT / "tests/e2e/plugins/prober.py").read_text()}
DENIED = {"EACCES", "EPERM"}


class Jail:
    """A host with a home folder full of decoys, and a plugin that tries things."""

    def __init__(self, folder, abi, user):
        self.claw = Claw(folder, folder / "cache")
        self.home, self.user = folder, user
        self.claw.env.update(HOME=str(folder), OPENCLAW_LANDLOCK_ABI=abi, DECOY="decoy-value")
        self.decoy = folder / "decoy.txt"
        self.decoy.write_text("private")
        (folder / "notes").mkdir()
        (folder / "notes/a.txt").write_text("a note")
        self.claw.add("prober", PROBER, entry="prober.py", permissions={})
        self.claw.add_conformance("node", permissions={})
        self.become = {}
        if user:
            # Root's checkout and pyenv are closed to others.
            self.claw.binary = Path(shutil.copy(BINARY, folder))
            self.claw.env["PATH"] = "/usr/local/bin:/usr/bin:/bin"
            self.become = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            self.claw.options = self.become
            for path in [folder, *folder.rglob("*")]:
                os.chown(path, user.pw_uid, user.pw_gid)
        self.host = self.claw.serve()
        self.control = self.claw.control()

    def grant(self, **permissions):
        self.claw.entries(prober={"permissions": permissions})
        self.control.ask("plugins.apply", id="prober")

    def attempt(self, code):
        return text_of(self.control.call("attempt", code=code))

    def denies(self, code):
        return self.attempt(code) in DENIED


@pytest.fixture(
    scope="module",
    params=[("", False), ("4", True), ("1", False), ("1", True), ("", True)],
    ids=["newest", "abi4-user", "abi1", "abi1-user", "newest-user"],
)
def running_jail(request):
    abi, as_user = request.param
    user = pwd.getpwnam("nobody") if as_user and os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        jail = Jail(Path(folder), abi, user)
        yield jail
        jail.claw.close()


@pytest.fixture
def jail(running_jail):
    running_jail.grant()
    return running_jail


def test_the_users_files_variables_and_the_hosts_state_are_out_of_reach(jail):
    jail.control.call("store_set", key="k", value=1)
    host = jail.claw.state / "host"
    for path in [jail.decoy, jail.claw.state / "openclaw.yaml", host / "data/node/store.db"]:
        assert path.exists() and jail.denies(f"open({str(path)!r})")
    for name in ["environ", "cmdline", "mem"]:
        assert jail.denies(f"open('/proc/{jail.host.pid}/{name}')")
    assert jail.denies(f"os.listdir({str(jail.home)!r})")
    assert jail.attempt("assert 'DECOY' not in os.environ") == "ok"


def test_a_file_that_may_only_be_read_cannot_be_changed_in_any_way(jail):
    note = jail.home / "notes/a.txt"
    jail.grant(read=["~/notes"])
    before = note.stat()
    assert jail.attempt(f"assert open({str(note)!r}).read() == 'a note'") == "ok"
    for change in [
        "open(p, 'a')",
        "os.truncate(p, 0)",
        "os.open(p, os.O_RDONLY | os.O_TRUNC)",
        "os.chmod(p, 0o777)",
        "os.fchmod(os.open(p, os.O_RDONLY), 0o777)",
        "os.chdir(tempfile.mkdtemp()); os.symlink(p, 'link'); os.chmod('link', 0o777)",
        "os.utime(p, (0, 0))",
        "os.setxattr(p, 'user.x', b'1')",
        "os.unlink(p)",
        "os.rename(p, tempfile.mkdtemp() + '/a')",
        "os.link(p, tempfile.mkdtemp() + '/a')",
        "open(__import__('prober').__file__, 'a')",
    ]:
        assert jail.attempt(f"p = {str(note)!r}; {change}") in {*DENIED, "EXDEV", "ENOTSUP"}, change
    after = note.stat()
    assert (after.st_ctime_ns, after.st_size) == (before.st_ctime_ns, before.st_size)


def test_its_own_folders_work_as_any_folder_does(jail):
    code = """
os.chdir(tempfile.mkdtemp(dir=os.environ['HOME']))
os.makedirs('a/b')
pathlib.Path('a/run').write_text('#!/bin/sh\\necho ran')
os.chmod('a/run', 0o4755)
os.utime('a/run', (5, 7))
os.rename('a/run', 'a/b/run')
os.link('a/b/run', 'hard')
shutil.copytree('a', 'copy')
assert os.stat('copy/b/run').st_mtime == 7 and os.stat('hard').st_mode & 0o7777 == 0o755
assert subprocess.check_output('copy/b/run') == b'ran\\n'
assert os.system('cp -a a c && touch -h c && mv c/b d && tar cf t d && tar xf t -C a') == 0
os.truncate('hard', 1)
__import__('sqlite3').connect('db').execute('create table t (x)')
"""
    assert jail.attempt(code) == "ok"


def test_a_wide_grant_goes_round_the_state_folder(jail):
    state = jail.claw.state
    link = jail.home / "shortcut"
    link.unlink(missing_ok=True)
    link.symlink_to(state / "host")
    jail.grant(write=["~", str(state / "host")], read=[str(link)])
    assert jail.attempt(f"open({str(jail.decoy)!r}, 'a')") == "ok"
    for path in [state / "openclaw.yaml", state / "host/host.lock", link / "host.lock"]:
        assert jail.denies(f"open({str(path)!r})") and jail.denies(
            f"os.chmod({str(path)!r}, 0o600)"
        )
    assert jail.denies(f"os.mkdir({str(state / 'hooks')!r})")
    assert jail.denies(f"os.rename({str(state)!r}, {str(jail.home / 'moved')!r})")


def test_other_processes_are_out_of_reach_and_its_own_are_not(jail):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, **jail.become) as decoy:
        for pid in [decoy.pid, jail.host.pid, "os.getppid()"]:
            assert jail.denies(f"os.kill({pid}, signal.SIGWINCH)")
        assert jail.denies(f"resource.prlimit({decoy.pid}, resource.RLIMIT_NOFILE, (1, 1))")
        assert jail.denies(f"os.setpriority(os.PRIO_PROCESS, {decoy.pid}, 10)")
    own = "child = subprocess.Popen(['sleep', '100'], start_new_session=True)"
    for end in ["child.terminate()", "os.killpg(child.pid, 15)"]:
        assert jail.attempt(f"{own}; {end}; assert child.wait() == -15") == "ok"


def test_the_network_and_listening_are_granted_apart_and_unix_sockets_never(jail):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"socket.create_connection({server.getsockname()})"
        listen = "socket.create_server(('127.0.0.1', 0)).close()"
        assert jail.denies(connect) and jail.denies(listen)
        assert jail.denies("socket.socket(type=socket.SOCK_DGRAM)")
        jail.grant(listen=True)
        assert jail.denies(connect) and jail.attempt(listen) == "ok"
        jail.grant(network=True, write=["~"])
        assert jail.attempt(connect) == "ok" and jail.denies(listen)
    control = str(jail.claw.state / "host/control.sock")
    assert jail.denies(f"socket.socket(socket.AF_UNIX).connect({control!r})")
    assert jail.denies("socket.socketpair(type=socket.SOCK_DGRAM)")


def test_node_and_its_children_are_confined_too(jail):
    def shell(command):
        return int(text_of(jail.control.call("shell", command=command)))

    assert shell('node -e \'require("fs").writeFileSync(process.env.HOME + "/x", "")\'') == 0
    assert shell(f"cat {jail.decoy}") != 0


def test_a_denial_names_the_command_that_lifts_it(claw):
    claw.add("prober", PROBER, entry="prober.py", permissions={})
    decoy = claw.folder / "my notes.txt"
    decoy.write_text("private")
    claw.env["DECOY_TOKEN"] = "decoy-value"
    claw.serve()
    with socket.create_server(("127.0.0.1", 0)) as server:
        for code in [
            f"open({str(decoy)!r})",
            f"socket.create_connection({server.getsockname()})",
            "os.environ['DECOY_TOKEN']",
        ]:
            arguments = ["tools", "call", "run", "--args", json.dumps({"code": code})]
            hint = claw.run(*arguments, code=1).stderr.split("`openclaw ")[1].split("`")[0]
            claw.run(*shlex.split(hint))
            assert claw.run(*arguments).stdout == "ok\n"


def test_without_landlock_nothing_starts_unless_the_sandbox_is_off(claw):
    claw.add_conformance("node")
    claw.env["OPENCLAW_LANDLOCK_ABI"] = "0"
    assert "sandbox: off" in claw.plugin("node")["error"]
    claw.configure("plugins:\n  entries:\n    node:\n      sandbox: off\n")
    assert text_of(claw.call("add", a=1, b=2)) == "3"
