"""A frozen chapter: what the rest of the class needs of it, and its grades as they stood."""

from dataclasses import dataclass

from nbgrader.api import Gradebook
from pydantic import TypeAdapter

from autograder.catalogue import Chapter
from autograder.classroom.store.rows import one_transaction, read_note, write_note
from autograder.errors import UserError


@dataclass(frozen=True)
class Frozen:
    """`free_days` has those that each student spent on it."""

    since: str
    max_points: float
    free_days: dict[str, int]


_FROZEN = TypeAdapter(Frozen)


def frozen_in(book: Gradebook, chapter: Chapter) -> Frozen | None:
    """None for a chapter whose grades can move."""
    note = read_note(book, f"frozen {chapter.id}")
    return _FROZEN.validate_json(note) if note else None


def frozen_grades(book: Gradebook, chapter: Chapter) -> str:
    """The text that `set_frozen` was given."""
    return read_note(book, f"grades {chapter.id}")


def set_frozen(book: Gradebook, chapter: Chapter, frozen: Frozen | None, grades: str = "") -> None:
    """None thaws it."""
    with one_transaction(book):
        write_note(
            book, f"frozen {chapter.id}", _FROZEN.dump_json(frozen).decode() if frozen else ""
        )
        write_note(book, f"grades {chapter.id}", grades)


def way_to_thaw(chapter: Chapter) -> str:
    """What to say of a frozen chapter."""
    return f"{chapter.id} is frozen, until `loopbook class thaw DIR {chapter.id}`"


def expect_thawed(book: Gradebook, chapter: Chapter) -> Chapter:
    """For a command that could move its grades."""
    if frozen_in(book, chapter):
        raise UserError(f"Nothing was changed: {way_to_thaw(chapter)}.")
    return chapter
