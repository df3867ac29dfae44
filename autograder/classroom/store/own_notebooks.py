"""The notebooks that an instructor has added to `source/`, and which of them an upload is."""

import glob
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from nbformat import from_dict
from nbgrader import utils
from nbgrader.coursedir import CourseDirectory

from autograder.catalogue import Chapter, OwnNotebook, chapters
from autograder.notebooks.cells import Cell, digest
from autograder.notebooks.reader import SavedNotebook, Unreadable, parse_notebook, read_notebook

# A notebook under another name must have this share of the marks of the one that it passes for.
ALIKE = 0.5


class Misplaced(Unreadable):
    """A sound notebook of another chapter."""


def chapters_of(course: CourseDirectory) -> dict[str, Chapter]:
    """The course's chapters, and then each other assignment that has a notebook with points."""
    found = dict(chapters())
    for name in sorted(names_at(course.format_path(course.source_directory, ".", "\0"))):
        chapter = found.get(name, Chapter(name, "", ()))
        place = Path(course.format_path(course.source_directory, ".", name))
        files = [file for file in sorted(place.glob("[!.]*.ipynb")) if str(file).isprintable()]
        if own := tuple(filter(None, (_own(file, chapter) for file in files))):
            found[name] = replace(chapter, own=own)
    return found


def names_at(pattern: str) -> set[str]:
    """Each name that makes a path which exists, when it is put in place of the pattern's NUL."""
    before, _, after = str(Path(pattern)).partition("\0")
    found = glob.iglob(f"{glob.escape(before)}*{glob.escape(after)}")  # noqa: PTH207
    return {path[len(before) : len(path) - len(after)] for path in found}


def _own(file: Path, chapter: Chapter) -> OwnNotebook | None:
    """None for the course's notebook, a spare copy of it, and one that has nothing to grade."""
    if chapter.is_courses and file.stem == chapter.id:
        return None
    # One that cannot be read is kept, so that no grade is made without it.
    with suppress(Unreadable):
        notebook = read_notebook(file, chapter)
        has_points = any(cell.is_marked("grade", "task") for cell in notebook.cells)
        if not has_points or _is_the_courses(notebook):
            return None
        return OwnNotebook(file.stem, _marks(notebook.cells))
    return OwnNotebook(file.stem, frozenset())


def _is_the_courses(notebook: SavedNotebook) -> bool:
    names = {cell.grade_id for cell in notebook.cells}
    return any(f"check_{one.name}" in names for one in notebook.chapter.exercises)


def _marks(cells: list[Cell]) -> frozenset[str]:
    return frozenset(cell.grade_id or digest(cell.source) for cell in cells if cell.source.strip())


def read_upload(data: bytes, path: Path, chapter: Chapter) -> tuple[str, SavedNotebook]:
    """Which of a chapter's notebooks a file is, and its content. Or else raise `Unreadable`."""
    if chapter.own:
        notebook = parse_notebook(data, path, chapter)
        if name := _own_name(notebook):
            return name, notebook
    if not chapter.is_courses:
        names = " or ".join(f"{one}.ipynb" for one in chapter.notebooks)
        raise Unreadable(f"it has neither the cells nor the name of {names}")
    notebook = parse_notebook(data, path)
    if notebook.chapter != chapter:
        raise Misplaced(f"it is chapter {notebook.chapter.id}, not {chapter.id}")
    return chapter.id, replace(notebook, chapter=chapter)


def _own_name(notebook: SavedNotebook) -> str:
    """By its content if that is clear, and otherwise by its file's name."""
    if _is_the_courses(notebook):
        return ""
    marks, stem = _marks(notebook.cells), notebook.path.stem
    shares = {
        one.name: len(one.marks & marks) / max(1, len(one.marks)) for one in notebook.chapter.own
    }
    best = max(shares, key=lambda name: (shares[name], name == stem))
    return best if shares[best] > ALIKE else stem if stem in shares else ""


def written_in(notebook: SavedNotebook, own: OwnNotebook) -> list[str]:
    """The text of each cell that is not as the instructor gave it out."""
    return [
        cell.source.strip()
        for cell in notebook.cells
        if cell.source.strip() and not _has_its_checksum(cell)
        if digest(cell.source) not in own.marks
    ]


def _has_its_checksum(cell: Cell) -> bool:
    with suppress(LookupError, AttributeError, TypeError, ValueError):
        node = from_dict(cell.raw | {"source": cell.source})
        return bool(node.metadata.nbgrader.checksum == utils.compute_checksum(node))
    return False
