"""Descriptors 3 and 4: lines in, batched lines out, and requests to the host."""

import asyncio
import contextlib
import itertools
import json
import logging
import os
import re
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextvars import ContextVar, copy_context
from typing import Any

from openclaw._runner.wire import error_frame, frame
from openclaw.errors import ErrorCode, PluginError

READ_FD = 3
WRITE_FD = 4
READ_BYTES = 1024 * 1024

Json = dict[str, Any]
Answer = Future[Any] | asyncio.Future[Any]

_decode = json.JSONDecoder().raw_decode


class Call:
    """A request from the host, while it is served."""

    __slots__ = ("cancelled", "ended", "id", "params", "task", "wants_progress")

    def __init__(self, request_id: int, params: Json) -> None:
        self.id = request_id
        self.params = params
        self.wants_progress = params.get("progress") is True
        self.cancelled = False
        self.ended = False
        self.task: asyncio.Task[None] | None = None


current_call: ContextVar[Call] = ContextVar("openclaw_call")


class Link:
    """Any thread may send. Writes block, so a host that falls behind slows the plugin down."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.outbox: deque[bytes] = deque()
        self._loop_thread = threading.get_ident()
        # Reentrant because a signal handler or a finaliser may log in the middle of a write.
        self._write_lock = threading.RLock()
        self._writing = False
        self._flush_due = False
        # Reused, since allocating this much for each read would cost more than a small call.
        self._buffer = bytearray(READ_BYTES)
        self._view = memoryview(self._buffer)
        self._partial: list[bytes | memoryview] = []
        self._ids = itertools.count(1)
        self._pending: dict[int, Answer] = {}
        self._listeners: dict[int, Callable[[Json], None]] = {}
        # The calls to other plugins that are pending, each with the id of the call that made it.
        self._nested: dict[Answer, int] = {}
        self._closed = False

    def listen(self, on_message: Callable[[Json], None], on_end: Callable[[], object]) -> None:
        """Pass on the host's requests and notifications until it closes the link."""
        self.loop.add_reader(READ_FD, self._read, on_message, on_end)

    def notify(self, method: str, params: Json) -> None:
        self._send(frame(f'"method":"{method}","params"', params))

    async def request(
        self, method: str, params: Json, on_progress: Callable[[Json], None] | None = None
    ) -> Any:
        if asyncio.get_running_loop() is not self.loop:
            return await asyncio.wrap_future(self._ask_from_thread(method, params, on_progress))
        answer = self.loop.create_future()
        self._ask(answer, method, params, on_progress)
        if not self._flush_due:
            self.flush()
        return await answer

    def request_blocking(
        self, method: str, params: Json, on_progress: Callable[[Json], None] | None = None
    ) -> Any:
        if threading.get_ident() == self._loop_thread:
            raise PluginError(
                f"Waiting for {method} here would block the event loop for good",
                hint="In async code, leave out `.sync` or `_sync` and await the call.",
            )
        return self._ask_from_thread(method, params, on_progress).result()

    def cancel_nested(self, parent: int) -> None:
        """A thread cannot be interrupted, but what it is waiting for can."""
        for future, maker in self._nested.copy().items():
            if maker == parent:
                future.cancel()

    def flush(self) -> None:
        outbox = self.outbox
        if not outbox:
            return
        with self._write_lock:
            while outbox and not self._writing:
                self._writing = True
                try:
                    data = outbox.popleft()
                    if outbox:
                        data = b"".join([data, *[outbox.popleft() for _ in range(len(outbox))]])
                    written = os.write(WRITE_FD, data)
                    while written < len(data):
                        written += os.write(WRITE_FD, memoryview(data)[written:])
                except BrokenPipeError:
                    pass  # The host is gone, and the end of the other pipe will stop us.
                finally:
                    self._writing = False

    def flush_soon(self) -> None:
        """Write once everything that is ready in this turn of the loop has run."""
        if not self._flush_due:
            self._flush_due = True
            self.loop.call_soon(self._end_batch)

    def _end_batch(self) -> None:
        self._flush_due = False
        self.flush()

    def _send(self, line: bytes) -> None:
        self.outbox.append(line)
        self.flush()

    def _ask_from_thread(
        self, method: str, params: Json, on_progress: Callable[[Json], None] | None
    ) -> Future[Any]:
        answer: Future[Any] = Future()
        self._ask(answer, method, params, on_progress)
        self.flush()
        return answer

    def _ask(
        self, future: Answer, method: str, params: Json, on_progress: Callable[[Json], None] | None
    ) -> None:
        call = current_call.get(None)
        if call is not None and not call.ended:
            params = {**params, "parent": call.id}
        request_id = next(self._ids)
        line = frame(f'"id":{request_id},"method":"{method}","params"', params)

        def withdraw(future: Answer) -> None:
            self._listeners.pop(request_id, None)
            self._nested.pop(future, None)
            if future.cancelled() and self._pending.pop(request_id, None) is not None:
                self.notify("$/cancel", {"id": request_id})

        if on_progress is not None:
            # In the asker's context, so that it runs as part of the same call.
            context = copy_context()
            self._listeners[request_id] = lambda report: context.run(on_progress, report)
        self._pending[request_id] = future
        if "parent" in params and method.endswith("/call"):
            self._nested[future] = params["parent"]
        future.add_done_callback(withdraw)
        if self._closed:
            self._fail_pending()
        else:
            self.outbox.append(line)

    def _settle(self, answer: Json) -> None:
        future = self._pending.pop(answer.get("id", 0), None)
        if future is None:
            return
        # Another thread may have just cancelled it.
        with contextlib.suppress(InvalidStateError, asyncio.InvalidStateError):
            if error := answer.get("error"):
                data = error.get("data") or {}
                hint, reason = data.get("hint"), data.get("code")
                future.set_exception(
                    PluginError(error["message"], hint=hint, code=error["code"], reason=reason)
                )
            else:
                future.set_result(answer.get("result"))

    def _report(self, progress: Json) -> None:
        try:
            if listener := self._listeners.get(progress.get("id", 0)):
                listener(progress)
        except Exception:
            logging.getLogger("openclaw").exception("A progress callback failed")

    def _fail_pending(self) -> None:
        error = {"code": ErrorCode.UNAVAILABLE, "message": "The host has closed the link"}
        for request_id in list(self._pending):
            self._settle({"id": request_id, "error": error})

    def _read(self, on_message: Callable[[Json], None], on_end: Callable[[], object]) -> None:
        size = os.readv(READ_FD, (self._buffer,))
        if not size:
            self.loop.remove_reader(READ_FD)
            self._closed = True
            self._fail_pending()
            on_end()
            return
        self._flush_due = True
        try:
            for line in self._complete_lines(size):
                try:
                    message = _decode(line.decode())[0]
                    is_answer = "method" not in message.keys()  # noqa: SIM118 (objects only)
                except (ValueError, RecursionError, AttributeError) as error:
                    self._refuse(line, error)
                    continue
                if is_answer:
                    self._settle(message)
                elif message["method"] == "$/progress":
                    self._report(message.get("params") or {})
                else:
                    on_message(message)
        finally:
            self._end_batch()

    def _complete_lines(self, size: int) -> list[bytes]:
        """The lines that the `size` bytes just read complete. The rest waits for the next read."""
        partial, view = self._partial, self._view
        end = self._buffer.rfind(b"\n", 0, size)
        lines = []
        if end >= 0:
            partial.append(view[:end])
            lines = b"".join(partial).split(b"\n")
            partial.clear()
        if end + 1 < size:
            partial.append(bytes(view[end + 1 : size]))
        return lines

    def _refuse(self, line: bytes, cause: Exception) -> None:
        """Fail the call that an unreadable line belongs to, if its start tells which."""
        message = f"The plugin cannot read a message from the host: {cause}"
        start = re.match(rb'\{"jsonrpc":"2.0","id":(\d+),("method")?', line)
        if start is None:
            logging.getLogger("openclaw").warning(message)
        elif start[2]:
            self._send(error_frame(int(start[1]), PluginError(message, code=ErrorCode.BAD_MESSAGE)))
        else:
            error = {"code": ErrorCode.BAD_MESSAGE, "message": message}
            self._settle({"id": int(start[1]), "error": error})
