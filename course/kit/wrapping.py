"""What became of a call to a tool that is a wrapper around another, such as a guard."""

import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from .hook import ToolRun, announce

_calls = threading.local()


@dataclass
class Use:
    """A call that is under way. `inner` are the runs of the tool that it wraps."""

    name: str
    arguments: dict[str, Any]
    code: object
    outer: "Use | None"
    inner: list[ToolRun] = field(default_factory=list)

    def end(self, run: ToolRun) -> None:
        """Announce it. A wrapper's outcome stands for the last run of the tool inside it."""
        outer = self.outer
        # A tool that calls itself through an agent has the same code, and other arguments.
        is_wrapped = outer and outer.name == self.name
        if outer and is_wrapped and (outer.code != self.code or outer.arguments == self.arguments):
            outer.inner += [*self.inner[:-1], run]
        else:
            for one in [*self.inner[:-1], run]:
                announce(one)


@contextmanager
def using(name: str, arguments: dict[str, Any], function: object) -> Iterator[Use]:
    """For as long as a tool's function runs on this thread."""
    _calls.use = use = Use(name, arguments, _code(function), getattr(_calls, "use", None))
    try:
        yield use
    finally:
        _calls.use = use.outer


def was_declined(error: Exception, name: str, work_of: Callable[[object], object]) -> bool:
    """Whether code that held the tool's own function raised `PermissionError`, and never called it.

    `work_of` gives that function for a value that is it or has it, and else None.
    """
    if not isinstance(error, PermissionError):
        return False
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)][1:]
    held = [one for frame in frames for value in frame.f_locals.values() for one in _within(value)]
    works = [one if getattr(one, "__name__", "") == name else work_of(one) for one in held]
    return bool({_code(one) for one in works if one} - {None, *(one.f_code for one in frames)})


def _within(value: object) -> list[object]:
    members = value if isinstance(value, Mapping) else getattr(value, "__dict__", {})
    return [one for one in [value, *islice(members.values(), 100)] if callable(one)]


def _code(function: object) -> object:
    return getattr(getattr(function, "func", function), "__code__", None)
