"""What has left the class: the grades of the last export, and each change from one to the next."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, TypeAlias

from pydantic import TypeAdapter

from autograder.classroom.results.html import number
from autograder.classroom.store.folder import EXPORTS, ClassFolder
from autograder.classroom.store.rows import read_note, write_note
from autograder.classroom.store.spreadsheet import for_people
from course.support.atomic import write_atomically
from course.support.text import count

LISTED = 20
# By chapter and student, a grade in words. A blank is left out.
Written: TypeAlias = Mapping[str, Mapping[str, str]]
_BLANK = "blank"
_FILES = {"export": "grade files", "report": "feedback pages and zips"}


@dataclass
class _History:
    last: dict[str, dict[str, str]] = field(default_factory=dict)
    # When, the student, the chapter, and the grade before and after.
    changes: list[tuple[str, str, str, str, str]] = field(default_factory=list)


_HISTORY = TypeAdapter(_History)


def in_words(cell: float | str, max_points: float) -> str:
    """A grade as the history has it."""
    return cell if isinstance(cell, str) else f"{number(cell)} of {number(max_points)}"


def note_changes(folder: ClassFolder, written: Written, students: set[str]) -> Iterator[str]:
    """List each grade that an earlier export had otherwise, whatever has moved it."""
    history = _HISTORY.validate_json(read_note(folder.book, "exported") or "{}")
    when, known = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC", len(history.changes)
    for chapter, grades in written.items():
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
        yield from (
            f"  {one}, {chapter}: {old} to {now}" for _, one, chapter, old, now in new[:LISTED]
        )
        yield from [f"  ... and {len(new) - LISTED} more"] * (len(new) > LISTED)
    if any(now == _BLANK for *_, now in new):
        yield "  A blank is not sent to the LMS, which keeps any grade that you gave it before."


def note_written(
    folder: ClassFolder, command: Literal["export", "report"], written: Written
) -> Iterator[str]:
    """Say so, if the files of the other command show other grades than these."""
    digest = hashlib.sha256(repr(written).encode()).hexdigest()
    write_note(folder.book, f"written by {command}", digest)
    folder.book.db.commit()
    for other, files in _FILES.items():
        if read_note(folder.book, f"written by {other}") not in ("", digest):
            yield f"The {files} are out of date. Run `loopbook class {other}` before you upload."
