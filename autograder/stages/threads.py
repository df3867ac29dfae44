"""Runs an answer that starts threads, and lets its steps wait for each other.

The guard and the watchdog look after one thread. The watchdog cannot reach it while it waits on a
lock, as it does for a pool's workers, and nothing would stop the workers. So here the answer gets a
thread of its own, and the guarded one stays awake to look after them all.
"""

import math
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from types import FrameType, TracebackType
from typing import TypeVar
from unittest import mock

from autograder.checking.guard import Namespace, short_sleeps
from autograder.checking.watchdog import (
    OutOfTime,
    Stopped,
    clear_pending,
    is_learners,
    no_collection,
    raise_in,
)
from autograder.process import swapped
from course import Trace

T = TypeVar("T")

# Patience is counted in turns, not read from a clock. A turn is this pause and then the wait for a
# processor, so a busy or suspended machine holds it up along with the answer's threads.
PAUSE = 0.005
# Steps that should meet are given up on when no thread can move, or none has for this many turns.
PATIENT = 160
# Steps that should not meet are held just long enough for a wrong answer to show itself.
BRIEF = 6
# What a turn counts for when some thread did move. Not nothing, or an answer that polls would hang.
BUSY_TURN = 0.125
MAX_EVENTS = 300
CLOSING_TURNS = 400
# The first of those, in which threads may leave by themselves. An error that is aimed at one on its
# way out can land inside a pool's or an event's code, and leave a lock held for ever.
GRACE = 4

_RETRIES_FOR_EVER = f"Your code ran tools over {MAX_EVENTS} times, and was stopped."
_POOLS = ("concurrent.futures", "multiprocessing")


class Meeting:
    """Holds each step that attends until `size` are there at once, or no more are coming."""

    def __init__(self, size: int, patience: int) -> None:
        self.size, self._patience = size, patience
        # Those that were there together. Those that come when it is over pass straight through.
        self.members: list[threading.Thread] = []
        self._waited = 0.0
        self._lock = threading.Lock()
        self._over = threading.Event()
        self._is_closed = False

    @property
    def present(self) -> int:
        """How many were there together."""
        return len(self.members)

    def attend(self) -> None:
        """Called from inside a tool."""
        with self._lock:
            if not self._over.is_set():
                self.members.append(threading.current_thread())
                self._waited = 0
                if self.present == self.size:
                    self._over.set()
        self._over.wait()
        if self._is_closed:
            raise SystemExit

    def pass_turn(self, worth: float) -> None:
        """Count a turn in which nobody came."""
        with self._lock:
            self._waited += worth
            if self.present and self._waited >= self._patience:
                self._over.set()

    def end(self) -> None:
        """The check is over: stop those that are here, and any that still come."""
        self._is_closed = True
        self._over.set()


