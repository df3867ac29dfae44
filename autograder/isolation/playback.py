"""Runs every cell of a notebook as a kernel would, and notes what nbgrader looks for in a test."""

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
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from autograder.checking.watchdog import Stopped
from autograder.isolation.interpreter import import_as_a_kernel_does
from autograder.notebooks.cells import Cell
from course.support.json_data import Json

MAX_TEXT = 4000
MAX_OUTPUTS = 50


class _Stderr(io.TextIOBase):
    """One object for the whole run, because a logging handler holds on to it."""

    encoding = "utf-8"

    def __init__(self, note: Callable[[Json], None]) -> None:
        self._note = note

    def write(self, text: str) -> int:
        if text:
            self._note({"output_type": "stream", "name": "stderr", "text": text[:MAX_TEXT]})
        return len(text)

    def fileno(self) -> int:
        return 2


class _ResultHook(DisplayHook):
    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        text = str(format_dict.get("text/plain", ""))[:MAX_TEXT] or "None"
        shell: Any = self.shell
        shell.note({"output_type": "execute_result", "data": {"text/plain": text}})


class Playback(InteractiveShell):
    """It takes over `__main__` and the streams, so make it in a process of its own."""

    displayhook_class = _ResultHook
    # The usual one needs a terminal.
    system = InteractiveShell.system_raw

    def __init__(self) -> None:
        config = Config({"HistoryManager": {"enabled": False}})
        super().__init__(ipython_dir=tempfile.mkdtemp(), config=config, colors="nocolor")
        self._outputs: list[Json] = []
        self._traceback = ""
        sys.stderr = _Stderr(self.note)
        os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")
        signal.signal(signal.SIGINT, signal.default_int_handler)
        import_as_a_kernel_does()

    def note(self, output: Json) -> None:
        """Add to what the running cell has shown."""
        self._outputs += [output] * (len(self._outputs) < MAX_OUTPUTS)

    def play(self, cell: Cell, seconds: float, announce: Callable[[str], None]) -> list[Json]:
        """Its errors, its value and what it wrote to stderr, as a notebook stores them."""
        self._outputs, self._traceback = [], ""
        try:
            announce(f"cell {cell.number}")
            with _interrupt_after(seconds):
                result = self.run_cell(cell.source, store_history=True)
            error = result.error_before_exec or result.error_in_exec
        except (Stopped, KeyboardInterrupt) as stopped:
            error = stopped
        if error is None:
            return self._outputs
        said = self._traceback.strip() or f"{type(error).__name__}: {error}"
        if isinstance(error, KeyboardInterrupt):
            said += f"\nThe cell was stopped after {seconds:g} seconds."
        return [*self._outputs, {"output_type": "error", "text": said[-MAX_TEXT:]}]

    def enable_gui(self, gui: object = None) -> None:
        """`%matplotlib` asks for this."""

    def ask_exit(self) -> None:
        """`exit()` ends only its cell."""
        raise SystemExit

    def _showtraceback(self, etype: object, evalue: object, stb: list[str]) -> None:
        self._traceback = "\n".join(stb)


@contextmanager
def _interrupt_after(seconds: float) -> Iterator[None]:
    timer = threading.Timer(seconds, os.kill, [os.getpid(), signal.SIGINT])
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
