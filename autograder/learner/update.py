"""`loopbook update`: brings the course's current text into a learner's folder."""

import json
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from autograder.catalogue import all_chapters
from autograder.errors import UserError
from autograder.learner.folders import is_a_chapter, read_folder
from autograder.learner.open_notebooks import OpenNotebooks
from autograder.learner.start import place_starters
from autograder.notebooks.merge import merged
from autograder.notebooks.reader import SavedNotebook, Unreadable
from course.support.atomic import write_atomically
from course.support.text import encodable

BACKUPS = "backups"
SKIPPED, FAILED = 1, 2


@dataclass(frozen=True)
class Change:
    """What became of one file."""

    path: Path
    message: str
    exit_code: int = 0


def update(folder: Path) -> Iterator[Change]:
    """Update each of the course's notebooks in a folder, and add the chapters that it lacks."""
    if not folder.is_dir():
        raise UserError(f"There is no folder {folder}. `loopbook start` makes one.")
    backups = folder / BACKUPS / time.strftime("%Y-%m-%d_%H%M%S")
    while backups.exists():
        backups = backups.with_name(backups.name + "+")
    present, opened = set(), OpenNotebooks(folder)
    for path, notebook in read_folder(folder).items():
        if not is_a_chapter(path, notebook):
            continue
        if isinstance(notebook, Unreadable):
            yield Change(path, f"left untouched, because {notebook}", FAILED)
            continue
        present.add(notebook.chapter)
        try:
            yield _update(notebook, backups, opened)
        except OSError as error:
            yield Change(path, f"left untouched, because writing failed: {error.strerror}", FAILED)
    for path in place_starters(folder, [c for c in all_chapters().values() if c not in present]):
        yield Change(path, "added")


def _update(notebook: SavedNotebook, backups: Path, opened: OpenNotebooks) -> Change:
    new = merged(notebook)
    if new == notebook.raw:
        return Change(notebook.path, "up to date")
    if doubt := opened.doubt(notebook.path):
        return Change(notebook.path, f"skipped, because {doubt}", SKIPPED)
    backups.mkdir(parents=True, exist_ok=True)
    shutil.copy2(notebook.path, backups / notebook.path.name)
    text = json.dumps(new, indent=1, ensure_ascii=False, sort_keys=True)
    write_atomically(notebook.path, encodable(text) + "\n")
    return Change(notebook.path, f"updated; the old file is in {backups}")
