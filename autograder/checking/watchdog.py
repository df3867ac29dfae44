"""Stops Python code that does not end, without signals, so that it works on Windows too."""

import ctypes
import gc
import math
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, ClassVar

from autograder.catalogue import PACKAGES
from autograder.errors import UserError
from autograder.process import AwakeClock

TIME_LIMIT = "LOOPBOOK_TIME_LIMIT"
DEFAULT_SECONDS = 3.0
# Processor time is what counts, so that a busy machine fails no right answer. Code that waits is
# given this many times as long on the clock.
WALL_FACTOR = 5
_PATIENCE = 0.2
_LIBRARIES = sys.stdlib_module_names | set(PACKAGES)


class Stopped(BaseException):
    """The answer was stopped. Not an `Exception`, so the answer's own handlers let it through."""


class OutOfTime(Stopped):
    """The answer ran past its time limit."""


class _Harmless(BaseException):
    pass


class _Breakout(OutOfTime):
    """Raised at code that caught `OutOfTime` and went on, as a bare `except:` in a loop does.

    The interpreter builds it in the thread that it is aimed at. There it sets a trace function
    that raises again from the first line of the handler, which that handler cannot catch.
    """

    def __init__(self) -> None:
        def on_line(frame: FrameType, event: str, argument: Any) -> Any:
            if event == "line":
                raise OutOfTime("swallowed")
            return on_line

        super().__init__("swallowed")
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code.co_name != "run_guarded":
            if is_learners(frame):
                frame.f_trace = on_line
            frame = frame.f_back
        sys.settrace(lambda *_: None)


def is_learners(frame: FrameType) -> bool:
    """Whether a frame runs the learner's code, and not Python's, a library's or the course's."""
    return is_learners_file(frame.f_code.co_filename, frame.f_globals)


def is_learners_file(file: str, names: dict[str, Any]) -> bool:
    """The same, for code from this file with these globals."""
    package = str(names.get("__name__")).partition(".")[0]
    # Code that a library generates has no file of its own, but runs among that library's names.
    place = f"{file} {names.get('__file__')}"
    installed = "site-packages" in place or "dist-packages" in place
    return package == "__main__" or not (installed or package in _LIBRARIES)


@contextmanager
def no_collection() -> Iterator[None]:
    """For as long as other threads' frames are looked at.

    Python 3.11 may collect garbage while it makes the object for a frame. If a finalizer then
    lets that frame's thread go on, the process can deadlock, or read memory that has been freed.
    """
    was_on = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_on:
            gc.enable()


def raise_in(thread: threading.Thread, error: type[BaseException]) -> None:
    """Have a thread raise an error at its next line of Python."""
    ident, raised = ctypes.c_ulong(thread.ident or 0), ctypes.py_object(error)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, raised)
    wake(thread)


@no_collection()
def wake(thread: threading.Thread) -> None:
    """Have a thread that waits for an event, a future or a queue run a line of Python."""
    frame = sys._current_frames().get(thread.ident or 0)
    waiting = frame and frame.f_code is threading.Condition.wait.__code__
    condition = frame.f_locals["self"] if frame and waiting else None
    if condition and condition.acquire(blocking=False):
        try:
            condition.notify_all()
        finally:
            condition.release()


def clear_pending() -> None:
    """Take back any error that is aimed at this thread.

    Python 3.11 keeps a flag up until some such error has landed, and a traced function spins on
    that flag for ever. So this lands a harmless one, where cancelling would leave the flag up.
    """
    ident, harmless = ctypes.c_ulong(threading.get_ident()), ctypes.py_object(_Harmless)
    try:
        is_aimed = ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, harmless)
        while is_aimed:
            pass
    except _Harmless:
        pass


def time_limit() -> float:
    """Seconds of processor time for one check: `LOOPBOOK_TIME_LIMIT`, or 3."""
    text = os.environ.get(TIME_LIMIT) or str(DEFAULT_SECONDS)
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise UserError(f"{TIME_LIMIT} must be a number of seconds above 0, not {text!r}.")
    return seconds


class Watchdog:
    """Raises `OutOfTime` in the thread that made it, unless it is stopped in time."""

    # One thread keeps every watch, and ends when it finds none. A thread for each check would
    # add a tenth to the time that grading takes.
    _keeper: ClassVar[threading.Thread | None] = None
    _watches: ClassVar[set["Watchdog"]] = set()
    _lock = threading.Lock()

    def __init__(self, seconds: float) -> None:
        # An error that was aimed at some other thread may never have landed.
        clear_pending()
        self._target = threading.current_thread()
        self._tracer = sys.gettrace()
        self._shots = 0
        self._seconds = seconds
        self.start()

    def start(self) -> None:
        """Begin the watch, or begin it anew."""
        self._processor_deadline = time.process_time() + self._seconds
        self._clock = AwakeClock(_PATIENCE)
        with self._lock:
            if not (Watchdog._keeper and Watchdog._keeper.is_alive()):
                Watchdog._keeper = threading.Thread(target=self._keep, daemon=True)
                Watchdog._keeper.start()
            self._watches.add(self)

    def stop(self) -> None:
        """Call the watch off. No exception arrives after this returns."""
        with self._lock:
            self._watches.discard(self)
            if self._shots:
                clear_pending()
                sys.settrace(self._tracer)

    @classmethod
    def _keep(cls) -> None:
        # Not `time.sleep`, which is swapped while a learner's code runs.
        while not threading.Event().wait(_PATIENCE):
            with cls._lock:
                if not cls._watches:
                    cls._keeper = None
                    return
                for watch in cls._watches:
                    watch._shoot_if_late()

    def _shoot_if_late(self) -> None:
        has_waited = self._clock() > self._seconds * WALL_FACTOR
        if has_waited or time.process_time() > self._processor_deadline:
            error = _Breakout if self._shots else OutOfTime
            self._shots += 1
            raise_in(self._target, error)
