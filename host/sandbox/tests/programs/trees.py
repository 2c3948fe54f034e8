"""Process trees that are hard to end or to measure. Each prints its pid once it has grown."""

import mmap
import os
import signal
import sys
import time

MIB = 1 << 20
# Whatever a failed test leaves behind ends by itself, though later than the test gives up.
END = time.monotonic() + 90


def linger():
    time.sleep(max(0, END - time.monotonic()))
    os._exit(0)


def descendant(*steps):
    """Forks once for each step, and returns when the last process has done its own."""
    done, doing = os.pipe()
    if os.fork() == 0:
        for step in steps:
            step()
        os.write(doing, b"x")
        linger()
    os.read(done, 1)


def orphan():
    if os.fork():
        os._exit(0)


def stubborn():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    descendant()
    descendant(os.setsid, orphan, os.setsid)
    descendant(os.setsid, lambda: descendant(os.setsid, lambda: descendant(os.setsid)))
    stopped = os.fork()
    if stopped == 0:
        os.setsid()
        signal.raise_signal(signal.SIGSTOP)
        linger()
    os.waitpid(stopped, os.WUNTRACED)


def leaves():
    stubborn()
    print(os.getpid(), flush=True)
    os._exit(3)


def bomb():
    """Doubles in new sessions up to 32 processes, one of which keeps moving to a new pid."""

    def double():
        for _ in range(5):
            if os.fork() == 0:
                os.setsid()

    descendant(double)
    if os.fork() == 0:
        while time.monotonic() < END:
            time.sleep(0.001)
            orphan()
            os.setsid()
        os._exit(0)


def workers():
    pages = b"x" * (64 * MIB)
    for _ in range(8):
        descendant(orphan)
        os.wait()
    return pages


def shared():
    pages = mmap.mmap(-1, 64 * MIB)
    pages[:: mmap.PAGESIZE] = b"x" * (len(pages) // mmap.PAGESIZE)
    return pages


def memfd():
    os.posix_fallocate(os.memfd_create("hoard"), 0, 64 * MIB)


def late_worker():
    """Idles until it is sent a line, then has a child work and leaves another running."""
    print(os.getpid(), flush=True)
    input()
    if os.fork() == 0:
        while time.process_time() < 0.3:
            pass
        os._exit(0)
    os.wait()
    descendant()


if __name__ == "__main__":
    kept = globals()[sys.argv[1]]()
    print(os.getpid(), flush=True)
    linger()
