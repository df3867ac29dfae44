"""A student's notebook, put back into the shape that nbgrader expects."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeAlias

import nbformat
from nbformat import NotebookNode
from nbgrader import utils

from autograder.classroom.grading.written import OWN, find_written, judged, with_pictures
from autograder.classroom.store.assignment import Assignment
from autograder.classroom.store.master import Master
from autograder.classroom.store.submission import Choice, Files
from autograder.notebooks.cells import KEY, SKIPPED, Cell
from autograder.notebooks.merge import merged
from autograder.notebooks.reader import SavedNotebook
from course.support.text import encodable

_Cells: TypeAlias = Iterator[dict[str, Any]]


def all_repaired(
    choice: Choice, assignment: Assignment
) -> tuple[list[NotebookNode], dict[str, str]]:
    """Each of a submission's notebooks, and the digests of what its marks are given for."""
    wholes, digests = [], dict[str, str]()
    for master in assignment.masters:
        wholes.append(repaired(choice.notebooks[master.name], master, choice.others))
        digests |= judged(wholes[-1], master, choice.others)
    return wholes, digests


def repaired(notebook: SavedNotebook, master: Master, others: Files) -> NotebookNode:
    """Each of the master's marked cells once, with what the student wrote.

    There are no outputs, and no metadata but the master's. `others` are the files that were handed
    in with it.
    """
    cells = (_in_our_order if master.is_courses else _in_their_order)(notebook, master)
    whole: NotebookNode = nbformat.from_dict({**master.notebook, "cells": list(cells)})
    whole.metadata.setdefault(KEY, {"chapter": master.chapter.id})
    theirs = {name: data for name, data in others.items() if not master.has_beside_it(name, data)}
    find_written(whole, master, theirs)
    return whole


def _in_our_order(notebook: SavedNotebook, master: Master) -> _Cells:
    """If the student edited a locked cell of the course's, their version stands above it."""
    originals = {original.id: original for original in master.cells}
    cells = [_bare(cell, master, originals) for cell in notebook.cells]
    bare = replace(notebook, cells=cells, raw={})
    for number, raw in enumerate(merged(bare, master.cells)["cells"]):
        theirs = Cell(number, raw)
        original = originals.get(theirs.id)
        if original and original.source == theirs.source:
            yield _cell(original.raw)
        elif original and not original.is_marked("locked"):
            yield _cell(original.raw, theirs)
        else:
            yield _loose(theirs, f"{OWN}{number}")
            yield from [_cell(original.raw)] if original else []


def _bare(cell: Cell, master: Master, originals: dict[str, Cell]) -> Cell:
    """A written answer is still that after a slip of the keyboard has made it a code cell.

    An instructor's locked cell gets back what was hidden from the student.
    """
    bare = cell.bare | {"attachments": cell.raw.get("attachments")}
    original = originals.get(cell.id)
    if original and original.grade_id and not original.is_code:
        bare["cell_type"] = "markdown"
    for locked in master.own_locked:
        is_a_test = cell.grade_id == locked.grade_id and master.name_of(cell) in master.own_tests
        if is_a_test or cell.source == master.as_released(locked) != "":
            bare["source"] = locked.source
    return Cell(cell.number, bare)


def _in_their_order(notebook: SavedNotebook, master: Master) -> _Cells:
    """As nbgrader would have it, except that a marked cell which is lost comes back.

    A lost stub goes above the student's cells, so that it replaces no answer, and a test below.
    """
    pairs = _paired(notebook, master)
    places = {original.number: number for number, original in pairs.items()}
    given = {cell.source for cell in master.cells}
    placed: list[tuple[float, dict[str, Any]]] = []
    for cell in notebook.cells:
        if not (original := pairs.get(cell.number)):
            name = f"{'given-' if cell.source in given else OWN}{cell.number}"
            placed += [(cell.number, _loose(cell, name))] * (cell.raw.get("cell_type") != "raw")
        elif utils.is_locked(original.raw) or cell.source == original.source:
            placed.append((cell.number, _cell(original.raw)))
        else:
            theirs = Cell(0, cell.raw | {"cell_type": original.raw["cell_type"]})
            placed.append((cell.number, _cell(original.raw, theirs)))
    for lost in (one for one in _marked(master) if one.number not in places):
        before = max((at for n, at in places.items() if n < lost.number), default=0)
        after = min((at for at in places.values() if at > before), default=float("inf"))
        is_a_test = master.name_of(lost) in master.own_tests
        placed.append((after - 0.25 if is_a_test else before + 0.25, _cell(lost.raw)))
    return (cell for _, cell in sorted(placed, key=lambda pair: pair[0]))


def _marked(master: Master) -> list[Cell]:
    return [cell for cell in master.cells if cell.is_marked("grade", "solution", "task", "locked")]


def _paired(notebook: SavedNotebook, master: Master) -> dict[int, Cell]:
    """For each of the student's cells that is one of the master's marked ones, that one."""
    tests: list[Callable[[Cell, Cell], bool]] = [
        lambda ours, theirs: (ours.id, ours.grade_id) == (theirs.id, theirs.grade_id),
        lambda ours, theirs: ours.grade_id == theirs.grade_id,
        lambda ours, theirs: (
            not theirs.grade_id and master.as_released(ours) == theirs.source != ""
        ),
        # Some tools number the cells anew, and such an id tells nothing.
        lambda ours, theirs: ours.id == theirs.id and not (ours.id.isdigit() or theirs.grade_id),
    ]
    pairs: dict[int, Cell] = {}
    left = _marked(master)
    for is_same in tests:
        for ours in left[::-1]:
            free = (cell for cell in notebook.cells[::-1] if cell.number not in pairs)
            if theirs := next((cell for cell in free if is_same(ours, cell)), None):
                pairs[theirs.number] = ours
                left.remove(ours)
    return pairs


def _loose(theirs: Cell, name: str) -> dict[str, Any]:
    kind = "code" if theirs.is_code else "markdown"
    metadata = {"tags": [SKIPPED]} if theirs.is_skipped else {}
    return _cell({"cell_type": kind, "id": name, "metadata": metadata}, theirs)


def _cell(model: dict[str, Any], theirs: Cell | None = None) -> dict[str, Any]:
    cell = dict(model)
    if theirs:
        text = encodable(theirs.source)
        pictures = theirs.raw.get("attachments") if cell["cell_type"] == "markdown" else None
        cell |= {"source": text} if theirs.is_code else with_pictures(text, pictures)
    return cell | ({"outputs": [], "execution_count": None} if cell["cell_type"] == "code" else {})
