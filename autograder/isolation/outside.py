"""Notices the files outside a notebook's folder that its code uses. A class will not have them."""

import builtins
import io
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from autograder.catalogue import CHECKOUT, PACKAGES
from course.support.patches import Patch


class OutsideFiles:
    """Sees each import, and each file that Python's `open` reads and the notebook's `code` names.

    A library's own settings are not named there, and so are left out.
    """

    def __init__(self, folder: Path, scratch: Path, code: str) -> None:
        self._folder, self._code = folder, code
        ours = [CHECKOUT / name for name in PACKAGES]
        given = [scratch, *ours, Path(sys.prefix), Path(sys.base_prefix)]
        self._given = [one.resolve() for one in given]
        self._loaded = set(sys.modules)
        # Each file's real path, and the path by which it was read, or "" if it was written first.
        self._opened: dict[str, str] = {}
        for owner in (builtins, io):
            Patch(owner, "open", self._noting).apply()

    def found(self) -> list[str]:
        """Those used so far, by their real paths."""
        imported = [name for name in sys.modules.keys() - self._loaded if "." not in name]
        files = [
            getattr(sys.modules.get(name), "__dict__", {}).get("__file__") for name in imported
        ]
        files += [file for file in list(self._opened.values()) if Path(file).name in self._code]
        return sorted({real for file in files if (real := self._if_outside(file))})

    def _noting(self, usual: Callable[..., Any]) -> Callable[..., Any]:
        def opened(file: Any, mode: str = "r", *arguments: Any, **named: Any) -> Any:
            # Before the call: the overlay reads a file in order to copy it for writing.
            if isinstance(file, str | bytes | os.PathLike):
                path = os.path.abspath(os.fsdecode(file))  # noqa: PTH100
                self._opened.setdefault(os.path.realpath(path), path if "r" in mode else "")
            return usual(file, mode, *arguments, **named)

        return opened

    def _if_outside(self, file: object) -> str:
        if not file or not isinstance(file, str):
            return ""
        # A link in the folder is part of it, wherever it leads.
        path = Path(os.path.abspath(file))  # noqa: PTH100
        real = path.resolve()
        is_given = "-packages" in file or any(map(real.is_relative_to, self._given))
        is_outside = real.is_file() and not path.is_relative_to(self._folder)
        return str(real) if is_outside and not is_given else ""
