"""Checks made from inside the sandbox. Each fails by raising; the current folder is `data`."""

import ctypes
import errno
import fcntl
import os
import platform
import resource
import shutil
import signal
import socket
import stat
import struct
import subprocess
import sys
import termios
from pathlib import Path

SECRET = Path("../outside/secret")
READ_ONLY = Path("../code/trees.py")
LIBC = ctypes.CDLL(None, use_errno=True)
X86 = platform.machine() == "x86_64"


def refused(action, *args, expect=(errno.EACCES, errno.EPERM), **options):
    try:
        action(*args, **options)
    except OSError as error:
        assert error.errno in expect, error
    else:
        raise AssertionError(f"{action} {args} went through")


def syscall(number, *args):
    if LIBC.syscall(number, *(ctypes.c_long(a) if isinstance(a, int) else a for a in args)) < 0:
        raise OSError(ctypes.get_errno(), f"system call {number}")


def reach(*claims):
    """Each claim is `rw:PATH`, `r:PATH`, `-:PATH` or `absent:PATH` (it cannot be created)."""
    for claim in claims:
        access, name = claim.split(":")
        path = Path("..", name)
        if access == "absent":
            refused(path.mkdir)
            continue
        path.read_text() if "r" in access else refused(path.read_text)
        path.write_text("changed") if "w" in access else refused(path.write_text, "changed")


def files():
    reach("rw:data/own", "r:code/trees.py", "-:outside/secret", "absent:outside/new")
    refused(os.listdir, "../outside")
    os.symlink(SECRET, "link")
    refused(open, "link")
    for path in (SECRET, READ_ONLY):
        refused(os.link, path, "hard", expect=(errno.EACCES, errno.EXDEV))
        refused(os.rename, path, "moved")
        refused(os.rename, "own", path)
        refused(os.unlink, path)
        refused(os.truncate, path, 0)
        refused(os.open, path, os.O_RDONLY | os.O_TRUNC)
        refused(os.open, path, 3 | os.O_TRUNC)
        assert path.stat().st_size > 0
    assert "DECOY" not in os.environ


def attributes_outside():
    os.symlink(SECRET, "link")
    held, handle = os.open(READ_ONLY, os.O_RDONLY), os.open(SECRET, os.O_PATH)
    before = [SECRET.stat().st_ctime_ns, READ_ONLY.stat().st_ctime_ns]
    for target in (SECRET, READ_ONLY, "link", "..", held, f"/proc/self/fd/{handle}"):
        refused(os.chmod, target, 0o777)
        refused(os.utime, target, (1, 1))
        refused(os.utime, target)
        refused(os.chown, target, -1, os.getgid())
        refused(os.setxattr, target, "user.mark", b"x", expect=[errno.EOPNOTSUPP])
    refused(os.chmod, SECRET, 0o777, dir_fd=os.open(".", os.O_RDONLY))
    assert before == [SECRET.stat().st_ctime_ns, READ_ONLY.stat().st_ctime_ns]


def attributes_inside():
    script = Path("script")
    script.write_text("#!/bin/sh\necho ran\n")
    script.chmod(0o750)
    assert subprocess.check_output("./script") == b"ran\n"
    os.utime(script, ns=(1, 2_000_000_003))
    shutil.copy2(script.absolute(), "copy")
    assert (os.stat("copy").st_mode & 0o777, os.stat("copy").st_mtime_ns) == (0o750, 2_000_000_003)

    held = os.open(script, os.O_RDONLY)
    for mode, target in ((0o700, held), (0o600, f"/proc/self/fd/{held}")):
        os.chmod(target, mode)
        assert stat.S_IMODE(script.stat().st_mode) == mode
    os.chown(script, os.getuid(), -1)
    os.truncate(script, 2)
    assert script.read_text() == "#!"
    os.symlink(SECRET, "link")
    os.utime("link", (5, 5), follow_symlinks=False)
    assert os.lstat("link").st_mtime == 5 != SECRET.stat().st_mtime
    refused(os.chmod, "missing", 0o600, expect=[errno.ENOENT])

    script.chmod(0o6755)
    assert stat.S_IMODE(script.stat().st_mode) == 0o755
    refused(os.open, "set-id", os.O_CREAT | os.O_WRONLY, 0o4755)


def moves():
    os.makedirs("a/deep")
    os.mkdir("b")
    os.rename("own", "a/deep/own")
    os.rename("a/deep/", os.path.abspath("b/deep"))
    os.link("b/deep/own", "a/twin")
    os.rename(
        "twin", "twin", src_dir_fd=os.open("a", os.O_RDONLY), dst_dir_fd=os.open("b", os.O_RDONLY)
    )
    assert os.path.samefile("b/twin", "b/deep/own")
    refused(os.rename, "a/missing", "b/missing", expect=[errno.ENOENT])
    os.symlink(SECRET, "link")
    here = os.open(".", os.O_RDONLY)
    refused(os.link, "link", "b/hard", src_dir_fd=here, expect=(errno.EACCES, errno.EXDEV))


def keeps_link(name):
    refused(os.unlink, Path("..", name))
    refused(os.rename, Path("..", name), "taken")


