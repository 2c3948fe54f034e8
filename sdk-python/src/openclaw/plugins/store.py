"""The plugin's key-value store, which the host keeps on disk."""

import asyncio
from collections.abc import Callable, Coroutine
from operator import itemgetter
from typing import Any, TypeVar

from openclaw._runner.link import Json, Link
from openclaw.errors import PluginError

_T = TypeVar("_T")


class Store:
    """JSON values by key, for async code. `sync` has the same methods for threads."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self.sync = SyncStore(link)

    def get(self, key: str, default: Any = None) -> Coroutine[Any, Any, Any]:
        return self._ask("get", {"key": key}, lambda answer: answer.get("value", default))

    def set(self, key: str, value: Any) -> Coroutine[Any, Any, None]:
        """Finishes once the value is on disk."""
        return self._ask("set", {"key": key, "value": value}, lambda _: None)

    def delete(self, key: str) -> Coroutine[Any, Any, bool]:
        """Says whether the key was there."""
        return self._ask("delete", {"key": key}, lambda answer: bool(answer.get("deleted")))

    def keys(self, prefix: str = "") -> Coroutine[Any, Any, list[str]]:
        """The keys that start with `prefix`, sorted."""
        return self._ask("keys", {"prefix": prefix}, itemgetter("keys"))

    def _ask(self, verb: str, params: Json, read: Callable[[Json], _T]) -> Coroutine[Any, Any, _T]:
        # Not `async def`: in a plain function nobody would await it, and a write would be lost.
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            raise PluginError(
                f"store.{verb}() is for async code; use store.sync.{verb}() in a plain function"
            ) from None

        async def ask() -> _T:
            return read(await self._link.request(f"store/{verb}", params))

        return ask()


class SyncStore:
    """The store for plain functions and threads. Each method blocks until the host answers."""

    def __init__(self, link: Link) -> None:
        self._ask = link.request_blocking

    def get(self, key: str, default: Any = None) -> Any:
        return self._ask("store/get", {"key": key}).get("value", default)

    def set(self, key: str, value: Any) -> None:
        self._ask("store/set", {"key": key, "value": value})

    def delete(self, key: str) -> bool:
        return bool(self._ask("store/delete", {"key": key}).get("deleted"))

    def keys(self, prefix: str = "") -> list[str]:
        return list(self._ask("store/keys", {"prefix": prefix})["keys"])
