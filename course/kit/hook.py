"""The kit's one tie to the outside: whoever listens here hears of each use of a tool."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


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


listeners: list[Callable[[ToolRun], None]] = []


def announce(run: ToolRun) -> None:
    """Tell every listener, on the thread that used the tool."""
    for listener in listeners:
        listener(run)
