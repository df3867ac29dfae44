"""Sends what a notebook writes outside its scratch folder to private copies inside it.

It covers Python's own file functions, and not what another program does. It is no sandbox.
"""

import builtins
import io
import os
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from course.support.patches import Patch

# Gives the copy that stands for a path, if one does.
_Place: TypeAlias = Callable[[str], Path | None]

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_PATH_KEYWORDS = ("file", "path", "src", "dst", "database")
# Each function, and how many of its first arguments are paths.
_READERS = {(os, name): 1 for name in ("stat", "access", "listdir", "scandir")}
_WRITERS = {(os, name): 1 for name in ("chmod", "truncate", "utime")} | {(sqlite3, "connect"): 1}
# These act on a link itself, and not on what it leads to.
_MOVERS = {(os, name): 1 for name in ("mkdir", "rmdir", "remove", "unlink")}
_MOVERS |= {(os, "rename"): 2, (os, "replace"): 2, (shutil, "rmtree"): 1}


class Overlay:
    """`covers` says which places get a copy. A write to any other is left to succeed or fail."""

    def __init__(self, scratch: Path, covers: Callable[[Path], bool]) -> None:
        self._scratch, self._covers = scratch.resolve(), covers
        self._copies: dict[Path, Path] = {}

    def apply(self) -> None:
        """For the rest of this process."""
        places: list[_Place] = [
            self._to_read,
            self._to_write,
            partial(self._to_write, follows=False),
        ]
        for functions, place in zip((_READERS, _WRITERS, _MOVERS), places, strict=True):
            for (owner, name), paths in functions.items():
                Patch(owner, name, partial(_redirected, place, paths)).apply()
        for owner in (builtins, io, os):
            Patch(owner, "open", self._opening).apply()

    def _opening(self, usual: Callable[..., Any]) -> Callable[..., Any]:
        read, write = (_redirected(place, 1, usual) for place in (self._to_read, self._to_write))

        def opened(*arguments: Any, **named: Any) -> Any:
            how = arguments[1] if len(arguments) > 1 else named.get("mode", "r")
            how = named.get("flags", how)
            is_writing = how & _WRITING if isinstance(how, int) else set(str(how)) & set("wax+")
            return (write if is_writing else read)(*arguments, **named)

        return opened

    def _to_read(self, path: str) -> Path | None:
        return self._copies.get(Path(os.path.realpath(path))) if self._copies else None

    def _to_write(self, path: str, follows: bool = True) -> Path | None:
        folder, name = os.path.split(os.path.abspath(path))  # noqa: PTH100
        real = Path(os.path.realpath(path)) if follows else Path(os.path.realpath(folder), name)
        is_device = real.parts[1:2] in (("dev",), ("proc",)) or path == os.devnull
        if is_device or real.is_relative_to(self._scratch) or not self._covers(real):
            return None
        if real in self._copies:
            return self._copies[real]
        copy = self._scratch.joinpath(".elsewhere", real.drive.strip(":\\"), *real.parts[1:])
        copy.parent.mkdir(parents=True, exist_ok=True)
        if os.path.isdir(real):  # noqa: PTH112
            copy.mkdir(exist_ok=True)
            return copy
        with suppress(OSError):
            shutil.copyfile(real, copy)
        self._copies[real] = copy
        return copy


def _redirected(place: _Place, paths: int, usual: Callable[..., Any]) -> Callable[..., Any]:
    def moved(value: Any) -> Any:
        if not isinstance(value, str | bytes | os.PathLike) or "\0" in (path := os.fsdecode(value)):
            return value
        return os.fspath(copy) if (copy := place(path)) else value

    def call(*arguments: Any, **named: Any) -> Any:
        # A path from an open folder is that folder's, which was placed when it was asked for.
        if not any(value is not None for name, value in named.items() if name.endswith("dir_fd")):
            arguments = (*map(moved, arguments[:paths]), *arguments[paths:])
            named |= {name: moved(named[name]) for name in _PATH_KEYWORDS if name in named}
        return usual(*arguments, **named)

    return call
