"""The grader's side of the sandbox: scratch folders, a clean environment, and what to hide."""

import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self

from autograder.catalogue import CHECKOUT
from course.support.environment import STARTUP_VARIABLES

_NO_SANDBOX = (
    "read and write your files, use the network and fill the memory, since the sandbox needs Linux"
)


class Sandbox(AbstractContextManager["Sandbox"]):
    """Give it to a `Launcher`. `warn` is told once of what this machine cannot confine."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="loopbook-"))
        self.environment = _clean_environment(self.root)
        self.private = [self.root]
        self._warn = warn
        self._gaps: list[str] = []
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.root, ignore_errors=True)

    def hide(self, places: Iterable[Path]) -> None:
        """Keep children out of these, even within Python's folders. Call it before the first."""
        self.private += [path.resolve() for path in places]

    @property
    def lets_read(self) -> bool:
        """Whether the last child could read files that are none of its business."""
        return any(gap.startswith("read") for gap in self._gaps)

    def admit(self, gaps: list[str] | None) -> None:
        """Take note of what a child can do that it should not. None: it is not confined at all."""
        gaps = [_NO_SANDBOX] if gaps is None else gaps
        with self._lock:
            if gaps != self._gaps:
                self._gaps = gaps
                self._warn(f"On this machine, a student's code can {'; and '.join(gaps)}.")


def _clean_environment(scratch: Path) -> dict[str, str]:
    places = [Path(entry).resolve() for entry in sys.path if entry]
    installed = [one for one in places if one.name.endswith("-packages")]
    return {
        **{name: os.environ[name] for name in STARTUP_VARIABLES if name in os.environ},
        **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), str(scratch)),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
        "PYTHONPATH": os.pathsep.join(map(str, [CHECKOUT, *installed])),
        "PYTHONUTF8": "1",
        # The order of a set, and so an answer's result, is then the same on every run.
        "PYTHONHASHSEED": "0",
        "NBGRADER_EXECUTION": "autograde",
        # Each thread would otherwise reserve address space that counts against the memory limit.
        "MALLOC_ARENA_MAX": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
