"""The host's models. The host holds the keys, and counts the tokens against the plugin's cap."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from openclaw._runner.link import Json, Link


class Usage(NamedTuple):
    """In tokens."""

    input: int
    output: int


class Generated(NamedTuple):
    text: str
    model: str
    truncated: bool
    """The text ends because it reached `max_tokens`."""
    usage: Usage


class Model:
    def __init__(self, link: Link, name: str | None) -> None:
        self._link = link
        self.name = name

    async def generate(
        self,
        prompt: str | None = None,
        *,
        system: str | None = None,
        messages: Sequence[Mapping[str, str]] = (),
        max_tokens: int | None = None,
        temperature: float | None = None,
        timeout: float | None = None,
        on_text: Callable[[str], object] | None = None,
    ) -> Generated:
        """Ask the model. `messages`, each a `role` and a `content`, lead up to `prompt`.

        `timeout` is in seconds. `on_text`, a plain function, gets the text piece by piece.
        """
        params = {
            "model": self.name,
            "prompt": prompt,
            "system": system,
            "messages": [dict(message) for message in messages],
            "maxTokens": max_tokens,
            "temperature": temperature,
            "timeoutMs": None if timeout is None else round(timeout * 1000),
            "stream": on_text is not None,
        }
        shown: list[str] = []

        # A congested link drops pieces. From the first gap on, the text is taken from the result.
        def show(piece: Json) -> None:
            if on_text and piece["progress"] == len(shown) + 1:
                shown.append(piece["message"])
                on_text(piece["message"])

        answer = await self._link.request("models/generate", params, show)
        if on_text and (rest := answer["text"][sum(map(len, shown)) :]):
            on_text(rest)
        usage = Usage(answer["usage"]["input"], answer["usage"]["output"])
        return Generated(answer["text"], answer["model"], answer["truncated"], usage)
