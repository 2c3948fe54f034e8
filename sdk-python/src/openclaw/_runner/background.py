"""The tasks that run from activation to deactivation."""

import asyncio
import inspect
import logging
from collections.abc import Callable
from typing import Any


class Background:
    def __init__(self) -> None:
        self.functions: list[Callable[..., Any]] = []
        self._tasks: list[asyncio.Task[None]] = []

    async def start(self, plugin: object) -> None:
        for function in self.functions:
            self._tasks.append(asyncio.create_task(_run(function, plugin)))
            # It runs up to its first wait, so that it has begun before any call or cancellation.
            await asyncio.sleep(0)

    async def stop(self) -> None:
        while self._tasks:
            task = self._tasks.pop()
            task.cancel()
            await asyncio.wait([task])


async def _run(function: Callable[..., Any], plugin: object) -> None:
    try:
        await (function(plugin) if inspect.signature(function).parameters else function())
    except (Exception, SystemExit):
        logging.getLogger("openclaw").exception("The service %s failed", function.__name__)
