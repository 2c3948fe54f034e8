"""Sends `logging` records, and failures that nobody catches, to the plugin's log."""

import asyncio
import logging
import os
import threading
from typing import Any

from openclaw._runner.link import Link
from openclaw._runner.wire import sendable

# How long a failed task's owner has to await it before the failure counts as unnoticed.
UNNOTICED_SECONDS = 0.5

_LEVELS = ((logging.ERROR, "error"), (logging.WARNING, "warn"), (logging.INFO, "info"))

logger = logging.getLogger("openclaw")


class _HostHandler(logging.Handler):
    def __init__(self, link: Link) -> None:
        super().__init__()
        self._link = link

    def emit(self, record: logging.LogRecord) -> None:
        try:
            level = next((name for least, name in _LEVELS if record.levelno >= least), "debug")
            self._link.notify("log", {"level": level, "message": sendable(self.format(record))})
        except Exception:
            self.handleError(record)


def install(link: Link) -> None:
    root, handler = logging.getLogger(), _HostHandler(link)
    root.addHandler(handler)
    root.setLevel(logging.INFO)

    def log_to_stderr() -> None:
        root.removeHandler(handler)
        logging.basicConfig()

    os.register_at_fork(after_in_child=log_to_stderr)
    threading.excepthook = _report_thread
    link.loop.set_task_factory(_watched_task)


def _report_thread(failure: threading.ExceptHookArgs) -> None:
    if failure.exc_type is not SystemExit:
        logger.error("A background thread failed", exc_info=failure.exc_value)


def _watched_task(loop: asyncio.AbstractEventLoop, work: Any, **options: Any) -> asyncio.Task[Any]:
    """asyncio reports a failed task when it is collected: never, if the plugin keeps it."""
    task = asyncio.Task(work, loop=loop, **options)
    task.add_done_callback(_watch)
    return task


def _watch(task: asyncio.Task[Any]) -> None:
    if _unnoticed(task):
        task.get_loop().call_later(UNNOTICED_SECONDS, _report_task, task)


def _report_task(task: asyncio.Task[Any]) -> None:
    if _unnoticed(task):
        logger.error("A background task failed", exc_info=task.exception())


def _unnoticed(task: asyncio.Task[Any]) -> bool:
    # No public API tells whether an exception was retrieved without retrieving it.
    return getattr(task, "_log_traceback", False)