class Threads:
    """All the threads that one check's answer starts. `close` sees them out."""

    def __init__(self) -> None:
        # The thread on which the answer was last called.
        self.caller: threading.Thread | None = None
        self._others: set[threading.Thread] | None = None
        self._meetings: list[Meeting] = []
        # Held while a thread is started. An error that landed then would leave it listed for ever,
        # and yet never running.
        self.starting = threading.Lock()

    def meeting(self, size: int, patience: int) -> Meeting:
        """A meeting that `run` breaks up when its patience is spent."""
        self._meetings.append(Meeting(size, patience))
        return self._meetings[-1]

    def run(self, action: Callable[[], T], namespace: Namespace) -> T:
        """Return or raise what `action` does. `namespace` holds the learner's globals."""
        self._others = others = self._others or set(threading.enumerate())
        outcome: Future[T] = Future()
        # A bare lock, because the watchdog's exception can land anywhere in Python code that waits.
        over = threading.Lock()
        over.acquire()

        def act() -> None:
            try:
                outcome.set_result(action())
            except BaseException as error:
                outcome.set_exception(error)
            over.release()

        # The guard shortens sleeps on its own thread only.
        hurried = short_sleeps(namespace, lambda: threading.current_thread() not in others)
        with Trace() as trace, hurried:
            try:
                self.caller = threading.Thread(target=act, daemon=True)
                self.caller.start()
                before = None
                while not over.acquire(timeout=PAUSE):
                    if len(trace.events) > MAX_EVENTS:
                        raise self._stop(Stopped(_RETRIES_FOR_EVER))
                    places = {t: (f.f_code, f.f_lasti) for t, f in self._frames().items()}
                    worth = 1 if places == before and not self.starting.locked() else BUSY_TURN
                    for meeting in self._meetings:
                        is_stuck = self._is_stuck_at(meeting)
                        # Steps that the answer has left behind stay, for the check to see.
                        if over.locked():
                            meeting.pass_turn(math.inf if is_stuck else worth)
                    before = places
            except OutOfTime:
                raise self._stop(OutOfTime()) from None
        return outcome.result()

    def close(self) -> None:
        """Stop whatever of the learner's still runs, and wait for the threads to end."""
        for meeting in self._meetings:
            meeting.end()
        for turn in range(CLOSING_TURNS):
            if not (self._stacks() if turn < GRACE else self._interrupt()):
                # Not for long: the workers of a pool that is never shut down live as long as it.
                for thread in self._frames():
                    thread.join(PAUSE)
                # A worker may only have been between two jobs.
                if not self._stacks():
                    break
            time.sleep(PAUSE)

    @no_collection()
    def _frames(self) -> dict[threading.Thread, FrameType]:
        """Where each of the answer's threads is."""
        if self._others is None:
            return {}
        frames = sys._current_frames()
        own = [thread for thread in threading.enumerate() if thread not in self._others]
        return {thread: frames[thread.ident] for thread in own if thread.ident in frames}

    @no_collection()
    def _stacks(self) -> dict[threading.Thread, list[tuple[FrameType, int]]]:
        """The stack of each thread that is inside the learner's code."""
        stacks = {thread: list(traceback.walk_stack(f)) for thread, f in self._frames().items()}
        return {t: stack for t, stack in stacks.items() if any(is_learners(f) for f, _ in stack)}

    def _is_stuck_at(self, meeting: Meeting) -> bool:
        """Whether it is certain that no thread of the answer's can move until this meeting ends.

        The threads are looked at one by one. If two rounds find each in the very same wait, there
        was a moment between them at which all were waiting, with nobody left to wake them.
        """
        waits = self._waits()
        is_inside = meeting.members and all(thread in waits for thread in meeting.members)
        return bool(is_inside) and all(waits.values()) and waits == self._waits()

    @no_collection()
    def _waits(self) -> dict[threading.Thread, object]:
        """What each thread that could work for the answer is waiting for, where that is known."""
        others, frames = self._others or set(), sys._current_frames()
        everyone = set(threading.enumerate()) - {threading.current_thread()}
        own = everyone - others
        waits = {thread: _awaited(frames.get(thread.ident or 0), own) for thread in own}
        # A pool that an earlier run left open may be at work again.
        older = [t for t in everyone & others if _may_work(frames.get(t.ident or 0))]
        return waits | dict.fromkeys(older)

    @no_collection()
    def _interrupt(self) -> list[tuple[FrameType, int]]:
        """Stop each thread that is inside the learner's code, and return the last one's stack."""
        last, tracer = [], sys.gettrace()
        # In Python 3.11 no traced thread can enter a function while an error is on its way to
        # another. So this one must not be traced while it aims, and must then let the others go on.
        sys.settrace(None)
        try:
            with self.starting:
                for thread, stack in self._stacks().items():
                    last = stack
                    # A thread that ends in SystemExit prints nothing.
                    raise_in(thread, SystemExit)
        finally:
            clear_pending()
            sys.settrace(tracer)
        return last

    def _stop(self, error: Stopped) -> Stopped:
        """Interrupt the answer, and have the error show where it was."""
        place = None
        for frame, line in self._interrupt():
            place = TracebackType(place, frame, frame.f_lasti, line or 0)
        return error.with_traceback(place)


def _awaited(frame: FrameType | None, own: set[threading.Thread]) -> object:
    """The thread or the lock that a frame waits for, if only another thread can end that wait."""
    if frame and frame.f_code is threading.Condition.wait.__code__:
        # Events, futures, queues and semaphores all wait here. Waking takes a lock off the list.
        names = frame.f_locals
        is_listed = names.get("waiter") in list(getattr(names.get("self"), "_waiters", ()))
        return names["waiter"] if is_listed and names["timeout"] is None else None
    for one in (frame, frame.f_back) if frame else ():
        if one and one.f_code is threading.Thread.join.__code__:
            names = one.f_locals
            return names["self"] if names["self"] in own and names["timeout"] is None else None
    return None


def _may_work(frame: FrameType | None) -> bool:
    """Whether a thread is a pool's, or is in the learner's code."""
    stack = [one for one, _ in traceback.walk_stack(frame)] if frame else []
    return any(is_learners(f) or str(f.f_globals.get("__name__")).startswith(_POOLS) for f in stack)


@contextmanager
def watched_threads() -> Iterator[Threads]:
    """One check's threads, which are seen out after the block."""
    threads, start = Threads(), threading.Thread.start

    def start_whole(thread: threading.Thread) -> None:
        with threads.starting:
            start(thread)

    # An exception that lands in a `__del__` goes to stderr, for which nbgrader gives no points.
    # One that is aimed at a thread can land at any time until that thread has ended.
    quiet = swapped(vars(sys), {"unraisablehook": lambda _: None})
    with quiet, mock.patch.object(threading.Thread, "start", start_whole):
        try:
            yield threads
        finally:
            threads.close()
