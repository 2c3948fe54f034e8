"""The plugin's process from start to exit."""

import asyncio
import atexit
import io
import os
import sys
import threading
from typing import NoReturn

from openclaw._runner import logs
from openclaw._runner.dispatch import Dispatcher
from openclaw._runner.link import READ_FD, WRITE_FD, Link
from openclaw._runner.session import Session

# For cancelled calls to clean up, and again for `atexit` functions.
GRACE_SECONDS = 1.0


def main() -> NoReturn:
    _claim_descriptors()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    link = Link(loop)
    logs.install(link)
    session = Session(link)
    dispatcher = Dispatcher(link, session.methods)
    closed = asyncio.Event()
    link.listen(dispatcher.on_message, closed.set)

    def run_until(task: asyncio.Task[object]) -> None:
        while not task.done():
            try:
                loop.run_until_complete(task)
            except (SystemExit, asyncio.CancelledError):
                logs.logger.exception("Background code tried to end the plugin")

    while not closed.is_set():
        run_until(loop.create_task(closed.wait()))
    dispatcher.cancel_all()
    run_until(loop.create_task(_unload(session)))
    _exit()


def _claim_descriptors() -> None:
    try:
        for descriptor in (READ_FD, WRITE_FD):
            os.set_inheritable(descriptor, False)
            os.set_blocking(descriptor, True)
    except OSError:
        sys.exit("Descriptors 3 and 4 are not open: the openclaw host starts this script.")
    os.register_at_fork(after_in_child=_drop_descriptors)


def _drop_descriptors() -> None:
    """Close-on-exec misses a fork without exec. The numbers stay taken, so no file gets them."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in (READ_FD, WRITE_FD):
        os.dup2(null, descriptor, inheritable=False)
    os.close(null)


async def _unload(session: Session) -> None:
    try:
        await session.unload()
    except (Exception, SystemExit):
        logs.logger.exception("on_unload failed")
    if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=GRACE_SECONDS)


def _exit() -> NoReturn:
    """Python's own exit would wait for every thread that the plugin left running."""
    threading.Timer(GRACE_SECONDS, os._exit, (0,)).start()
    try:
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(0)
