"""Start a coroutine at once, so that one that never waits costs no turn of the event loop."""

import asyncio
import sys
import types
from collections.abc import Coroutine, Generator
from contextvars import Context
from typing import Any

Work = Coroutine[Any, Any, None]

if sys.version_info >= (3, 12):

    class Starter:
        def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
            self._loop = loop

        def start(self, work: Work, context: Context) -> asyncio.Task[None] | None:
            return asyncio.Task(work, loop=self._loop, context=context, eager_start=True)

else:

    class Starter:
        """Lends each coroutine a parked task, which it keeps only if it waits.

        These versions have no eager tasks. The asyncio internals used instead no longer change.
        """

        def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
            self._loop = loop
            self._spare = _Spare(loop)

        def start(self, work: Work, context: Context) -> asyncio.Task[None] | None:
            loop, spare = self._loop, self._spare
            if spare.wake.done() or spare.task.done():
                spare = self._spare = _Spare(loop)
            if not spare.parked:
                return context.run(asyncio.Task, work, loop=loop)
            task = spare.task
            asyncio._enter_task(loop, task)
            references = sys.getrefcount(task)
            try:
                awaited = context.run(work.send, None)
            except StopIteration:
                # Code that kept hold of "its" task must not reach a later call through it.
                if sys.getrefcount(task) != references or task._callbacks:
                    spare.release()
                return None
            finally:
                asyncio._leave_task(loop, task)
            spare.adopt(work, context, awaited)
            return task

    class _Spare:
        def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
            self.parked = False
            self.wake: asyncio.Future[None] = loop.create_future()
            self.task = asyncio.Task(self._run(), loop=loop)
            self._adopted: tuple[Work, Context, Any] | None = None

        def adopt(self, work: Work, context: Context, awaited: Any) -> None:
            if asyncio.isfuture(awaited):
                # Until this task takes the future over, others must be able to await it.
                awaited._asyncio_future_blocking = False
            self._adopted = work, context, awaited
            self.release()

        def release(self) -> None:
            if not self.wake.done():
                self.wake.set_result(None)

        async def _run(self) -> None:
            self.parked = True
            cancelled = None
            try:
                await self.wake
            except asyncio.CancelledError as error:
                cancelled = error
            if self._adopted:
                await _resume(*self._adopted, cancelled)

    @types.coroutine
    def _resume(
        work: Work, context: Context, awaited: Any, error: BaseException | None
    ) -> Generator[Any, None, None]:
        """Go on with a coroutine that is waiting for `awaited`, in its own context."""
        if asyncio.isfuture(awaited) and (error is None or awaited.cancel()):
            awaited._asyncio_future_blocking = True
            error = None
        while True:
            if error is None:
                try:
                    yield awaited
                except BaseException as thrown:
                    error = thrown
            try:
                awaited = context.run(work.throw, error) if error else context.run(work.send, None)
            except StopIteration:
                return
            error = None
