"""Finds a learner's saved notebooks, and grades each in a copy of its folder."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from autograder.catalogue import chapters
from autograder.checking.watchdog import time_limit
from autograder.diagnosis.report import Report, unwritten
from autograder.isolation.launcher import Launcher
from autograder.isolation.supervisor import Marked, supervise
from autograder.learner.copies import copy_folder
from autograder.notebooks.cells import KEY
from autograder.notebooks.outputs import shown_above
from autograder.notebooks.program import learners_code
from autograder.notebooks.reader import NoChapter, SavedNotebook, Unreadable, master, read_notebook
from autograder.process import cores
from course.support.json_data import dig

# In the start of a file that cannot be read, what shows that it was a chapter.
_BUILT = re.compile(rb'"id": *"(text|setup)-|"chapter": *"\d\d_')
LOOKED_AT = 1024 * 1024
_RESTART = (
    "Grading runs the saved cells from the top. If an old definition in your kernel makes the "
    "difference, Kernel > Restart Kernel and Run All Cells will show that."
)


def mark_paths(paths: Iterable[Path], launcher: Launcher) -> list[Marked]:
    """Grade notebooks, and those in folders. A folder's other notebooks are passed over."""
    time_limit()
    found = list(_read_all(paths))
    with launcher.threads(cores()) as pool:
        return list(pool.map(partial(_mark, launcher), found))


def read_folder(folder: Path) -> dict[Path, SavedNotebook | Unreadable]:
    """The notebooks directly in a folder that are not hidden, each read or with its fault."""
    files = [file for file in folder.iterdir() if file.suffix.lower() == ".ipynb"]
    return {file: _read(file) for file in sorted(files) if not file.name.startswith(".")}


def is_a_chapter(file: Path, notebook: SavedNotebook | Unreadable) -> bool:
    """Whether it began as a starter. A scratch notebook may define an exercise too."""
    if isinstance(notebook, SavedNotebook):
        originals = master(notebook.chapter)
        known = {c.source for c in originals if c.role == "text"} | {c.id for c in originals}
        shared = sum(cell.id in known or cell.source in known for cell in notebook.cells)
        # A few cells may have been pasted in.
        enough = 1 if _is_named_as_one(file) else len(originals) // 4
        return shared >= enough or bool(dig(notebook.raw, "metadata", KEY))
    if isinstance(notebook, NoChapter):
        return False
    with suppress(OSError), file.open("rb") as stream:
        if _BUILT.search(stream.read(LOOKED_AT).replace(b"\0", b"")):
            return True
    return _is_named_as_one(file)


def _is_named_as_one(file: Path) -> bool:
    return any(chapter in file.name.lower() for chapter in chapters())


def _read(file: Path) -> SavedNotebook | Unreadable:
    try:
        return read_notebook(file)
    except Unreadable as error:
        return error


def _read_all(paths: Iterable[Path]) -> Iterator[SavedNotebook | Marked]:
    for path in paths:
        found = _chapters_in(path) if path.is_dir() else {path: _read(path)}
        for file, one in found.items():
            yield one if isinstance(one, SavedNotebook) else Marked(file, error=str(one))
        if not found:
            yield Marked(path, error="the folder holds none of the course's notebooks")


def _chapters_in(folder: Path) -> dict[Path, SavedNotebook | Unreadable]:
    """Where there is none, the answers are in notebooks that the learner began from nothing."""
    every = {f: one for f, one in read_folder(folder).items() if not isinstance(one, NoChapter)}
    found = {f: one for f, one in every.items() if is_a_chapter(f, one) or _is_named_as_one(f)}
    return found or {f: one for f, one in every.items() if isinstance(one, SavedNotebook)} or every


def _mark(launcher: Launcher, notebook: SavedNotebook | Marked) -> Marked:
    if isinstance(notebook, Marked):
        return notebook
    marked = _all_reports(launcher, notebook)
    graded = [report for report in marked.reports if not report.is_practice]
    return replace(marked, reports=graded, practice=marked.reports[len(graded) :])


def _all_reports(launcher: Launcher, notebook: SavedNotebook) -> Marked:
    listed = notebook.chapter.checked
    if not (listed and any(piece.statements or piece.error for piece in learners_code(notebook))):
        reports = [Report(one.name, one.points, problem=unwritten(one.name)) for one in listed]
        return Marked(notebook.path, notebook.chapter.id, reports)
    with launcher.scratch() as scratch:
        copy = copy_folder(notebook.path.resolve().parent, scratch.resolve())
        checks = dict.fromkeys(one.name for one in listed)
        marked = supervise(notebook, launcher, copy, checks=checks, scratch=scratch)
    more = {
        name: [f"The output that was saved with this notebook {said} here. {_RESTART}"]
        for name, said in shown_above(notebook, marked.reports).items()
    }
    reports = [
        replace(one, remarks=one.remarks or more.get(one.name, [])) for one in marked.reports
    ]
    return replace(marked, reports=reports)
