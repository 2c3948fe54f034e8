"""`--help` and shell completions."""

import re
import shlex
import subprocess
from itertools import takewhile

import pytest
from harness import BINARY


def help_pages(claw, *path):
    page = claw.run(*path, "--help").stdout
    yield path, page
    listed = page.partition("Commands:\n")[2].partition("\n\n")[0]
    for name in re.findall(r"^  (\S+)", listed, re.MULTILINE):
        if name != "help":
            yield from help_pages(claw, *path, name)


def test_every_command_has_an_example_of_itself_whose_options_exist(claw):
    pages = dict(help_pages(claw))
    assert ("plugins", "registry", "yank") in pages
    lacking = []
    for path, page in pages.items():
        shown = re.findall(r"^  openclaw (.*)", page.partition("\nExample")[2], re.MULTILINE)
        examples = [shlex.split(re.sub("^plugin ", "plugins ", it)) for it in shown]
        own = [words for words in examples if tuple(words[: len(path)]) == path]
        if not own:
            lacking.append(" ".join(path))
        for words in own:
            # clap reads what comes before `--help`, and refuses what it does not know.
            claw.run(*takewhile(lambda word: word not in (">", "|", "--"), words), "--help")
    assert lacking == []


@pytest.mark.parametrize("program", ["openclaw", "openclaw-host"])
@pytest.mark.parametrize(
    ("typed", "offered"),
    [("doc", "doctor"), ("plugin unin", "uninstall"), ("tools call --ar", "--args")],
)
def test_bash_completes_commands_and_options_under_either_name(claw, program, typed, offered):
    claw.binary = BINARY.with_name(program)
    words = [program, *typed.split()]
    script = f"""
        {claw.run("completions", "bash").stdout}
        COMP_WORDS=({" ".join(words)}) COMP_CWORD={len(words) - 1}
        $(complete -p {program} | grep -oP -- '-F \\K\\S+') {program} {words[-1]} {words[-2]}
        echo "${{COMPREPLY[@]}}"
    """
    assert subprocess.check_output("bash", input=script, text=True).strip() == offered
