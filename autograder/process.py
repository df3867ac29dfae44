"""The process that the grader runs in: its cores and PATH, and changes for a while."""

import gc
import os
import sysconfig
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

_Value = TypeVar("_Value")
_is_heap_aside = False


def cores() -> int:
    """How many cores this process may use."""
    import psutil

    process = psutil.Process()
    allowed = process.cpu_affinity() if hasattr(process, "cpu_affinity") else None
    return len(allowed) if allowed else psutil.cpu_count() or 1


class AwakeClock:
    """Seconds since it was made, less any in which this process was paused, or its machine slept.

    Ask it at least every `tick` seconds. Of a longer gap it counts only the beginning.
    """

    def __init__(self, tick: float) -> None:
        self._most, self._last, self._seconds = 2 * tick, time.monotonic(), 0.0

    def __call__(self) -> float:
        before, self._last = self._last, time.monotonic()
        self._seconds += min(self._last - before, self._most)
        return self._seconds


def path_with_scripts() -> str:
    """PATH, with this environment's commands on it, whether or not it has been activated."""
    return os.pathsep.join(dict.fromkeys([sysconfig.get_path("scripts"), *os.get_exec_path()]))


@contextmanager
def loading() -> Iterator[None]:
    """For a program's large imports, which make many objects to keep and little garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def heap_aside() -> Iterator[None]:
    """Meanwhile the garbage collector looks only at new objects.

    One collection of a kernel's heap, or of a long test run's, can take seconds.
    """
    global _is_heap_aside
    was_aside, _is_heap_aside = _is_heap_aside, True
    try:
        if not was_aside:
            gc.freeze()
        yield
    finally:
        _is_heap_aside = was_aside
        if not was_aside:
            gc.unfreeze()


def with_deep_stack(action: Callable[[], _Value]) -> _Value:
    """Call it with room for all its frames, which makes checks and imports up to a fifth faster.

    CPython keeps frames in blocks of 16 kB, and hands a block back to the system once it is empty.
    So a loop that calls across a block's edge pays for a new one each time. This function's own
    frame is so large that it gets a far larger block, half of which is left over.
    """
    return action()


with_deep_stack.__code__ = with_deep_stack.__code__.replace(co_stacksize=1 << 15)


@contextmanager
def swapped(target: Any, values: Mapping[str, object]) -> Iterator[None]:
    """Set some keys of a mapping for a while, and leave all its other keys alone."""
    before = {key: target[key] for key in values if key in target}
    target.update(values)
    try:
        yield
    finally:
        for key in values.keys() - before.keys():
            target.pop(key, None)
        target.update(before)
