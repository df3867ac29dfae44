"""Tells the gradebook which cells a chapter has, and what each is worth."""

import json
from collections.abc import Iterator
from typing import Any

from nbformat import NotebookNode
from nbgrader import utils
from nbgrader.api import Gradebook
from sqlalchemy import insert, select

from autograder.classroom.store.assignment import Assignment
from autograder.classroom.store.gradebook import Ledger
from autograder.classroom.store.master import Master
from autograder.classroom.store.rows import (
    COMMENTS,
    GRADES,
    HANDED_IN_NOTEBOOKS,
    cells_of,
    one_transaction,
)
from autograder.errors import UserError


def save_cells(book: Gradebook, assignment: Assignment) -> None:
    """What `generate_assignment` records, but also where there are submissions already."""
    name = assignment.chapter.id
    with one_transaction(book):
        Ledger(book, assignment.chapter).reprice(assignment.points)
        book.update_or_create_assignment(name)
        for master in assignment.masters:
            _save_notebook(book, master)


def _save_notebook(book: Gradebook, master: Master) -> None:
    kernel = json.dumps(master.notebook.metadata.get("kernelspec", {}))
    notebook = book.update_or_create_notebook(master.name, master.chapter.id, kernelspec=kernel)
    saved = {row.id for cell in master.notebook.cells for row in _save(book, master, cell)}
    book.db.expire_all()
    for cell in [*notebook.source_cells, *notebook._base_cells]:
        if cell.id not in saved:
            _remove(book, cell)
    handed_in = select(HANDED_IN_NOTEBOOKS.c.id).filter_by(notebook_id=notebook.id)
    for table, cell_id in cells_of(book, notebook.id).values():
        have = select(table.c.notebook_id).filter_by(cell_id=cell_id)
        lacking = handed_in.where(HANDED_IN_NOTEBOOKS.c.id.not_in(have))
        for row in book.db.execute(lacking).all():
            book.db.execute(insert(table).values(cell_id=cell_id, notebook_id=row.id))


def _save(book: Gradebook, master: Master, cell: NotebookNode) -> Iterator[Any]:
    marks = cell.metadata.get("nbgrader", {})
    where = marks.get("grade_id"), master.name, master.chapter.id
    scored = {"max_score": float(marks.get("points", 0)), "cell_type": cell.cell_type}
    if utils.is_grade(cell):
        yield book.update_or_create_grade_cell(*where, **scored)
    if utils.is_task(cell):
        yield book.update_or_create_task_cell(*where, **scored)
    if utils.is_solution(cell):
        yield book.update_or_create_solution_cell(*where)
    if any(
        is_a(cell) for is_a in (utils.is_grade, utils.is_task, utils.is_solution, utils.is_locked)
    ):
        text = {"source": cell.source, "checksum": marks.get("checksum")}
        yield book.update_or_create_source_cell(
            *where, cell_type=cell.cell_type, locked=utils.is_locked(cell), **text
        )


def _remove(book: Gradebook, cell: Any) -> None:
    grades, comments = GRADES.c, COMMENTS.c
    by_hand = {
        GRADES: grades.manual_score.is_not(None) | grades.extra_credit.is_not(None),
        COMMENTS: comments.manual_comment.is_not(None),
    }
    for table, condition in by_hand.items():
        if book.db.execute(select(table).filter_by(cell_id=cell.id).where(condition)).first():
            raise UserError(
                f"The cell {cell.name} is gone from the source notebook, but has grades or "
                "comments given by hand. Put it back."
            )
        book.db.execute(table.delete().filter_by(cell_id=cell.id))
    book.db.delete(cell)
    book.db.flush()
