"""Writes and reads nbgrader's gradebook, one submission and one transaction at a time.

nbgrader's own objects add up whole tables each time that one is loaded, which makes grading a class
quadratic. So a submission's rows are reached here by their keys, in nbgrader's own tables.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from nbformat import NotebookNode
from nbgrader import api, utils
from nbgrader.api import Gradebook
from nbgrader.preprocessors import AssignLatePenalties
from sqlalchemy import bindparam, insert, select, update
from traitlets.config import Config

from autograder.catalogue import Chapter
from autograder.classroom.store.assignment import Assignment
from autograder.classroom.store.folder import QUIET
from autograder.errors import UserError
from autograder.process import swapped

_ASSIGNMENTS, _NOTEBOOKS = api.Assignment.__table__, api.Notebook.__table__
_HANDED_IN, _HANDED_IN_NOTEBOOKS = (
    api.SubmittedAssignment.__table__,
    api.SubmittedNotebook.__table__,
)
_CELLS, _GRADES, _COMMENTS = api.BaseCell.__table__, api.Grade.__table__, api.Comment.__table__
_TABLES = {"GradeCell": [_GRADES], "SolutionCell": [_COMMENTS], "TaskCell": [_GRADES, _COMMENTS]}


@dataclass(frozen=True)
class Mark:
    """One cell's points. `points` is None while it waits to be graded by hand."""

    points: float | None
    by_hand: bool
    extra_credit: float


@dataclass(frozen=True)
class Record:
    """What the gradebook has on one submission. Marks and comments are by cell."""

    marks: dict[str, Mark]
    comments: dict[str, str]
    seconds_late: float
    penalty: float

    @property
    def raw_points(self) -> float:
        """The points before any penalty."""
        return sum((mark.points or 0) + mark.extra_credit for mark in self.marks.values())

    @property
    def points(self) -> float:
        """The grade."""
        return round(max(0.0, self.raw_points - self.penalty), 6)


def due_date(book: Gradebook, chapter: Chapter) -> datetime | None:
    """When a chapter is due, in UTC."""
    row = _find(book, _ASSIGNMENTS, name=chapter.id)
    return row.duedate if row else None


def save_cells(book: Gradebook, assignment: Assignment) -> None:
    """What `generate_assignment` records, but also where there are submissions already."""
    name = assignment.chapter.id
    with _one_transaction(book):
        book.update_or_create_assignment(name)
        kernel = json.dumps(assignment.notebook.metadata.get("kernelspec", {}))
        notebook = book.update_or_create_notebook(name, name, kernelspec=kernel)
        saved = {row.id for cell in assignment.notebook.cells for row in _save(book, name, cell)}
        book.db.expire_all()
        for cell in [*notebook.source_cells, *notebook._base_cells]:
            if cell.id not in saved:
                _remove(book, cell)
        cells = _cells(book, notebook.id)
        handed_in = select(_HANDED_IN_NOTEBOOKS.c.id).filter_by(notebook_id=notebook.id)
        for table, cell_id in cells.values():
            have = select(table.c.notebook_id).filter_by(cell_id=cell_id)
            lacking = handed_in.where(_HANDED_IN_NOTEBOOKS.c.id.not_in(have))
            for row in book.db.execute(lacking).all():
                book.db.execute(insert(table).values(cell_id=cell_id, notebook_id=row.id))


