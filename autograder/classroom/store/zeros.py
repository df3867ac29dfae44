"""The students whose missing work the instructor has said counts as 0."""

import json

from nbgrader.api import Gradebook

from autograder.catalogue import Chapter
from autograder.classroom.store.rows import read_note, write_note


def zeros_in(book: Gradebook, chapter: Chapter) -> dict[str, bool]:
    """For each, whether the 0 was given although they still had time."""
    noted = json.loads(read_note(book, _key(chapter)) or "{}")
    return noted if isinstance(noted, dict) else dict.fromkeys(noted, True)


def set_zeros(book: Gradebook, chapter: Chapter, zeros: dict[str, bool]) -> None:
    """Replace them all."""
    write_note(book, _key(chapter), json.dumps(zeros, sort_keys=True))
    book.db.commit()


def _key(chapter: Chapter) -> str:
    return f"zeros {chapter.id}"
