"""The notebooks that an instructor has added to `source/`, and which of them an upload is."""

import glob
import re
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
# As Jupyter and file managers name a duplicate.
_COPY = re.compile(r"(?i)[- ]copy ?\d*$")


class Misplaced(Unreadable):
    """A sound notebook of another chapter."""


def chapters_of(course: CourseDirectory) -> dict[str, Chapter]:
    """The course's chapters, and then each other assignment that has a notebook with points."""
    found = dict(chapters())
    for name in sorted(names_at(course.format_path(course.source_directory, ".", "\0"))):
        chapter = found.get(name, Chapter(name, "", ()))
        place = Path(course.format_path(course.source_directory, ".", name))
        files = [file for file in sorted(place.glob("[!.]*.ipynb")) if str(file).isprintable()]
        others = [file for file in files if not (chapter.is_courses and file.stem == name)]
        chapter = _with_own(chapter, [file for file in others if not _COPY.search(file.stem)])
        if chapter.own or chapter.is_courses:
            found[name] = chapter
    return found


def names_at(pattern: str) -> set[str]:
    """Each name that makes a path which exists, when it is put in place of the pattern's NUL."""
    before, _, after = str(Path(pattern)).partition("\0")
    found = glob.iglob(f"{glob.escape(before)}*{glob.escape(after)}")  # noqa: PTH207
    return {path[len(before) : len(path) - len(after)] for path in found}


def _with_own(chapter: Chapter, files: list[Path]) -> Chapter:
    own, helpers = [], []
    for file in files:
        try:
            notebook = read_notebook(file, chapter)
        except Unreadable:
            # It is kept, so that no grade is made without it.
            own.append(OwnNotebook(file.stem, frozenset()))
            continue
        if not any(cell.is_marked("grade", "task") for cell in notebook.cells):
            helpers.append(file.name)
        elif not _is_the_courses(notebook):
            own.append(OwnNotebook(file.stem, _marks(notebook.cells)))
    return replace(chapter, own=tuple(own), helpers=tuple(helpers))


def _is_the_courses(notebook: SavedNotebook) -> bool:
    names = {cell.grade_id for cell in notebook.cells}
    return any(f"check_{one.name}" in names for one in notebook.chapter.exercises)


def _marks(cells: list[Cell]) -> frozenset[str]:
    """Two notebooks may name their cells alike, so a test's first line counts too."""
    written = [cell for cell in cells if cell.source.strip()]
    tests = [cell for cell in written if cell.is_marked("grade") and not cell.is_marked("solution")]
    lines = [cell.source.strip().splitlines()[0] for cell in tests]
    return frozenset([*(cell.grade_id or digest(cell.source) for cell in written), *lines])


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
    sizes = {one.name: len(one.marks) for one in notebook.chapter.own}
    best = max(shares, key=lambda name: (shares[name], sizes[name], name == stem))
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
