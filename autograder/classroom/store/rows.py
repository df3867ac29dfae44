"""nbgrader's tables, reached by their keys, and one table of Loopbook's own beside them.

nbgrader's own objects add up whole tables each time that one is loaded, which makes grading a class
quadratic. What Loopbook notes lies in the gradebook so that it is saved, copied and restored with
the grades that it speaks of.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from nbgrader import api
from nbgrader.api import Gradebook
from sqlalchemy import Column, MetaData, String, Table, Text, bindparam, insert, select, update

from autograder.process import swapped

ASSIGNMENTS, NOTEBOOKS = api.Assignment.__table__, api.Notebook.__table__
HANDED_IN, HANDED_IN_NOTEBOOKS = api.SubmittedAssignment.__table__, api.SubmittedNotebook.__table__
GRADES, COMMENTS, STUDENTS = api.Grade.__table__, api.Comment.__table__, api.Student.__table__
_CELLS = api.BaseCell.__table__
_TABLES = {"GradeCell": [GRADES], "SolutionCell": [COMMENTS], "TaskCell": [GRADES, COMMENTS]}
_NOTES = Table(
    "loopbook", MetaData(), Column("id", String(32), primary_key=True), Column("note", Text)
)


@contextmanager
def one_transaction(book: Gradebook) -> Iterator[None]:
    """nbgrader commits after each step, which a kill in between would leave half done."""
    try:
        with swapped(vars(book.db), {"commit": book.db.flush}):
            yield
    except BaseException:
        book.db.rollback()
        raise
    book.db.commit()


def find(book: Gradebook, table: Any, **keys: str) -> Any:
    """The row with these keys, or None."""
    return book.db.connection().execute(_query(table, tuple(keys)), keys).first()


def ensure(book: Gradebook, table: Any, **keys: str) -> Any:
    """The row with these keys, which is added if need be."""
    if (row := find(book, table, **keys)) is None:
        book.db.execute(insert(table), keys)
    return row or find(book, table, **keys)


def change(book: Gradebook, table: Any, row: Any, **values: object) -> None:
    """Set a row's values. If it has them already, the file is not touched."""
    if any(getattr(row, name) != value for name, value in values.items()):
        book.db.execute(update(table).filter_by(id=row.id), values)


def cells_of(book: Gradebook, notebook_id: str) -> dict[tuple[str, str], tuple[Any, str]]:
    """For a cell's name and a table's, that table and the cell's id."""
    rows = book.db.execute(select(_CELLS).filter_by(notebook_id=notebook_id))
    return {(row.name, table.name): (table, row.id) for row in rows for table in _TABLES[row.type]}


def points_in(book: Gradebook, notebook_id: str) -> dict[str, float]:
    """What the gradebook takes each cell to be worth."""
    return {
        row.name: row.max_score
        for table in (api.GradeCell.__table__, api.TaskCell.__table__)
        for row in book.db.execute(
            select(_CELLS.c.name, table.c.max_score).where(
                _CELLS.c.id == table.c.id, _CELLS.c.notebook_id == notebook_id
            )
        )
    }


def prepare_notes(book: Gradebook) -> None:
    """Add Loopbook's table, if it is not there."""
    _NOTES.create(book.db.connection(), checkfirst=True)
    book.db.commit()


def read_note(book: Gradebook, key: str) -> str:
    """What is noted under a key, or an empty text."""
    row = find(book, _NOTES, id=key)
    return str(row.note) if row else ""


def write_note(book: Gradebook, key: str, note: str) -> None:
    """Replace it."""
    if row := find(book, _NOTES, id=key):
        change(book, _NOTES, row, note=note)
    else:
        book.db.execute(insert(_NOTES), {"id": key, "note": note})


@cache
def _query(table: Any, keys: tuple[str, ...]) -> Any:
    """Building a query takes longer than running it."""
    return select(table).filter_by(**{key: bindparam(key) for key in keys})
