"""Asks the person at the keyboard whether a tool may run."""

import sys
from collections.abc import Mapping
from contextlib import suppress

from course.support.front_end import is_watched, kernel, nbgrader_mode


def ask_person(name: str, arguments: Mapping[str, object]) -> bool:
    """Show a call in full, and return whether the person types `y` or `yes`.

    With nobody there to ask, as under nbgrader or in a pipe, the answer is no.
    """
    print(f"The model wants to run {visible(name)}")
    for key, value in arguments.items():
        print(f"    {visible(key)} = {value!r}")
    return agrees("Allow it?")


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
