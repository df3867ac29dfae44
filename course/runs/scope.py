"""Which of the open traces the running code is inside.

Code is inside the `with` blocks around it, and those around whatever started its thread or handed
it to a pool. A worker that is older than the blocks, or has outlived its own, could be working for
anyone. It counts as inside those of the main thread, which is a notebook's.
"""

import asyncio
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

from course.support.patches import Patch

T = TypeVar("T")


def strand() -> int:
    """Tells the running thread or task from every other that is alive."""
    task = asyncio.current_task() if asyncio._get_running_loop() else None
    return id(task or threading.current_thread())


@dataclass(frozen=True, eq=False)
class _Block(Generic[T]):
    owner: T
    is_on_main: bool


class Scopes(Generic[T]):
    """The open blocks. `patches` are in place for as long as there is one."""

    def __init__(self, patches: Iterable[Patch]) -> None:
        self._lock = threading.RLock()
        self._open: list[_Block[T]] = []
        self._here = ContextVar[tuple[_Block[T], ...] | None]("blocks", default=None)
        self._at_start = WeakKeyDictionary[threading.Thread, tuple[_Block[T], ...]]()
        self._patches = [
            Patch(threading.Thread, "start", self._starting),
            Patch(ThreadPoolExecutor, "submit", self._submitting),
            *patches,
        ]

    def enter(self, owner: T) -> None:
        """Begin a block."""
        block = _Block(owner, threading.current_thread() is threading.main_thread())
        with self._lock:
            if not self._open:
                for patch in self._patches:
                    patch.apply()
            self._here.set((*self._still_open(), block))
            self._open.append(block)

    def leave(self, owner: T) -> None:
        """End the owner's latest block."""
        with self._lock:
            blocks = [*self._open, *self._still_open()]
            self._open.remove([block for block in blocks if block.owner is owner][-1])
            self._here.set(self._still_open())
            if not self._open:
                for patch in self._patches:
                    patch.remove()

    def current(self) -> list[T]:
        """The owners of the blocks that the caller is inside, from the outermost in."""
        return list(dict.fromkeys(block.owner for block in self._blocks()))

    def _known(self) -> tuple[_Block[T], ...] | None:
        known = self._here.get()
        return self._at_start.get(threading.current_thread()) if known is None else known

    def _still_open(self) -> tuple[_Block[T], ...]:
        return tuple(block for block in self._known() or () if block in self._open)

    def _blocks(self) -> tuple[_Block[T], ...]:
        known, now = self._known(), list(self._open)
        is_stray = known is None or any(block not in now for block in known)
        return tuple(one for one in now if one in (known or ()) or (is_stray and one.is_on_main))

    def _starting(self, usual: Callable[..., None]) -> Callable[..., None]:
        def start(thread: threading.Thread) -> None:
            self._at_start[thread] = self._blocks()
            usual(thread)

        return start

    def _submitting(self, usual: Callable[..., Any]) -> Callable[..., Any]:
        def submit(pool: object, job: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
            blocks = self._blocks()

            def inside() -> Any:
                before = self._here.set(blocks)
                try:
                    return job(*arguments, **named)
                finally:
                    self._here.reset(before)

            return usual(pool, inside)

        return submit
