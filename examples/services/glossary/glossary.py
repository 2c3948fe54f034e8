"""Uses `text.similarity`, whoever provides it, and provides `glossary`."""

from typing import Any, Protocol

from openclaw import PluginBase, provides

MATCHES = 3
glossary = provides("glossary", "1.0.0")


class Similarity(Protocol):
    async def rank(
        self, query: str, candidates: list[str], limit: int
    ) -> list[tuple[str, float]]: ...


class Glossary(PluginBase):
    async def on_load(self, config: dict[str, Any]) -> None:
        self.similarity = self.services.require("text.similarity").typed(Similarity)

    @glossary
    async def define(self, term: str, meaning: str) -> None:
        await self.store.set(term, meaning)

    @glossary
    async def find(self, query: str) -> list[dict[str, str]]:
        ranked = await self.similarity.rank(query, await self.store.keys(), limit=MATCHES)
        return [{"term": term, "meaning": await self.store.get(term)} for term, _ in ranked]
