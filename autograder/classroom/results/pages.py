"""`loopbook class report`: a page for each student, and one on the class."""

import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from autograder.classroom.grading.autograded import page_of
from autograder.classroom.intake.filing import unmatched_files
from autograder.classroom.results.grades import Grade, begun_chapters, everyone, grades_of
from autograder.classroom.results.overview import Overview
from autograder.classroom.store.assignment import Assignment, assignment_in
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.submission import mirror
from autograder.classroom.store.version import version_notice
from course.support.atomic import write_atomically
from course.support.text import count
from course.viewer.html.render import render

CLASS_PAGE = "report.html"


def report(folder: ClassFolder) -> Iterator[str]:
    """Write the pages, and yield what to tell the instructor."""
    people, overviews = everyone(folder), []
    for chapter in begun_chapters(folder):
        assignment = assignment_in(folder, chapter)
        shelved = [f.relative_to(folder.root).as_posix() for f in unmatched_files(folder, chapter)]
        overviews.append(overview := Overview(assignment, shelved))
        pages = by_stock = 0
        for grade in grades_of(folder, assignment, people):
            overview.add(grade)
            if grade.result:
                feedback = _feedback(assignment, grade).encode()
                file = _feedback_file(folder, grade.person.id, chapter.id)
                mirror(file.parent, {file.name: feedback, **(grade.stamps or {})})
            pages += grade.result is not None
            by_stock += grade.result is None and grade.record is not None
        looks = len(overview.looks) + len(shelved)
        yield f"{chapter.id}: {count(pages, 'feedback page')}; {looks} to look at."
        if by_stock:
            yield f"  For the {by_stock} that nbgrader graded, run `nbgrader generate_feedback`."

    def link(student: str, chapter: str) -> str:
        path = os.path.relpath(_feedback_file(folder, student, chapter), folder.root)
        return "./" + quote(Path(path).as_posix())

    title, notice = folder.course.course_id or folder.root.name, version_notice(folder.root)
    page = _render("class", title=title, overviews=overviews, link=link, notice=notice)
    write_atomically(folder.root / CLASS_PAGE, page)
    yield f"The page on the class is {folder.root / CLASS_PAGE}"


def _feedback_file(folder: ClassFolder, student: str, chapter: str) -> Path:
    """Where `nbgrader release_feedback` looks for it."""
    return folder.place("feedback", student, chapter) / f"{chapter}.html"


def _feedback(assignment: Assignment, grade: Grade) -> str:
    record, result, parts = grade.record, grade.result, []
    comments = dict(record.comments) if record else {}
    for scored in assignment.scored:
        if record and result and (mark := record.marks.get(scored.name)):
            page = page_of(scored, result)
            comment = comments.pop(scored.exercise or scored.name, "")
            parts.append({"scored": scored, "mark": mark, "page": page, "comment": comment})
    return _render(
        "feedback",
        chapter=assignment.chapter.id,
        grade=grade,
        max_points=assignment.max_points,
        parts=parts,
        comments=comments,
    )


def _render(template: str, **values: object) -> str:
    return render(template, package="autograder.classroom.results", **values)
