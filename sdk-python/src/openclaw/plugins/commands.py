"""What a person runs by typing `/name`."""

from collections.abc import Callable

from openclaw.plugins._marks import COMMAND_MARK, Function, marker


def command(name: str, *, description: str = "") -> Callable[[Function], Function]:
    """Call this function or plugin method with the text after `/name`.

    It returns the reply, or `{"text": …, "continueAgent": True}` to let the agent answer too.
    """
    if not isinstance(name, str) or len(name.removeprefix("/").split()) != 1:
        raise TypeError('@command needs a name of one word, as in @command("todos")')
    return marker(COMMAND_MARK, name=name.removeprefix("/"), description=description)
