"""Runs each of the host's requests where it belongs, and answers it once."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping
from contextvars import Context, copy_context
from functools import partial
from types import CoroutineType
from typing import Any

from openclaw._runner.eager import Starter
from openclaw._runner.link import Call, Json, Link, current_call
from openclaw._runner.wire import error_frame, frame
from openclaw._runner.workers import Workers
from openclaw.errors import ErrorCode, PluginError

# Takes a request's params and returns its result, a coroutine or a `Blocking`.
Method = Callable[[Json], Any]


class Blocking(partial[Any]):
    """A call that must run in a thread."""


def deferred(function: Callable[..., Any]) -> Callable[..., Any]:
    """An author's function in the form a `Method` needs: calling it runs none of its code yet."""
    return function if inspect.iscoroutinefunction(function) else partial(Blocking, function)


def chained(function: Callable[..., Any]) -> Callable[[Any, Callable[[Any], Any]], Any]:
    """As `deferred`, for a function of one argument whose result then goes through `finish`."""

    async def on_loop(argument: Any, finish: Callable[[Any], Any]) -> Any:
        return finish(await function(argument))

    async def finish_later(work: Awaitable[Any], finish: Callable[[Any], Any]) -> Any:
        return finish(await work)

    def in_thread(argument: Any, finish: Callable[[Any], Any]) -> Any:
        result = function(argument)
        return finish_later(result, finish) if type(result) is CoroutineType else finish(result)

    return on_loop if inspect.iscoroutinefunction(function) else partial(Blocking, in_thread)


class Dispatcher:
    def __init__(self, link: Link, methods: Mapping[str, Method]) -> None:
        self._link = link
        self._methods = methods
        self._calls: dict[int, Call] = {}
        self._starter = Starter(link.loop)
        self._workers = Workers(link)

    def on_message(self, message: Json) -> None:
        name, params, request_id = message["method"], message.get("params"), message.get("id")
        if type(params) is not dict:
            params = {}
        if request_id is None:
            if name == "$/cancel":
                self._cancel(params.get("id", 0))
            elif name == "services/changed":
                self._methods[name](params)
            return
        call = self._calls[request_id] = Call(request_id, params)
        context = copy_context()
        context.run(current_call.set, call)
        try:
            method = self._methods.get(name)
            if method is None:
                raise PluginError(f"Unknown method {name!r}", code=ErrorCode.UNKNOWN_METHOD)
            work = context.run(method, params)
            if type(work) is CoroutineType:
                self._start(call, work, context)
            elif type(work) is Blocking:
                self._workers.submit(partial(self._serve_blocking, call, work, context))
            else:
                self._answer(call, work)
        except BaseException as error:
            self._fail(call, error)

    def cancel_all(self) -> None:
        for request_id in list(self._calls):
            self._cancel(request_id)

    def _cancel(self, request_id: int) -> None:
        call = self._calls.pop(request_id, None)
        if call is None:
            return
        call.cancelled = True
        if call.task is not None:
            # A turn later the task has surely begun, so its cleanup code runs.
            self._link.loop.call_soon(call.task.cancel)
        else:
            self._link.cancel_nested(request_id)

    def _start(self, call: Call, work: Awaitable[Any], context: Context) -> None:
        call.task = self._starter.start(self._serve(call, work), context)

    async def _serve(self, call: Call, work: Awaitable[Any]) -> None:
        try:
            if call.cancelled:
                asyncio.ensure_future(work).cancel()
            else:
                self._answer(call, await work)
        except BaseException as error:
            self._fail(call, error)
        self._link.flush_soon()

    def _serve_blocking(self, call: Call, work: Blocking, context: Context) -> None:
        if call.cancelled:
            return
        try:
            result = context.run(work)
            if type(result) is CoroutineType:
                # An async function behind a plain decorator looks synchronous until it is called.
                self._link.loop.call_soon_threadsafe(self._start, call, result, context)
            else:
                self._answer(call, result)
        except BaseException as error:
            self._fail(call, error)

    def _answer(self, call: Call, result: object) -> None:
        self._end(call, frame(f'"id":{call.id},"result"', result))

    def _fail(self, call: Call, error: BaseException) -> None:
        self._end(call, error_frame(call.id, error))

    def _end(self, call: Call, line: bytes) -> None:
        call.ended = True
        if self._calls.pop(call.id, None):
            self._link.outbox.append(line)
