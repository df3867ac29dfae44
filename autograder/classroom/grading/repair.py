"""A student's notebook, put back into the shape that nbgrader expects."""

from dataclasses import replace
from typing import Any

import nbformat
from nbformat import NotebookNode

from autograder.classroom.grading.written import OWN, find_written, with_pictures
from autograder.classroom.store.assignment import Assignment
from autograder.classroom.store.submission import Files
from autograder.notebooks.cells import KEY, Cell
from autograder.notebooks.merge import merged
from autograder.notebooks.reader import SavedNotebook
from course.support.json_data import dig
from course.support.text import encodable


def repaired(notebook: SavedNotebook, assignment: Assignment, others: Files) -> NotebookNode:
    """Each of the assignment's cells once and in order, with all that the student wrote.

    There are no outputs, and no metadata but the assignment's. If the student edited a locked cell,
    their version stands above it. `others` are the files that were handed in with it.
    """
    originals = {original.id: original for original in assignment.cells}
    bare = replace(notebook, cells=[_bare(cell, originals) for cell in notebook.cells], raw={})
    cells = []
    for number, raw in enumerate(merged(bare, assignment.cells)["cells"]):
        theirs = Cell(number, raw)
        original = originals.get(theirs.id)
        if original and original.source == theirs.source:
            cells.append(_cell(original.raw))
        elif original and not dig(original.raw, "metadata", "nbgrader", "locked"):
            cells.append(_cell(original.raw, theirs))
        else:
            kind = "code" if theirs.is_code else "markdown"
            cells.append(_cell({"cell_type": kind, "id": f"{OWN}{number}", "metadata": {}}, theirs))
            cells += [_cell(original.raw)] if original else []
    whole: NotebookNode = nbformat.from_dict({**assignment.notebook, "cells": cells})
    whole.metadata.setdefault(KEY, {"chapter": assignment.chapter.id})
    find_written(whole, assignment, others)
    return whole


def _bare(cell: Cell, originals: dict[str, Cell]) -> Cell:
    """A written answer is still that after a slip of the keyboard has made it a code cell."""
    original = originals.get(cell.id)
    is_written = original and not original.is_code and original.grade_id
    bare = cell.bare | {"attachments": cell.raw.get("attachments")}
    return Cell(cell.number, bare | ({"cell_type": "markdown"} if is_written else {}))


def _cell(model: dict[str, Any], theirs: Cell | None = None) -> dict[str, Any]:
    cell = dict(model)
    if theirs:
        text = encodable(theirs.source)
        pictures = theirs.raw.get("attachments") if cell["cell_type"] == "markdown" else None
        cell |= {"source": text} if theirs.is_code else with_pictures(text, pictures)
    return cell | ({"outputs": [], "execution_count": None} if cell["cell_type"] == "code" else {})
