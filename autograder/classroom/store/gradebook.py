"""Writes and reads a submission's part of the gradebook, and knows which work each mark is for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, TypeAlias

from nbformat import NotebookNode
from nbgrader import utils
from nbgrader.api import Gradebook
from pydantic import TypeAdapter
from sqlalchemy import select

from autograder.catalogue import Chapter
from autograder.classroom.store import rows
from autograder.classroom.store.rows import (
    COMMENTS,
    GRADES,
    HANDED_IN,
    HANDED_IN_NOTEBOOKS,
    change,
    ensure,
    find,
    one_transaction,
)

# The points that a person gave, and their extra credit.
_Given: TypeAlias = tuple[float | None, float]
_NOTHING: _Given = (None, 0)


@dataclass(frozen=True)
class Move:
    """A change that grading made to a submission's points, before any late penalty."""

    when: str
    before: float
    before_of: float
    after: float
    after_of: float
    why: str
    cells: str

    def __str__(self) -> str:
        points = f"{self.before:g} of {self.before_of:g} to {self.after:g} of {self.after_of:g}"
        return f"{points}, by {self.why}" + f" ({self.cells})" * bool(self.cells)


@dataclass(frozen=True)
class Basis:
    """What a submission's rows were made from. `work` is empty where nobody noted that."""

    # Digests of the files; of the class's seed and hidden checks; and of all that decided the run.
    work: str = ""
    rules: str = ""
    conditions: str = ""
    # For each cell with points, a digest of what a person who marks it reads, and its worth.
    judged: dict[str, str] = field(default_factory=dict)
    points: dict[str, float] = field(default_factory=dict)
    # The marks that were there when one of those two changed.
    outdated: dict[str, _Given] = field(default_factory=dict)
    is_resubmitted: bool = False
    # A digest of each thing that decided the run, under the words for a change to it.
    causes: dict[str, str] = field(default_factory=dict)
    moves: list[Move] = field(default_factory=list)
    # What the cells were worth when it was graded, if `points` has changed since.
    graded_for: dict[str, float] = field(default_factory=dict)
    # The findings' `kept`, which a kill between the two writes would otherwise lose.
    kept: dict[str, float] = field(default_factory=dict)
    # The checks that were waived: in this run, and in the one whose shares are kept.
    waived: dict[str, list[str]] = field(default_factory=dict)
    kept_under: dict[str, list[str]] = field(default_factory=dict)

    def outdates(self, old: "Basis", name: str, is_new: bool) -> bool:
        """Whether a cell is other work than it was by `old`, or is worth other points."""
        is_other = is_new and old.judged.get(name) != self.judged.get(name)
        return is_other or (name in old.points and old.points[name] != self.points.get(name))


_BASIS = TypeAdapter(Basis)


@dataclass(frozen=True)
class Mark:
    """One cell's row. An outdated mark was given for other work, or out of other points."""

    automatic: float | None
    by_hand: float | None = None
    extra_credit: float = 0
    is_outdated: bool = False

    @property
    def is_given(self) -> bool:
        """Whether a person has had a say."""
        return (self.by_hand, self.extra_credit) != _NOTHING

    @property
    def points(self) -> float | None:
        """None while a person has yet to give them."""
        points = self.automatic if self.by_hand is None else self.by_hand
        return None if points is None else points + self.extra_credit


@dataclass(frozen=True)
class Record:
    """What the gradebook has on one submission. Marks and comments are by cell."""

    marks: dict[str, Mark]
    comments: dict[str, str]
    timestamp: datetime | None
    extension: timedelta
    basis: Basis

    @property
    def is_marked(self) -> bool:
        """Whether a person has given it any mark or comment."""
        return bool(self.comments) or any(mark.is_given for mark in self.marks.values())

    @property
    def stored_points(self) -> float:
        """What nbgrader adds up, before any penalty. It is no grade."""
        return sum(mark.points or 0 for mark in self.marks.values())


def due_date(book: Gradebook, chapter: Chapter) -> datetime | None:
    """When a chapter is due, in UTC."""
    row = find(book, rows.ASSIGNMENTS, name=chapter.id)
    return row.duedate if row else None


