"""What has left the class: the grades of the last export, and each change from one to the next."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from pydantic import TypeAdapter

from autograder.classroom.results.grade import Grade
from autograder.classroom.results.html import number
from autograder.classroom.store.assignment import Assignment
from autograder.classroom.store.folder import EXPORTS, ClassFolder
from autograder.classroom.store.rows import read_note, write_note
from autograder.classroom.store.spreadsheet import for_people
from course.support.atomic import write_atomically
from course.support.text import count, listed

_BLANK = "blank"
_FILES = {"export": "grade files", "report": "feedback pages and zips"}


@dataclass
class _History:
    last: dict[str, dict[str, str]] = field(default_factory=dict)
    # When, the student, the chapter, and the grade before and after.
    changes: list[tuple[str, str, str, str, str]] = field(default_factory=list)


_HISTORY = TypeAdapter(_History)


class Written:
    """The grades that a command writes, in words, by chapter and student. A blank is left out."""

    def __init__(self) -> None:
        self.grades: dict[str, dict[str, str]] = {}
        self.comments: list[object] = []

    def add(self, assignment: Assignment, grade: Grade) -> None:
        """Take in one more."""
        own, student = self.grades.setdefault(assignment.chapter.id, {}), grade.person.id
        self.comments.append(grade.comments)
        if grade.points is not None:
            own[student] = f"{number(grade.points)} of {number(assignment.max_points)}"
        elif grade.exported:
            own[student] = str(grade.exported)


def note_changes(folder: ClassFolder, written: Written, students: set[str]) -> Iterator[str]:
    """List each grade that an earlier export had otherwise, whatever has moved it."""
    history = _HISTORY.validate_json(read_note(folder.book, "exported") or "{}")
    when, known = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC", len(history.changes)
    for chapter, grades in written.grades.items():
        last = history.last.setdefault(chapter, {})
        now = dict.fromkeys(last.keys() & students, _BLANK) | dict(grades)
        moved = sorted(one for one in now if last.get(one, now[one]) != now[one])
        history.changes += [(when, one, chapter, last[one], now[one]) for one in moved]
        last |= now
    write_note(folder.book, "exported", _HISTORY.dump_json(history).decode())
    folder.book.db.commit()
    if history.changes:
        rows = [("when", "id", "chapter", "before", "after"), *history.changes]
        write_atomically(folder.root / EXPORTS / "changed.csv", for_people(rows))
    if new := history.changes[known:]:
        yield f"Since the last export, {count(len(new), 'grade')} changed (see changed.csv):"
        yield from listed([f"{one}, {where}: {old} to {now}" for _, one, where, old, now in new])
    if any(now == _BLANK for *_, now in new):
        yield "  A blank is not sent to the LMS, which keeps any grade that you gave it before."


def note_written(
    folder: ClassFolder, command: Literal["export", "report"], written: Written
) -> Iterator[str]:
    """Say so, if the files of the other command show other grades than these."""
    rules = [folder.policy.chapter(chapter) for chapter in written.grades]
    both = written.grades, [one.weight for one in rules]
    inputs = {"export": (both, [one.lms for one in rules]), "report": (both, written.comments)}
    digests = {name: hashlib.sha256(repr(own).encode()).hexdigest() for name, own in inputs.items()}
    write_note(folder.book, f"written by {command}", digests[command])
    folder.book.db.commit()
    for other, files in _FILES.items():
        if read_note(folder.book, f"written by {other}") not in ("", digests[other]):
            yield f"The {files} are out of date. Run `loopbook class {other}` before you upload."