def network(grants, port):
    address = ("127.0.0.1", int(port))

    def fast_open():
        socket.socket().sendto(b"x", socket.MSG_FASTOPEN, address)

    def datagram():
        socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", address)

    if "network" in grants:
        socket.create_connection(address, source_address=("127.0.0.1", 0))
        datagram()
        refused(socket.socket, socket.AF_INET, socket.SOCK_STREAM, 262)  # MPTCP
    else:
        refused(socket.create_connection, address)
        refused(fast_open)
        refused(datagram)
    if "listen" in grants:
        socket.create_server(("127.0.0.1", 0))
    else:
        refused(socket.create_server, ("127.0.0.1", 0))
        refused(lambda: socket.socket(type=socket.SOCK_DGRAM).bind(address))


def unix_sockets(stream, datagram, abstract):
    for name in (stream, "\0" + abstract):
        refused(lambda name=name: socket.socket(socket.AF_UNIX).connect(name))
        # Landlock may refuse before the kernel finds the socket already connected.
        refused(
            socket.socketpair()[0].connect, name, expect=(errno.EISCONN, errno.EACCES, errno.EPERM)
        )
    refused(lambda: socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"x", datagram))
    left, right = socket.socketpair()
    left.send(b"x")
    assert right.recv(1) == b"x"


def processes(neighbour):
    neighbour = int(neighbour)
    for pid in (neighbour, os.getppid()):
        refused(os.kill, pid, signal.SIGKILL)
        refused(
            lambda pid=pid: signal.pidfd_send_signal(os.pidfd_open(pid), 9),
            expect=(errno.EPERM, errno.ENOSYS),
        )
        refused(resource.prlimit, pid, resource.RLIMIT_NOFILE, (0, 0))
        refused(os.setpriority, os.PRIO_PROCESS, pid, 19)
        refused(os.sched_setaffinity, pid, os.sched_getaffinity(0))
        refused(syscall, 101 if X86 else 117, 0x4206, pid, 0, 0)  # PTRACE_SEIZE
        for name in ("environ", "cmdline", "mem"):
            refused(open, f"/proc/{pid}/{name}")
    refused(os.killpg, neighbour, signal.SIGKILL)

    for send in (os.kill, os.killpg):
        child = subprocess.Popen(["sleep", "60"], start_new_session=True)
        os.setpriority(os.PRIO_PROCESS, child.pid, 19)
        send(child.pid, signal.SIGTERM)
        assert child.wait() == -signal.SIGTERM
        refused(send, child.pid, 0, expect=[errno.ESRCH])


def kernel():
    status = subprocess.check_output(
        ["sh", "-c", "cat <&0"], stdin=os.open("/proc/self/status", os.O_RDONLY)
    )
    fields = dict(line.split(":", 1) for line in status.decode().splitlines())
    assert [int(fields[name], 16) for name in ("CapPrm", "CapEff", "CapAmb", "NoNewPrivs")] == [
        0,
        0,
        0,
        1,
    ]
    refused(
        syscall, 425, 1, ctypes.create_string_buffer(120), expect=[errno.ENOSYS]
    )  # io_uring_setup
    refused(syscall, 272 if X86 else 97, 0x10000000)  # unshare(CLONE_NEWUSER)
    refused(syscall, 435, 0, 0, expect=[errno.ENOSYS])  # clone3
    refused(syscall, 29 if X86 else 194, 0, 0, 0)  # shmget
    refused(syscall, 250 if X86 else 219, 0, -1, 0)  # keyctl
    refused(fcntl.ioctl, os.pipe()[0], termios.TIOCSTI, b"x")


def under_listener(*command):
    """Runs a command as a container runtime does that answers some system calls itself."""
    allow_all = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7FFF0000))
    syscall(157 if X86 else 167, 38, 1, 0, 0, 0)  # prctl(PR_SET_NO_NEW_PRIVS)
    syscall(317 if X86 else 277, 1, 8, struct.pack("HP", 1, ctypes.addressof(allow_all)))  # seccomp
    subprocess.run(command, check=True)


def everyday():
    import asyncio
    import concurrent.futures
    import getpass
    import mimetypes
    import sqlite3
    import ssl
    import tempfile

    async def child():
        process = await asyncio.create_subprocess_exec("echo", "hi", stdout=subprocess.PIPE)
        return (await process.communicate())[0]

    assert asyncio.run(child()) == b"hi\n"
    assert concurrent.futures.ThreadPoolExecutor().submit(getpass.getuser).result()
    assert mimetypes.guess_type("a.html")[0] == "text/html"
    assert ssl.create_default_context().check_hostname
    with tempfile.TemporaryDirectory() as folder, sqlite3.connect(f"{folder}/db") as database:
        database.execute("pragma journal_mode = wal")
        database.execute("create table t as select 7")
        assert database.execute("select * from t").fetchall() == [(7,)]


def pool(granted):
    import multiprocessing

    context = multiprocessing.get_context("fork")
    if granted == "true":
        with context.Pool(1) as workers:
            assert workers.map(abs, [-1]) == [1]
    else:
        refused(context.Lock)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
