"""A student's notebook, put back into the shape that nbgrader expects."""

import re
from dataclasses import replace
from typing import Any

import nbformat
from nbformat import NotebookNode

from autograder.classroom.store.assignment import Assignment
from autograder.notebooks.cells import KEY, Cell
from autograder.notebooks.merge import merged
from autograder.notebooks.reader import SavedNotebook
from course.support.json_data import dig
from course.support.text import encodable

# Formgrader and nbgrader's feedback show a Markdown cell's HTML as it is, scripts and all.
_MARKUP = re.compile(r"<[a-zA-Z/!?]|\]\(|\]:")


def repaired(notebook: SavedNotebook, assignment: Assignment) -> NotebookNode:
    """Each of the assignment's cells once and in order, with all that the student wrote.

    There are no outputs, and no metadata but the assignment's. If the student edited a locked cell,
    their version stands above it.
    """
    bare = replace(notebook, cells=[Cell(c.number, c.bare) for c in notebook.cells], raw={})
    originals = {original.id: original for original in assignment.cells}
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
            cells.append(_cell({"cell_type": kind, "id": f"own-{number}", "metadata": {}}, theirs))
            cells += [_cell(original.raw)] if original else []
    whole: NotebookNode = nbformat.from_dict({**assignment.notebook, "cells": cells})
    whole.metadata.setdefault(KEY, {"chapter": assignment.chapter.id})
    return whole


def _cell(model: dict[str, Any], theirs: Cell | None = None) -> dict[str, Any]:
    cell = dict(model)
    if theirs:
        cell["source"] = text = encodable(theirs.source)
        if not theirs.is_code and _MARKUP.search(text):
            fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
            cell["source"] = f"{fence}text\n{text}\n{fence}"
    return cell | ({"outputs": [], "execution_count": None} if cell["cell_type"] == "code" else {})
