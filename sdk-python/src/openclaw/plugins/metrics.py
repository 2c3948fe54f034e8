"""Numbers that the host keeps for the plugin."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from openclaw._runner.link import Link


class Metrics:
    def __init__(self, link: Link) -> None:
        self._link = link

    def record(self, name: str, value: float) -> None:
        """Add one finite measurement, from any thread."""
        self._link.notify("metrics/record", {"name": str(name), "value": float(value)})
