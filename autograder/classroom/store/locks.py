"""One command at a time in a class, which first clears away what a killed one left."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from autograder.errors import UserError
from course.support.atomic import DRAFT

_BUSY = "Another `loopbook class` command is at work here."
_UNFINISHED_FOLDER = re.compile(r"\.\d\d_\w+\.new")


@contextmanager
def sole_writer(root: Path, waits: bool, say: Callable[[str], None]) -> Iterator[None]:
    """A killed process leaves no lock behind."""
    (root / "private").mkdir(mode=0o700, exist_ok=True)
    lock = FileLock(root / "private" / "lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        if not waits:
            raise UserError(_BUSY) from None
        say(f"{_BUSY} Waiting for it to end.")
        held = lock.acquire()
    with held:
        yield


def unfinished_folder(place: Path) -> Path:
    """Where a submission is put together before it takes its place."""
    return place.with_name(f".{place.name}.new")


def sweep(root: Path, places: Iterable[Path]) -> None:
    """Remove half-written files from the class's folder itself, and from all below these."""
    walks = [next(os.walk(root)), *(step for place in places for step in os.walk(place))]
    for parent, folders, files in walks:
        for name in filter(DRAFT.fullmatch, files):
            Path(parent, name).unlink(missing_ok=True)
        for name in filter(_UNFINISHED_FOLDER.fullmatch, folders):
            shutil.rmtree(Path(parent, name), ignore_errors=True)
