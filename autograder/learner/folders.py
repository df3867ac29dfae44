"""Finds a learner's saved notebooks, and grades each in its own folder."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from autograder.checking.watchdog import time_limit
from autograder.diagnosis.report import Report, unwritten
from autograder.isolation.launcher import Launcher
from autograder.isolation.supervisor import Marked, supervise
from autograder.notebooks.program import learners_code
from autograder.notebooks.reader import NoChapter, SavedNotebook, Unreadable, read_notebook
from autograder.process import cores


def mark_paths(paths: Iterable[Path], launcher: Launcher) -> list[Marked]:
    """Grade notebooks, and those in folders. A folder's other notebooks are passed over."""
    time_limit()
    found = list(_read_all(paths))
    with launcher.threads(cores()) as pool:
        return list(pool.map(partial(_mark, launcher), found))


def _read_all(paths: Iterable[Path]) -> Iterator[SavedNotebook | Marked]:
    for path in paths:
        count = 0
        for file in notebooks_in(path) if path.is_dir() else [path]:
            try:
                yield read_notebook(file)
            except Unreadable as error:
                if isinstance(error, NoChapter) and file != path:
                    continue
                yield Marked(file, error=str(error))
            count += 1
        if not count:
            yield Marked(path, error="the folder holds none of the course's notebooks")


def notebooks_in(folder: Path) -> list[Path]:
    """The notebooks directly in a folder, without hidden files."""
    files = [file for file in folder.iterdir() if file.suffix.lower() == ".ipynb"]
    return sorted(file for file in files if not file.name.startswith("."))


def _mark(launcher: Launcher, notebook: SavedNotebook | Marked) -> Marked:
    if isinstance(notebook, Marked):
        return notebook
    listed = notebook.chapter.exercises
    if not any(piece.statements or piece.error for piece in learners_code(notebook)):
        reports = [Report(one.name, one.points, problem=unwritten(one.name)) for one in listed]
        return Marked(notebook.path, notebook.chapter.id, reports)
    return supervise(notebook, launcher, notebook.path.resolve().parent)
