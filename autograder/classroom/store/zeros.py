"""The students whose missing work the instructor has said counts as 0."""

import json

from nbgrader.api import Gradebook

from autograder.catalogue import Chapter
from autograder.classroom.store.rows import read_note, write_note


def zeros_in(book: Gradebook, chapter: Chapter) -> set[str]:
    """It holds for each of them only while they have handed nothing in."""
    return set(json.loads(read_note(book, _key(chapter)) or "[]"))


def add_zero(book: Gradebook, chapter: Chapter, student: str) -> None:
    """Note one more."""
    write_note(book, _key(chapter), json.dumps(sorted(zeros_in(book, chapter) | {student})))
    book.db.commit()


def _key(chapter: Chapter) -> str:
    return f"zeros {chapter.id}"