class Ledger:
    """One chapter's part of the gradebook."""

    def __init__(self, book: Gradebook, chapter: Chapter, config: Config) -> None:
        self._book = book
        self._assignment = row = _find(book, _ASSIGNMENTS, name=chapter.id)
        self._notebook = row and _find(book, _NOTEBOOKS, name=chapter.id, assignment_id=row.id)
        self._cells = _cells(book, self._notebook.id) if self._notebook else {}
        self._policy = AssignLatePenalties(config=config, log=QUIET)
        self._policy.init_plugin()

    def write(
        self, student: str, notebook: NotebookNode, timestamp: datetime | None, is_new: bool
    ) -> None:
        """Record an autograded notebook as `autograde` would. Manual grades and comments stay."""
        with _one_transaction(self._book):
            self._ensure(api.Student.__table__, id=student)
            whole = self._ensure(_HANDED_IN, assignment_id=self._assignment.id, student_id=student)
            own = self._ensure(
                _HANDED_IN_NOTEBOOKS, assignment_id=whole.id, notebook_id=self._notebook.id
            )
            self._set(_HANDED_IN, whole, timestamp=timestamp)
            for cell in notebook.cells:
                self._write_cell(cell, own.id, is_new)
            self._set(_HANDED_IN_NOTEBOOKS, own, late_submission_penalty=self._penalty(student))

    def read(self, student: str) -> Record | None:
        """A student's record, if they have one."""
        book, assignment = self._book, self._assignment
        if not self._notebook:
            return None
        whole = _find(book, _HANDED_IN, assignment_id=assignment.id, student_id=student)
        own = whole and _find(
            book, _HANDED_IN_NOTEBOOKS, assignment_id=whole.id, notebook_id=self._notebook.id
        )
        if not own:
            return None
        marks, comments = {}, {}
        for (name, _), (table, cell_id) in self._cells.items():
            row = _find(book, table, cell_id=cell_id, notebook_id=own.id)
            if row and table is _GRADES:
                by_hand = row.manual_score is not None
                points = row.manual_score if by_hand else row.auto_score
                marks[name] = Mark(points, by_hand, row.extra_credit or 0)
            elif row and row.manual_comment:
                comments[name] = row.manual_comment
        late = timedelta()
        if whole.timestamp and assignment.duedate:
            late = max(late, whole.timestamp - assignment.duedate - (whole.extension or late))
        return Record(marks, comments, late.total_seconds(), own.late_submission_penalty or 0)

    def _write_cell(self, cell: NotebookNode, notebook_id: str, is_new: bool) -> None:
        name = cell.metadata.get("nbgrader", {}).get("grade_id")
        if found := self._cells.get((name, _GRADES.name)):
            grade = self._ensure(_GRADES, cell_id=found[1], notebook_id=notebook_id)
            score = utils.determine_grade(cell)[0] if utils.is_grade(cell) else None
            if is_new or score != grade.auto_score:
                # A manual grade was given for other work, so Formgrader asks for a second look.
                again = grade.manual_score is not None or score is None
                self._set(_GRADES, grade, auto_score=score, needs_manual_grade=again)
        if found := self._cells.get((name, _COMMENTS.name)):
            comment = self._ensure(_COMMENTS, cell_id=found[1], notebook_id=notebook_id)
            same = cell.metadata.nbgrader.get("checksum") == utils.compute_checksum(cell)
            text = "No response." if same and not utils.is_task(cell) else None
            self._set(_COMMENTS, comment, auto_comment=text)

    def _penalty(self, student: str) -> float | None:
        record = self.read(student) if self._assignment.duedate else None
        if record is None or not record.seconds_late:
            return None
        points, policy = record.raw_points, self._policy.plugin_inst
        penalty = policy.late_submission_penalty(student, points, record.seconds_late)
        return None if penalty is None else float(min(max(penalty, 0), points))

    def _ensure(self, table: Any, **keys: str) -> Any:
        if (row := _find(self._book, table, **keys)) is None:
            self._book.db.execute(insert(table), keys)
        return row or _find(self._book, table, **keys)

    def _set(self, table: Any, row: Any, **values: object) -> None:
        if any(getattr(row, name) != value for name, value in values.items()):
            self._book.db.execute(update(table).filter_by(id=row.id).values(values))


@contextmanager
def _one_transaction(book: Gradebook) -> Iterator[None]:
    """nbgrader commits after each step, which a kill in between would leave half done."""
    try:
        with swapped(vars(book.db), {"commit": book.db.flush}):
            yield
    except BaseException:
        book.db.rollback()
        raise
    book.db.commit()


def _find(book: Gradebook, table: Any, **keys: str) -> Any:
    return book.db.connection().execute(_query(table, tuple(keys)), keys).first()


@cache
def _query(table: Any, keys: tuple[str, ...]) -> Any:
    """Building a query takes longer than running it."""
    return select(table).filter_by(**{key: bindparam(key) for key in keys})


def _cells(book: Gradebook, notebook_id: str) -> dict[tuple[str, str], tuple[Any, str]]:
    """For a cell's name and a table's, that table and the cell's id."""
    rows = book.db.execute(select(_CELLS).filter_by(notebook_id=notebook_id))
    return {(row.name, table.name): (table, row.id) for row in rows for table in _TABLES[row.type]}


def _save(book: Gradebook, chapter: str, cell: NotebookNode) -> Iterator[Any]:
    marks = cell.metadata.get("nbgrader", {})
    where = marks.get("grade_id"), chapter, chapter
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
    grades, comments = _GRADES.c, _COMMENTS.c
    by_hand = {
        _GRADES: grades.manual_score.is_not(None) | grades.extra_credit.is_not(None),
        _COMMENTS: comments.manual_comment.is_not(None),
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
