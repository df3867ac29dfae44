"""What became of a call to a tool that is a wrapper around another, such as a guard."""

import inspect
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

    def ran(self, error: Exception, work: Callable[..., Any]) -> bool:
        """Whether the tool ran, in a call that raised. `work` is its own function."""
        return self.inner[-1].ran if self.inner else not _was_declined(error, self.name, work)

    def end(self, run: ToolRun) -> None:
        """Announce it. A wrapper's outcome stands for the last run of the tool inside it."""
        runs = [*self.inner[:-1], run]
        if self.outer and self.outer.wraps(self):
            self.outer.inner += runs
        else:
            for one in runs:
                announce(one)

    def wraps(self, use: "Use") -> bool:
        """Whether that call, made during this one, is to the tool inside this wrapper."""
        # A tool that calls itself through an agent has the same code, and other arguments.
        return self.name == use.name and (self.code != use.code or self.arguments == use.arguments)


@contextmanager
def using(name: str, arguments: dict[str, Any], function: object) -> Iterator[Use]:
    """For as long as a tool's function runs on this thread."""
    _calls.use = use = Use(name, arguments, _code(function), getattr(_calls, "use", None))
    try:
        yield use
    finally:
        _calls.use = use.outer


def _was_declined(error: Exception, name: str, work: Callable[..., Any]) -> bool:
    """Whether this is a `PermissionError` that never came through the tool's own function.

    That is `work`, or what the code that raised holds under the tool's name: a tool or a function.
    """
    if not isinstance(error, PermissionError):
        return False
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)][1:]
    held = [one for frame in frames for value in frame.f_locals.values() for one in _within(value)]
    named = [one for one in held if getattr(one, "name", getattr(one, "__name__", None)) == name]
    works = [inspect.unwrap(work), *(getattr(one, "_work", one) for one in named)]
    return bool(set(map(_code, works)) - {None, *(frame.f_code for frame in frames)})


def _within(value: object) -> list[object]:
    members = value if isinstance(value, Mapping) else getattr(value, "__dict__", {})
    return [one for one in [value, *islice(members.values(), 100)] if callable(one)]


def _code(function: object) -> object:
    return getattr(getattr(function, "func", function), "__code__", None)
