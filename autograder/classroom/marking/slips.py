"""What the gradebook remembers of each row that has gone out in a sheet.

A row is known by its key, so a spreadsheet may sort the rows and spoil the students' ids.
"""

import hashlib
import unicodedata
from dataclasses import dataclass, field

from nbgrader.api import Gradebook
from pydantic import TypeAdapter

from autograder.classroom.store.gradebook import Record
from autograder.classroom.store.master import Scored
from autograder.classroom.store.rows import read_note, write_note

KEY, MARK, COMMENT = "key", "mark", "comment"
# The columns that tell a marker what a row is about.
SHOWN = ("student", "question", "answer")


@dataclass(frozen=True)
class Slip:
    """One answer, as its marker last knew it."""

    marker: str
    chapter: str
    student: str
    cell: str
    # The digest of what they read, and what it is out of.
    judged: str
    points: float
    mark: float | None
    comment: str
    # The `sign_of` its cell in each of `SHOWN`.
    shown: tuple[str, ...] = field(default=(), compare=False)
    # The marks and comments that its sheet has brought, and has since replaced.
    replaced: tuple[tuple[float | None, str], ...] = field(default=(), compare=False)

    @classmethod
    def of(cls, marker: str, chapter: str, student: str, scored: Scored, record: Record) -> "Slip":
        """As it stands in the gradebook now."""
        cell, points = scored.name, scored.points
        said = record.marks[cell].by_hand, record.comments.get(cell, "")
        judged = record.basis.judged.get(cell, "")
        return cls(marker, chapter, student, cell, judged, points, *said)


_SLIP = TypeAdapter(Slip)


def sign_of(cell: str) -> str:
    """A digest of what a spreadsheet leaves of a text."""
    kept = "".join(filter(str.isalnum, unicodedata.normalize("NFC", cell).casefold()))
    return hashlib.sha256(kept.encode()).hexdigest()[:8]


def key_of(slip: Slip) -> str:
    """It begins with a letter, so that no spreadsheet sees a number."""
    return f"k{hashlib.sha256(_SLIP.dump_json(slip)).hexdigest()[:16]}"


def keep(book: Gradebook, key: str, slip: Slip) -> None:
    """Replace what a key stands for."""
    write_note(book, f"slip {key}", _SLIP.dump_json(slip).decode())


def slip_for(book: Gradebook, key: str) -> Slip | None:
    """None for a key that this class never gave out."""
    note = read_note(book, f"slip {key}")
    return _SLIP.validate_json(note) if note else None
