"""Merges a chapter's new text with a learner's notebook. Nothing that they wrote is dropped."""

import copy
import difflib
from collections import defaultdict

from autograder.catalogue import MEND_MARK
from autograder.notebooks.cells import CELL_IDS_SINCE, FORMAT_VERSION, KEY, Cell, digest
from autograder.notebooks.program import learners_code
from autograder.notebooks.reader import SavedNotebook, definitions, master
from course.support.json_data import Json, dig

_STUB_MARKS = ("YOUR CODE HERE", "YOUR ANSWER HERE", MEND_MARK)


def merged(notebook: SavedNotebook, originals: list[Cell] | None = None) -> Json:
    """The notebook's JSON with the master's cells, in the master's order, and all of the learner's.

    A cell of the learner's own stays behind the course cell that it followed. `originals` is a
    class's own master.
    """
    originals = originals or master(notebook.chapter)
    pairs = _pair(notebook, originals)
    places = {cell.number: original_id for original_id, cell in pairs.items()}
    own: dict[str | None, list[Cell]] = defaultdict(list)
    anchor = None
    for cell in notebook.cells:
        if cell.number in places:
            anchor = places[cell.number]
        elif cell.is_edited or not cell.built_as:
            own[anchor].append(cell)

    taken = {original.id for original in originals}
    cells = [_as_own(cell, taken) for cell in own[None]]
    for original in originals:
        theirs = pairs.get(original.id)
        if theirs is None:
            cells.append(original.raw)
        elif _keeps_place(theirs, original):
            cells.append(_refreshed(theirs, original))
        else:
            cells += [original.raw, *([_as_own(theirs, taken)] if theirs.is_edited else [])]
        cells += [_as_own(cell, taken) for cell in own[original.id]]

    metadata = notebook.raw.get("metadata")
    marks = {KEY: {"chapter": notebook.chapter.id, "format": FORMAT_VERSION}}
    minor = notebook.raw.get("nbformat_minor")
    return notebook.raw | {
        "cells": cells,
        "metadata": (metadata if isinstance(metadata, dict) else {}) | marks,
        "nbformat": 4,
        "nbformat_minor": max(minor if isinstance(minor, int) else 0, CELL_IDS_SINCE),
    }


def _pair(notebook: SavedNotebook, originals: list[Cell]) -> dict[str, Cell]:
    """The learner's cell for each of the master's ids, where they have one."""
    pairs: dict[str, Cell] = {}
    free = list(notebook.cells)

    def take(original: Cell, candidates: list[Cell]) -> None:
        if candidates:
            pairs[original.id] = candidates[0]
            free.remove(candidates[0])

    for key in ("id", "grade_id", "source"):
        for original in originals:
            if original.id not in pairs and (value := getattr(original, key)):
                alike = [cell for cell in free if getattr(cell, key) == value]
                take(original, [cell for cell in alike if cell.is_code == original.is_code])
    lost = [one for one in originals if one.role == "answer" and one.id not in pairs]
    # An answer in a cell that has lost its marks: a new stub beside it could overwrite it.
    defines = {piece.number: piece.answers for piece in learners_code(notebook)} if lost else {}
    for original in lost:
        name = original.grade_id or original.id.removeprefix("answer-")
        take(original, [cell for cell in free[::-1] if name in defines.get(cell.number, ())])
    for original in originals:
        if original.is_marked("solution") and not (original.role or original.id in pairs):
            names = definitions(original.source)
            take(original, [c for c in free[::-1] if c.is_code and definitions(c.source) & names])
    if not any(cell.built_as for cell in notebook.cells):
        # A tool such as nbstripout has numbered the cells anew. Their other marks still tell.
        for original in (one for one in originals if one.id not in pairs):
            take(original, [cell for cell in free if cell.built_digest == original.built_digest])
        for original in (one for one in originals if one.id not in pairs):
            outdated = {c.source: c for c in free if c.role == original.role and not c.is_edited}
            nearest = difflib.get_close_matches(original.source, outdated, n=1)
            take(original, [outdated[source] for source in nearest])
    return pairs


def _keeps_place(theirs: Cell, original: Cell) -> bool:
    """Whether the learner's text stays: it is an answer, or the course has nothing newer."""
    if theirs.source == original.source:
        return True
    current = theirs.built_digest == digest(original.source)
    is_answer = original.is_marked("solution") or original.role == "answer"
    # A worked notebook's answers are as the build made them, but they are no outdated stubs.
    if is_answer and not any(mark in theirs.source for mark in _STUB_MARKS):
        return True
    return theirs.is_edited and (is_answer or current)


def _refreshed(theirs: Cell, original: Cell) -> Json:
    """The learner's text and outputs, under the master's id and marks."""
    before = theirs.raw.get("metadata")
    metadata = (before if isinstance(before, dict) else {}) | original.raw["metadata"]
    # A notebook that nbgrader released carries checksums, which hold while the cell's marks do.
    marks = dig(before, "nbgrader")
    current = theirs.built_digest == digest(original.source)
    if (
        current
        and isinstance(marks, dict)
        and marks.items() >= metadata.get("nbgrader", {}).items()
    ):
        metadata["nbgrader"] = marks
    return original.raw | theirs.raw | {"id": original.id, "metadata": metadata}


def _as_own(cell: Cell, taken: set[str]) -> Json:
    """A cell without the marks that would pass it off as one of the course's."""
    raw = copy.deepcopy(cell.raw)
    marks = (KEY, "nbgrader", "editable", "deletable") if cell.role else ()
    metadata = raw.get("metadata") if isinstance(raw.get("metadata"), dict) else {}
    raw["metadata"] = {key: value for key, value in (metadata or {}).items() if key not in marks}
    name = "" if cell.built_as else cell.id
    while not name or name in taken:
        name = digest(f"{name}{cell.number}")
    taken.add(name)
    return raw | {"id": name}
