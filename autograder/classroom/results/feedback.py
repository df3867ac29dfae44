"""The page that a student gets back. Its headline is the grade that is exported, or no number."""

import os
from contextlib import suppress
from pathlib import Path

from autograder.classroom.grading.autograded import page_of
from autograder.classroom.results.grades import Grade
from autograder.classroom.results.html import page
from autograder.classroom.store.assignment import Assignment
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.submission import STAMPS, mirror, stamps_for

# Every page of ours has this, and none of nbgrader's.
_OURS = b'''content="default-src 'none'; style-src 'unsafe-inline'"'''


def write_feedback(folder: ClassFolder, assignment: Assignment, grade: Grade) -> str:
    """Write it where `nbgrader release_feedback` looks, and return that path from the class.

    No old page of ours outlives its grade. Work that nbgrader graded is left to nbgrader's page.
    """
    chapter = assignment.chapter.id
    file = folder.place("feedback", grade.person.id, chapter) / f"{chapter}.html"
    if grade.status == "missing" or (grade.is_stocks and grade.status != "ungraded"):
        _withdraw(file)
        return ""
    if not (grade.result or _is_ours(file)):
        return ""
    comments, parts = dict(grade.comments), []
    for part in grade.parts:
        shown = page_of(part.scored, grade.result) if grade.result else None
        comment = comments.pop(part.scored.title, "")
        parts.append(
            {"title": part.scored.title, "mark": part.mark, "page": shown, "comment": comment}
        )
    html = page(
        "feedback",
        chapter=chapter,
        grade=grade,
        max_points=assignment.max_points,
        parts=parts,
        comments=comments,
    )
    mirror(file.parent, {file.name: html.encode(), **stamps_for(file.parent, grade.stamps)})
    return Path(os.path.relpath(file, folder.root)).as_posix()


def _is_ours(file: Path) -> bool:
    return file.is_file() and _OURS in file.read_bytes()[:1000]


def _withdraw(file: Path) -> None:
    """With its folder, since `generate_feedback` passes over a student who has one."""
    if _is_ours(file):
        mirror(file.parent, {}, [file.name, *STAMPS])
        with suppress(OSError):
            file.parent.rmdir()
