"""What the supervisor tells a child to do."""

import json
from dataclasses import dataclass, field
from typing import IO, Any, Literal, TypeAlias

# One thing that a cell showed. A picture is a PNG in base 64.
Output: TypeAlias = tuple[Literal["error", "stderr", "result", "stdout", "picture"], str]


@dataclass
class Order:
    """What one child is to do."""

    chapter: str
    cells: list[tuple[int, dict[str, Any]]]
    # Where the learner's code runs, and finds its own files.
    folder: str
    # What that code may write to: its folder, or one around it.
    scratch: str
    # The exercises that still need a report, each with a file to use in place of its own checks.
    exercises: dict[str, str | None]
    seed: str
    # The time limit of one check.
    seconds: float
    # The statements and checks that ended an earlier child, each with a key of `causes.FATAL`.
    fatal: dict[str, str] = field(default_factory=dict)
    # For each exercise, those of its own checks that are left out.
    waived: dict[str, list[str]] = field(default_factory=dict)
    # The numbers of the cells that still need their outputs reported. With any, no exercise is
    # checked, and every cell runs for up to `cell_seconds`.
    unplayed: list[int] = field(default_factory=list)
    cell_seconds: float = 0

    @property
    def left(self) -> int:
        """How many reports are still to come."""
        return len(self.exercises) + len(self.unplayed)

    @classmethod
    def read(cls, stream: IO[bytes]) -> "Order":
        """The order that the supervisor sent."""
        return cls(**json.loads(stream.readline()))
