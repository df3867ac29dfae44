"""Runs a learner's code so that it cannot end, block or flood the process that checks it.

This keeps honest mistakes from doing harm. It is no sandbox.
"""

import builtins
import getpass
import io
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from types import FunctionType
from typing import Any, NoReturn, TypeAlias
from unittest import mock

import httpx2

from autograder.checking.event_loops import loop_aside
from autograder.checking.watchdog import Stopped, Watchdog, time_limit
from autograder.process import heap_aside, swapped
from course.models import rules
from course.support.environment import SWITCH
from course.support.front_end import kernel

Namespace: TypeAlias = dict[str, Any]
KEPT_CHARACTERS = 2000
SHOWN_CHARACTERS = 20_000
LONGEST_SLEEP = 0.005
_DEBUGGERS = ("cmd", "pdb", "IPython", "ipykernel")

_SLEEP = time.sleep
_depth = 0


class AskedForInput(Stopped):
    """The answer waited for a person."""


@dataclass
class Run:
    """What guarded code raised, and the end of what it printed."""

    error: BaseException | None = None
    printed: str = ""
    characters: int = 0

    def write(self, text: str) -> int:
        """Stands in for a stream's `write`."""
        self.printed = (self.printed + text[-KEPT_CHARACTERS:])[-KEPT_CHARACTERS:]
        self.characters += len(text)
        return len(text)


def is_guarded() -> bool:
    """Whether this call comes from inside guarded code."""
    return _depth > 0


def run_guarded(
    action: Callable[[], object], namespace: Namespace, patience: float = 1, is_open: bool = False
) -> Run:
    """Call `action`, in which the learner's globals are `namespace`. Only Interrupt escapes.

    It gets `patience` times the time limit of a check. If it `is_open`, the first of what it prints
    is shown, and a debugger may stop it for as long as it likes.
    """
    global _depth
    run, thread = Run(), threading.get_ident()
    with ExitStack() as stack:
        opened = _open_stand_ins(run, lambda: watchdog) if is_open else _closed_stand_ins(run)
        for target, values in [*_stand_ins(), *opened]:
            stack.enter_context(swapped(target, values))
        stack.enter_context(loop_aside())
        stack.enter_context(short_sleeps(namespace, lambda: threading.get_ident() == thread))
        # The SDK sends everything through these, be the client the kit's or the learner's own.
        stack.enter_context(mock.patch.object(httpx2.HTTPTransport, "handle_request", _send))
        stack.enter_context(
            mock.patch.object(httpx2.AsyncHTTPTransport, "handle_async_request", _send)
        )
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        # Garbage that was there before is not the answer's, and nor is the time to collect it.
        stack.enter_context(heap_aside())
        watchdog = Watchdog(patience * time_limit())
        _depth += 1
        try:
            try:
                action()
            finally:
                watchdog.stop()
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            run.error = error
        finally:
            # Again, in case the watchdog's exception landed in the first call.
            watchdog.stop()
            _depth -= 1
    return run


@contextmanager
def short_sleeps(namespace: Namespace, is_hurried: Callable[[], bool]) -> Iterator[None]:
    """A pause for a provider's rate limit is good manners, and must not use up the time limit."""
    usual = time.sleep

    def sleep(seconds: float) -> None:
        usual(min(seconds, LONGEST_SLEEP) if is_hurried() else seconds)

    # A cell that ran under guard has imported an earlier stand-in, and not the real one.
    imported = {
        name: sleep
        for name, value in list(namespace.items())
        if value is _SLEEP or (type(value) is FunctionType and value.__code__ is sleep.__code__)
    }
    with swapped(vars(time), {"sleep": sleep}), swapped(namespace, imported):
        yield


def _exit(code: object = None, **_: object) -> NoReturn:
    raise SystemExit(code)


def _input(*_: object, **__: object) -> NoReturn:
    raise AskedForInput


def _send(*_: object) -> NoReturn:
    raise Stopped(
        "Your code tried to reach a real model, which no check allows.",
        "It does not use the `chat` that it is given, but a global one or a client of its own.",
    )


def _nothing(*_: object, **__: object) -> None:
    return None


def _streams() -> list[Any]:
    # The streams stay and only `write` changes, because logging handlers hold on to the objects.
    every = {sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__}
    return [stream for stream in every if hasattr(stream, "__dict__")]


def _stand_ins() -> Iterator[tuple[Any, Namespace]]:
    yield vars(builtins), {"exit": _exit, "quit": _exit}
    # The watchdog's exception may land in a `__del__`, which Python would report.
    yield vars(sys), {"unraisablehook": _nothing}
    yield vars(getpass), {"getpass": _input}
    yield vars(os), {"_exit": _exit}
    yield os.environ, {SWITCH: "0"}
    # A check enforces only what its statement says.
    yield vars(rules), {"HOLDS_OPENAIS_OWN": False}
    if kernel() is not None:
        # IPython's own `exit` raises nothing: it asks the kernel to shut down.
        yield vars(kernel().shell), {"ask_exit": _exit}


def _closed_stand_ins(run: Run) -> Iterator[tuple[Any, Namespace]]:
    # One line on stderr would make nbgrader give the cell no points.
    for stream in _streams():
        yield vars(stream), {"write": run.write, "flush": _nothing}
    yield vars(builtins), {"input": _input}
    yield vars(sys), {"stdin": io.StringIO(), "breakpointhook": _nothing}
    if kernel() is not None:
        yield vars(kernel().shell.display_pub), {"publish": _nothing, "clear_output": _nothing}


def _open_stand_ins(run: Run, watchdog: Callable[[], Watchdog]) -> Iterator[tuple[Any, Namespace]]:
    usual_input, allowed = builtins.input, SHOWN_CHARACTERS

    def write(usual: Callable[[str], int], text: str) -> int:
        room = allowed - run.characters
        if room >= 0:
            usual(text if len(text) <= room else f"{text[:room]}\n(The rest is not shown.)\n")
        return run.write(text)

    def ask(*prompt: str) -> str:
        nonlocal allowed
        if str(sys._getframe(1).f_globals.get("__name__")).partition(".")[0] not in _DEBUGGERS:
            raise AskedForInput
        allowed = run.characters + SHOWN_CHARACTERS
        watchdog().stop()
        try:
            return usual_input(*prompt)
        finally:
            watchdog().start()

    for stream in _streams():
        yield vars(stream), {"write": partial(write, stream.write)}
    yield vars(builtins), {"input": ask}
    # A kernel's own does nothing unless JupyterLab's debugger is switched on.
    yield vars(sys), {"breakpointhook": sys.__breakpointhook__}
