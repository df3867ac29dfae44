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
from types import FunctionType
from typing import Any, NoReturn, TypeAlias
from unittest import mock

import httpx2

from autograder.checking.watchdog import Stopped, Watchdog, time_limit
from autograder.process import heap_aside, swapped
from course.support.environment import SWITCH
from course.support.front_end import kernel

Namespace: TypeAlias = dict[str, Any]
KEPT_CHARACTERS = 2000
LONGEST_SLEEP = 0.005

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


def run_guarded(action: Callable[[], object], namespace: Namespace, patience: float = 1) -> Run:
    """Call `action`, in which the learner's globals are `namespace`. Only Interrupt escapes.

    It gets `patience` times the time limit of a check.
    """
    global _depth
    run, thread = Run(), threading.get_ident()
    with ExitStack() as stack:
        for target, values in _stand_ins(run):
            stack.enter_context(swapped(target, values))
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


def _stand_ins(run: Run) -> Iterator[tuple[Any, Namespace]]:
    # The streams stay and only `write` changes, because logging handlers hold on to the objects.
    # One line on stderr would make nbgrader give the cell no points.
    for stream in {sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__}:
        if hasattr(stream, "__dict__"):
            yield vars(stream), {"write": run.write, "flush": _nothing}
    yield vars(builtins), {"input": _input, "exit": _exit, "quit": _exit}
    yield vars(sys), {"stdin": io.StringIO(), "breakpointhook": _nothing}
    # The watchdog's exception may land in a `__del__`, which Python would report.
    yield vars(sys), {"unraisablehook": _nothing}
    yield vars(getpass), {"getpass": _input}
    yield vars(os), {"_exit": _exit}
    yield os.environ, {SWITCH: "0"}
    if kernel() is not None:
        shell = kernel().shell
        # IPython's own `exit` raises nothing: it asks the kernel to shut down.
        yield vars(shell), {"ask_exit": _exit}
        yield vars(shell.display_pub), {"publish": _nothing, "clear_output": _nothing}
