"""The page that a student gets back. Its headline is the grade that is exported, or no number."""

import os
from pathlib import Path

from autograder.classroom.grading.autograded import page_of
from autograder.classroom.results.grade import Grade
from autograder.classroom.results.html import page
from autograder.classroom.store.assignment import Assignment
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.submission import mirror, stamps_for


def feedback_file(folder: ClassFolder, student: str, chapter: str) -> Path:
    """Where `nbgrader release_feedback` looks for it."""
    return folder.place("feedback", student, chapter) / f"{chapter}.html"


def write_feedback(folder: ClassFolder, assignment: Assignment, grade: Grade) -> str:
    """Write it, and return its path from the class.

    No old page outlives its grade.
    """
    chapter = assignment.chapter.id
    file = feedback_file(folder, grade.person.id, chapter)
    if not (grade.result or grade.stock or grade.points is not None or file.is_file()):
        return ""
    comments, parts = dict(grade.comments), []
    for part in grade.parts:
        shown = page_of(part.scored, grade.result) if grade.result else None
        # The output of an instructor's own test may give its hidden lines away.
        text = (
            grade.stock.shown_by(part.scored.name) if grade.stock and part.scored.exercise else ""
        )
        comment = comments.pop(part.scored.title, "")
        parts.append(
            {
                "title": part.scored.title,
                "mark": part.mark,
                "is_kept": bool(grade.result and part.scored.name in grade.result.kept),
                "page": shown,
                "text": text,
                "comment": comment,
            }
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