class Ledger:
    """One chapter's part of the gradebook."""

    def __init__(self, book: Gradebook, chapter: Chapter) -> None:
        self._book = book
        self._chapter, self._assignment = chapter, find(book, rows.ASSIGNMENTS, name=chapter.id)
        of_it = select(rows.NOTEBOOKS).filter_by(assignment_id=getattr(self._assignment, "id", ""))
        # Also those that have left the source. By their cells' prefix, so the course's is first.
        ids = {chapter.prefix(row.name): row.id for row in book.db.execute(of_it)}
        self._notebooks = dict(sorted(ids.items()))
        self._cells = {prefix: rows.cells_of(book, one) for prefix, one in ids.items()}
        self._prefixes = [chapter.prefix(name) for name in chapter.notebooks]
        self._points = {
            prefix + name: points
            for prefix in self._prefixes
            for name, points in rows.points_in(book, ids.get(prefix, "")).items()
        }

    def write(
        self,
        student: str,
        notebooks: list[NotebookNode],
        timestamp: datetime | None,
        basis: Basis,
        is_new: bool,
        penalty: Callable[[Record], float | None] | None,
    ) -> None:
        """Record the autograded notebooks as `autograde` would. Manual grades and comments stay.

        `is_new` says whether the work has changed, for a submission whose basis was never noted.
        The penalty is stored for nbgrader's own pages and export. Loopbook never reads it.
        """
        book = self._book
        with one_transaction(book):
            ensure(book, rows.STUDENTS, id=student)
            whole = ensure(book, HANDED_IN, assignment_id=self._assignment.id, student_id=student)
            own, *others = [
                ensure(book, HANDED_IN_NOTEBOOKS, assignment_id=whole.id, notebook_id=one)
                for one in map(self._notebooks.__getitem__, self._prefixes)
            ]
            change(book, HANDED_IN, whole, timestamp=timestamp)
            outdated = self._note(own, basis, is_new).outdated
            for prefix, notebook, row in zip(
                self._prefixes, notebooks, [own, *others], strict=True
            ):
                for cell in notebook.cells:
                    self._write_cell(prefix, cell, row.id, outdated)
            record = self.read(student) if penalty else None
            taken = penalty(record) if penalty and record else None
            change(book, HANDED_IN_NOTEBOOKS, own, late_submission_penalty=taken)
            for row in others:
                change(book, HANDED_IN_NOTEBOOKS, row, late_submission_penalty=None)

    def note(self, student: str, timestamp: datetime | None, basis: Basis, is_new: bool) -> None:
        """The part of `write` that `nbgrader autograde` does not do itself."""
        whole, own = self._rows(student)
        with one_transaction(self._book):
            change(self._book, HANDED_IN, whole, timestamp=timestamp)
            self._note(own, basis, is_new)

    def reprice(self, points: dict[str, float]) -> None:
        """Call this before the cells get other points, for which no mark so far was given."""
        if points != self._points:
            theirs = HANDED_IN_NOTEBOOKS.c.notebook_id.in_(self._notebooks.values())
            found = self._book.db.execute(select(HANDED_IN_NOTEBOOKS).where(theirs))
            first = self._notebooks.get("") if self._chapter.is_courses else None
            each = {own.assignment_id: own for own in found if first in (None, own.notebook_id)}
            for own in each.values():
                old = self._basis(own)
                new = replace(old, points=points, graded_for=old.graded_for or old.points)
                self._note(own, new, False)

    def confirm(self, student: str, names: list[str]) -> None:
        """Let these cells' marks stand, as Formgrader's Resolve does."""
        with one_transaction(self._book):
            for name, grade in self._grades(self._rows(student)[1]):
                if name in names:
                    change(self._book, GRADES, grade, needs_manual_grade=False)

    def give(self, student: str, name: str, points: float | None, comment: str) -> None:
        """Enter a comment, and a mark if there is one, as Formgrader does. The caller commits."""
        own = self._rows(student)[1]
        if points is not None:
            grade = dict(self._grades(own))[name]
            change(self._book, GRADES, grade, manual_score=points, needs_manual_grade=False)
        row = dict(self._grades(own, COMMENTS))[name]
        change(self._book, COMMENTS, row, manual_comment=comment or None)

    def read(self, student: str) -> Record | None:
        """A student's record, if they have one."""
        whole, own = self._rows(student)
        if not own:
            return None
        basis = self._basis(own)
        marks = {
            name: Mark(row.auto_score, *_given(row), _is_outdated(basis, name, row))
            for name, row in self._grades(own)
        }
        comments = {
            name: row.manual_comment
            for name, row in self._grades(own, COMMENTS)
            if row.manual_comment
        }
        return Record(marks, comments, whole.timestamp, whole.extension or timedelta(), basis)

    def _rows(self, student: str) -> tuple[Any, Any]:
        """The row of their hand-in, and that of its first notebook."""
        book, assignment = self._book, self._assignment
        whole = assignment and find(
            book, HANDED_IN, assignment_id=assignment.id, student_id=student
        )
        own = (self._notebook_in(whole.id, one) for one in self._notebooks.values() if whole)
        return whole, next(filter(None, own), None)

    def _notebook_in(self, hand_in: str, notebook: str) -> Any:
        return find(self._book, HANDED_IN_NOTEBOOKS, assignment_id=hand_in, notebook_id=notebook)

    def _key(self, own: Any) -> str:
        """Where its basis is noted. An instructor's notebooks may come and go."""
        return str(own.id if self._chapter.is_courses else own.assignment_id)

    def _grades(self, one: Any, wanted: Any = GRADES) -> Iterator[tuple[str, Any]]:
        """The rows of a whole hand-in, given that of one of its notebooks."""
        for prefix, notebook in self._notebooks.items():
            is_it = one.notebook_id == notebook
            own = one if is_it else self._notebook_in(one.assignment_id, notebook)
            for (name, _), (table, cell_id) in self._cells[prefix].items() if own else ():
                if table is wanted and (
                    row := find(self._book, table, cell_id=cell_id, notebook_id=own.id)
                ):
                    yield prefix + name, row

    def _basis(self, own: Any) -> Basis:
        note = rows.read_note(self._book, self._key(own))
        return _BASIS.validate_json(note) if note else Basis(points=self._points)

    def _note(self, own: Any, new: Basis, is_new: bool) -> Basis:
        old, outdated = self._basis(own), {}
        is_new = old.work != new.work if old.work else is_new
        for name, grade in self._grades(own):
            has_changed = new.outdates(old, name, is_new) and _given(grade) != _NOTHING
            if has_changed or _is_outdated(old, name, grade):
                outdated[name] = _given(grade)
                change(self._book, GRADES, grade, needs_manual_grade=True)
        is_resubmitted = old.is_resubmitted or (is_new and bool(old.work))
        new = replace(new, outdated=outdated, is_resubmitted=is_resubmitted)
        new = replace(new, moves=new.moves or old.moves)
        rows.write_note(self._book, self._key(own), _BASIS.dump_json(new).decode())
        return new

    def _write_cell(
        self, prefix: str, cell: NotebookNode, own_id: str, outdated: dict[str, _Given]
    ) -> None:
        name = cell.metadata.get("nbgrader", {}).get("grade_id")
        if found := self._cells[prefix].get((name, GRADES.name)):
            grade = ensure(self._book, GRADES, cell_id=found[1], notebook_id=own_id)
            score = utils.determine_grade(cell)[0] if utils.is_grade(cell) else None
            waits = prefix + name in outdated or (score is None and grade.manual_score is None)
            change(self._book, GRADES, grade, auto_score=score, needs_manual_grade=waits)
        if found := self._cells[prefix].get((name, COMMENTS.name)):
            comment = ensure(self._book, COMMENTS, cell_id=found[1], notebook_id=own_id)
            same = cell.metadata.nbgrader.get("checksum") == utils.compute_checksum(cell)
            text = "No response." if same and not utils.is_task(cell) else None
            change(self._book, COMMENTS, comment, auto_comment=text)


def _given(grade: Any) -> _Given:
    return grade.manual_score, grade.extra_credit or 0


def _is_outdated(basis: Basis, name: str, grade: Any) -> bool:
    """Until a person changes or resolves it. With no basis, nbgrader's own flag is all there is.

    That flag alone would not do: `autograde --force` raises it on unchanged work too.
    """
    is_flagged = grade.needs_manual_grade and _given(grade) != _NOTHING
    return bool(is_flagged and (not basis.work or basis.outdated.get(name) == _given(grade)))
