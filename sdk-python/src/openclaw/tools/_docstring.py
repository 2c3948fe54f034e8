"""Splits a docstring into the tool's description and those of its parameters."""

import inspect
import re

# Each captures a name and a text that goes on while lines are indented deeper than the name.
_REST = r"(.*(?:\n\1[ \t]+\S.*)*)"
_SPHINX = rf"^([ \t]*):param (?:[^:\n]+ )?(\w+):{_REST}\n?"
_SECTIONS = (
    # Google
    (
        r"^(?:Args|Arguments|Parameters):[ \t]*\n((?:[ \t]+.*\n?|\n)*)",
        rf"^([ \t]+)(\w+)(?: \(.*?\))?:{_REST}",
    ),
    # NumPy
    (
        r"^Parameters\n-+\n((?:(?!.+\n-+$).*\n?)*)",
        rf"^()(\w+)(?: ?:.*)?\n{_REST}",
    ),
)


def parse(docstring: str | None) -> tuple[str, dict[str, str]]:
    text = inspect.cleandoc(docstring or "")
    if "\n" not in text:
        return text, {}  # Compiling the patterns is a measurable part of a start.
    found = re.findall(_SPHINX, text, re.M)
    text = re.sub(_SPHINX, "", text, flags=re.M)
    for section, item in _SECTIONS:
        if match := re.search(section, text, re.M):
            found += re.findall(item, match[1], re.M)
            text = text[: match.start()] + text[match.end() :]
    return text.strip(), {name: " ".join(words.split()) for _, name, words in found}
