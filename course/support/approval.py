"""Asks the person at the keyboard whether a tool, or a live model's code, may run."""

import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from course.support.front_end import is_watched, kernel, nbgrader_mode

# Set once any text in this process may have come from a live model.
live_reply = threading.Event()
_agreed_in_advance = threading.Event()


def ask_person(name: str, arguments: Mapping[str, object]) -> bool:
    """Show a call in full, and return whether the person types `y` or `yes`.

    With nobody there to ask, as under nbgrader or in a pipe, the answer is no.
    """
    print(f"The model wants to run {visible(name)}")
    for key, value in arguments.items():
        print(f"    {visible(key)} = {value!r}")
    return agrees("Allow it?")


def may_run(code: str) -> bool:
    """Whether a model's code may run. Once a live model has replied, that takes a yes."""
    if not live_reply.is_set() or _agreed_in_advance.is_set():
        return True
    print("A live model may have written this code:\n")
    print(*(f"    {visible(line)}" for line in code.expandtabs().split("\n")), sep="\n")
    return agrees("Run it on this computer?")


@contextmanager
def agreeing_to_code() -> Iterator[None]:
    """For somebody who has said yes beforehand to all that `may_run` would ask."""
    _agreed_in_advance.set()
    try:
        yield
    finally:
        _agreed_in_advance.clear()


def agrees(question: str) -> bool:
    """Whether the person types `y` or `yes`."""
    if _somebody_is_there():
        with suppress(EOFError):
            return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    print("Nobody is here to ask, so the answer is no.")
    return False


def visible(text: str) -> str:
    """A model's line breaks and control characters could otherwise redraw the question."""
    return text if text.isprintable() else repr(text)


def _somebody_is_there() -> bool:
    if kernel() is not None:
        return is_watched()
    return not nbgrader_mode() and sys.stdin is not None and sys.stdin.isatty()
