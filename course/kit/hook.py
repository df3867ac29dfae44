"""The kit's one tie to the outside: whoever listens here hears of each tool run and edit."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias


@dataclass(frozen=True)
class ToolRun:
    """One use of a tool. `ran` is false when its arguments were refused, or a guard declined it."""

    name: str
    arguments: dict[str, Any]
    result: str = ""
    error: str | None = None
    ran: bool = True
    # The thread or task that it was on, which a trace fills in.
    strand: int = field(default=0, compare=False, repr=False)


@dataclass(frozen=True)
class Edit:
    """A change to one file of a repository, as a unified diff."""

    path: str
    diff: str


@dataclass(frozen=True)
class SuiteRun:
    """A run of a repository's tests. `code` is the exit code, or None if the time ran out."""

    code: int | None
    output: str


Happening: TypeAlias = ToolRun | Edit | SuiteRun
listeners: list[Callable[[Happening], None]] = []


def announce(happening: Happening) -> None:
    """Tell every listener, on the thread on which it happened."""
    for listener in listeners:
        listener(happening)
