"""Notes that an agent can keep and search across conversations."""

import unicodedata
from collections.abc import Sequence
from datetime import datetime, timezone
from typing import Annotated, Any, TypedDict

from openclaw import PluginBase, PluginError, tool

PREFIX = "v1/note/"
EXCERPT_CHARS = 200

Title = Annotated[
    str, "Identifies the note, in any letter case", {"pattern": r"\S", "maxLength": 200}
]


class Note(TypedDict):
    title: str
    text: str
    tags: list[str]
    updated: str


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def key(title: str) -> str:
    return PREFIX + fold(title).strip()


def score(note: Note, words: list[str]) -> int:
    """0 unless every word occurs. By substring, as not every language puts spaces between words."""
    heading, text = fold(" ".join([note["title"], *note["tags"]])), fold(note["text"])
    counts = [5 * heading.count(word) + text.count(word) for word in words]
    return 1 + sum(counts) if all(counts) else 0


class Notes(PluginBase):
    @tool
    async def save_note(
        self, title: Title, text: str, tags: Sequence[str] = (), replace: bool = False
    ) -> str:
        """Save a note for later conversations.

        Args:
            text: What to remember.
            tags: Words to find it by.
            replace: Overwrite a note that has this title.
        """
        if not replace and await self.store.get(key(title)):
            raise PluginError(f"A note titled {title!r} exists. Pass replace=true to overwrite it.")
        updated = datetime.now(timezone.utc).isoformat(timespec="seconds")
        note = Note(title=title.strip(), text=text, tags=list(tags), updated=updated)
        await self.store.set(key(title), note)
        return f"Saved {note['title']!r}."

    @tool(annotations={"readOnlyHint": True})
    async def read_note(self, title: Title) -> Note:
        """Read a whole note."""
        note: Note | None = await self.store.get(key(title))
        if note is None:
            raise PluginError(f"No note is titled {title!r}. Try search_notes.")
        return note

    @tool(annotations={"readOnlyHint": True})
    async def search_notes(self, query: str = "") -> dict[str, Any]:
        """Find notes, best and newest first, each with the start of its text.

        Args:
            query: Words that must all occur in the title, tags or text. Empty finds every note.
        """
        words = fold(query).split()
        notes = [await self.store.get(name) for name in await self.store.keys(PREFIX)]
        found = [note for note in notes if note and score(note, words)]
        found.sort(key=lambda note: (score(note, words), note["updated"]), reverse=True)
        shown = found[: self.config["max_results"]]
        return {
            "total": len(found),
            "notes": [{**note, "text": note["text"][:EXCERPT_CHARS]} for note in shown],
        }

    @tool(annotations={"destructiveHint": True})
    async def delete_note(self, title: Title) -> str:
        """Delete a note for good."""
        if not await self.store.delete(key(title)):
            raise PluginError(f"No note is titled {title!r}.")
        return f"Deleted {title!r}."
