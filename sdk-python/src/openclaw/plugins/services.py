"""Work that runs in the background."""

import inspect

from openclaw.plugins._marks import SERVICE_MARK, Function, marker


def service(function: Function) -> Function:
    """Run this `async def` as a task from activation, and cancel it at deactivation.

    It is a plugin method, or a function that may take the plugin as its argument.
    """
    if not inspect.iscoroutinefunction(function):
        raise TypeError("@service needs an `async def`, since a thread cannot be cancelled")
    return marker(SERVICE_MARK)(function)
