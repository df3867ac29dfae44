"""The files in a folder, within limits, and never from outside it."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from autograder.errors import UserError
from autograder.notebooks.reader import MAX_BYTES as MAX_FILE_BYTES
from course.support.atomic import DRAFT

MAX_FOLDER_DEPTH = 20
# For one student's submission:
MAX_OWN_FILES, MAX_OWN_BYTES = 1000, 250 * 1024 * 1024
TOO_MUCH = f"it has more than {MAX_OWN_FILES:,} files or {MAX_OWN_BYTES >> 20} MB"
_CLUTTER = re.compile(
    r"__MACOSX|\._.*|\.DS_Store|Thumbs\.db|desktop\.ini|__pycache__|\.ipynb_checkpoints"
    rf"|\.git|\.venv|\.virtual_documents|{DRAFT.pattern}"
)


@dataclass(frozen=True)
class Entry:
    """One file. `refusal` says why it cannot be read, if it cannot."""

    parts: tuple[str, ...]
    size: int
    modified: float
    read: Callable[[], bytes]
    refusal: str = ""

    @property
    def name(self) -> str:
        """Its path inside the zip or the folder."""
        return "/".join(self.parts)

    @property
    def is_clutter(self) -> bool:
        """Whether a system or an editor made it."""
        return any(_CLUTTER.fullmatch(part) for part in self.parts)


def in_folder(folder: Path, most: int) -> list[Entry]:
    """The files below a folder. No link is followed."""
    found = list(islice(_walk(folder, ()), most + 1))
    if len(found) > most:
        raise UserError(f"{folder} holds more than {most:,} files")
    return sorted(found, key=lambda entry: entry.parts)


def _walk(folder: Path, parts: tuple[str, ...]) -> Iterator[Entry]:
    if len(parts) > MAX_FOLDER_DEPTH:
        raise UserError(f"{folder} lies more than {MAX_FOLDER_DEPTH} folders deep")
    with os.scandir(folder) as children:
        for child in children:
            path, inner = Path(child.path), (*parts, printable(child.name))
            if child.is_dir(follow_symlinks=False) and not _CLUTTER.fullmatch(child.name):
                yield from _walk(path, inner)
            else:
                yield on_disk(path, inner)


def on_disk(path: Path, parts: tuple[str, ...]) -> Entry:
    facts = path.lstat()
    refusal = reason_to_refuse(facts.st_mode, facts.st_size)
    return Entry(parts, facts.st_size, facts.st_mtime, path.read_bytes, refusal)


def reason_to_refuse(mode: int, size: int) -> str:
    if stat.S_IFMT(mode) not in (0, stat.S_IFREG):
        return "it is a link, which could lead out of its folder, or is no ordinary file"
    return f"it is larger than {MAX_FILE_BYTES >> 20} MB" * (size > MAX_FILE_BYTES)


def printable(name: str) -> str:
    """A name without what a terminal would obey, or Windows would take for a drive.

    Bytes that are not UTF-8 become Latin-1's letters, so that two names stay two.
    """
    name = re.sub("[\udca0-\udcff]", lambda byte: chr(ord(byte[0]) - 0xDC00), name)
    return re.sub(r"[\0-\x1f\x7f-\x9f\ud800-\udfff]|(?<=^[A-Za-z]):(?!/)", "_", name)
