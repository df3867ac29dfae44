"""The record of an evaluation, and the figures that are drawn from it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from course.kit.toolbox import Toolbox
from course.kit.types import Chat, Result
from course.runs.trace import Trace
from course.world.tasks import Task

Agent: TypeAlias = Callable[[Chat, str, Toolbox], Result]
_Z = 1.96


@dataclass(frozen=True)
class Trial:
    """One run of one task: whether its answer was right, what it cost, and what happened."""

    task: Task
    correct: bool
    calls: int = 0
    tokens: int = 0
    trace: Trace = field(default_factory=Trace, repr=False, compare=False)


Results: TypeAlias = Mapping[str, Sequence[Trial]]


def interval(share: float, tasks: int) -> tuple[float, float]:
    """The 95% Wilson interval of a mean over tasks.

    It counts each task once, because the trials of one task are not independent of each other.
    Unlike a bootstrap, it does not shrink to nothing when a few tasks all pass.
    """
    weight = _Z**2 / tasks
    middle = (share + weight / 2) / (1 + weight)
    reach = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return max(0, min(share, middle - reach)), min(1, max(share, middle + reach))
