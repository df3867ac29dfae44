"""`loopbook update`: brings the course's current text into a learner's folder."""

import json
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from autograder.catalogue import chapters
from autograder.errors import UserError
from autograder.learner.folders import notebooks_in
from autograder.learner.start import place_starters
from autograder.notebooks.cells import KEY
from autograder.notebooks.merge import merged
from autograder.notebooks.reader import NoChapter, SavedNotebook, Unreadable, master, read_notebook
from course.support.atomic import write_atomically
from course.support.json_data import dig
from course.support.text import encodable

BACKUPS = "backups"


@dataclass(frozen=True)
class Change:
    """What became of one file."""

    path: Path
    message: str
    failed: bool = False


def update(folder: Path) -> Iterator[Change]:
    """Update each of the course's notebooks in a folder, and add the chapters that it lacks."""
    if not folder.is_dir():
        raise UserError(f"There is no folder {folder}. `loopbook start` makes one.")
    backups = folder / BACKUPS / time.strftime("%Y-%m-%d_%H%M%S")
    while backups.exists():
        backups = backups.with_name(backups.name + "+")
    present = set()
    for path in notebooks_in(folder):
        try:
            notebook = read_notebook(path)
            if _is_a_chapter(notebook):
                present.add(notebook.chapter)
                yield _update(notebook, backups)
        except NoChapter:
            continue
        except Unreadable as error:
            yield Change(path, f"left untouched, because {error}", failed=True)
        except OSError as error:
            yield Change(
                path, f"left untouched, because writing failed: {error.strerror}", failed=True
            )
    for path in place_starters(folder, [c for c in chapters().values() if c not in present]):
        yield Change(path, "added")


def _is_a_chapter(notebook: SavedNotebook) -> bool:
    """A scratch notebook that happens to define an exercise is not to be filled with a chapter."""
    originals = master(notebook.chapter)
    known = {cell.source for cell in originals if cell.role == "text"} | {c.id for c in originals}
    shared = any(cell.id in known or cell.source in known for cell in notebook.cells)
    return shared or bool(dig(notebook.raw, "metadata", KEY))


def _update(notebook: SavedNotebook, backups: Path) -> Change:
    new = merged(notebook)
    if new == notebook.raw:
        return Change(notebook.path, "up to date")
    backups.mkdir(parents=True, exist_ok=True)
    shutil.copy2(notebook.path, backups / notebook.path.name)
    text = json.dumps(new, indent=1, ensure_ascii=False, sort_keys=True)
    write_atomically(notebook.path, encodable(text) + "\n")
    return Change(notebook.path, f"updated; the old file is in {backups}")
