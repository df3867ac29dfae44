"""Runs a notebook's cells as a kernel would, and notes what each one shows."""

import base64
import io
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from autograder.checking.watchdog import Stopped
from autograder.isolation.interpreter import import_as_a_kernel_does
from autograder.isolation.order import Output
from autograder.notebooks.cells import Cell

# For each output, and each cell.
MAX_TEXT, MAX_OUTPUTS = 4000, 20
# The characters of a whole notebook's printing and pictures, on which no points hang.
MAX_SHOWN = 4_000_000


class _Screen:
    """The outputs of the running cell."""

    def __init__(self) -> None:
        self.outputs: list[Output] = []
        self._room = MAX_SHOWN

    def show(self, kind: Any, text: str) -> None:
        last = self.outputs[-1] if self.outputs else ("", "")
        goes_on = kind == last[0] and kind in ("stdout", "stderr")
        if kind != "picture":
            text = (
                text[-MAX_TEXT:] if kind == "error" else text[: MAX_TEXT - len(last[1]) * goes_on]
            )
        is_decisive = kind not in ("stdout", "picture")
        if not is_decisive and len(text) > self._room:
            return
        if goes_on:
            self.outputs[-1] = kind, last[1] + text
        elif text and len(self.outputs) < MAX_OUTPUTS * (1 + is_decisive):
            self.outputs.append((kind, text))
        self._room -= len(text)


_SCREEN = _Screen()


class _Stream(io.TextIOBase):
    """One object for the whole run, because a logging handler holds on to it."""

    encoding = "utf-8"

    def __init__(self, name: str, number: int) -> None:
        self._name, self._number = name, number

    def write(self, text: str) -> int:
        _SCREEN.show(self._name, text)
        return len(text)

    def fileno(self) -> int:
        return self._number


class _ResultHook(DisplayHook):
    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        _SCREEN.show("result", str(format_dict.get("text/plain", "")))


class _Publisher(DisplayPublisher):
    def publish(self, data: Any, *_: Any, **__: Any) -> None:
        if picture := data.get("image/png"):
            is_raw = isinstance(picture, bytes)
            _SCREEN.show("picture", base64.b64encode(picture).decode() if is_raw else str(picture))
        else:
            _SCREEN.show("stdout", f"{data.get('text/plain', '')}\n")

    def clear_output(self, wait: bool = False) -> None:
        _SCREEN.outputs = []


class Playback(InteractiveShell):
    """It takes over `__main__` and the streams, so make it in a process of its own."""

    displayhook_class, display_pub_class = _ResultHook, _Publisher
    # The usual one needs a terminal.
    system = InteractiveShell.system_raw

    def __init__(self) -> None:
        config = Config({"HistoryManager": {"enabled": False}})
        super().__init__(ipython_dir=tempfile.mkdtemp(), config=config, colors="nocolor")
        sys.stdout, sys.stderr = _Stream("stdout", 1), _Stream("stderr", 2)
        os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")
        os.environ.setdefault("LOGNAME", "student")
        signal.signal(signal.SIGINT, signal.default_int_handler)
        import_as_a_kernel_does()

    def play(self, cell: Cell, seconds: float, announce: Callable[[str], None]) -> list[Output]:
        """Run one cell, for at most so long."""
        _SCREEN.outputs = []
        try:
            announce(f"cell {cell.number}")
            with _interrupt_after(seconds):
                result = self.run_cell(cell.source, store_history=True)
            error = result.error_before_exec or result.error_in_exec
        except (Stopped, KeyboardInterrupt) as stopped:
            error = stopped
        if isinstance(error, KeyboardInterrupt):
            _SCREEN.show("error", f"The cell was stopped after {seconds:g} seconds.")
        elif error is not None and "error" not in dict(_SCREEN.outputs):
            _SCREEN.show("error", f"{type(error).__name__}: {error}")
        return _SCREEN.outputs

    def enable_gui(self, gui: object = None) -> None:
        """`%matplotlib` asks for this."""

    def ask_exit(self) -> None:
        """`exit()` ends only its cell."""
        raise SystemExit

    def _showtraceback(self, etype: object, evalue: object, stb: list[str]) -> None:
        """`%run` and `%%capture` show an error this way, and raise none."""
        _SCREEN.show("error", "\n".join(stb).strip() or "An error.")


@contextmanager
def _interrupt_after(seconds: float) -> Iterator[None]:
    timer = threading.Timer(seconds, os.kill, [os.getpid(), signal.SIGINT])
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
