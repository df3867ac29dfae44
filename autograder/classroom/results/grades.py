"""Where each student stands in a chapter. `report` and `export` both go by this."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from autograder.catalogue import Chapter, chapters
from autograder.classroom.grading.autograded import is_stocks, points_of
from autograder.classroom.intake.filing import unmatched_files
from autograder.classroom.store.assignment import Assignment
from autograder.classroom.store.findings import Findings, load_findings
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.gradebook import Ledger, Record
from autograder.classroom.store.people import Person, people_of
from autograder.classroom.store.submission import Files, Submission
from autograder.errors import UserError

_GRADE = "run `loopbook class grade`"


@dataclass(frozen=True)
class Grade:
    """`reason` says why there is no grade. `result` is None where stock nbgrader gave it."""

    person: Person
    status: Literal["graded", "waiting", "ungraded", "missing"]
    reason: str = ""
    record: Record | None = None
    result: Findings | None = None
    stamps: Files | None = None
    late: bool = False

    @property
    def points(self) -> float | None:
        """The grade, if it is final."""
        return self.record.points if self.record and self.status == "graded" else None


def begun_chapters(folder: ClassFolder) -> list[Chapter]:
    """The chapters for which anything has been handed in."""
    found = [
        chapter
        for chapter in chapters().values()
        if folder.students_with("submitted", chapter)
        or folder.students_with("autograded", chapter)
        or unmatched_files(folder, chapter)
    ]
    if not found:
        raise UserError("Nothing has been handed in yet. Begin with `loopbook class collect`.")
    return found


def everyone(folder: ClassFolder) -> list[Person]:
    """The roster, and anyone else who has handed something in."""
    people = people_of(folder)
    for chapter in chapters().values():
        for student in folder.students_with("submitted", chapter):
            people.setdefault(student, Person(student, enrolled=False))
    excluded = folder.course.student_id_exclude.split(",")
    return [people[student] for student in sorted(people) if student not in excluded]


def grades_of(
    folder: ClassFolder, assignment: Assignment, people: Iterable[Person]
) -> Iterator[Grade]:
    """One grade for each of these people, made as it is asked for."""
    ledger = Ledger(folder.book, assignment.chapter, folder.config)
    for person in people:
        yield _grade(folder, assignment, person, ledger.read(person.id))


def _grade(
    folder: ClassFolder, assignment: Assignment, person: Person, record: Record | None
) -> Grade:
    chapter = assignment.chapter
    place = folder.place("submitted", person.id, chapter.id)
    notebook = folder.place("autograded", person.id, chapter.id) / f"{chapter.id}.ipynb"
    if not place.exists() and not (record and notebook.is_file()):
        return Grade(person, "missing", "nothing was handed in")
    submission, result = Submission.read(place), load_findings(folder, chapter, person.id)
    late = submission.late or bool(record and record.seconds_late)
    # Stock nbgrader keeps no digest of what it graded, so the files' times have to tell.
    if record and is_stocks(notebook) and submission.modified < notebook.stat().st_mtime + 1:
        result = None
    elif result is None or (place.exists() and result.work != submission.digest):
        return Grade(person, "ungraded", f"it is not graded yet; {_GRADE}", late=late)
    elif result.error:
        earlier = f" (an earlier submission earned {record.points:g})" if record else ""
        reason = result.error + earlier
        return Grade(person, "ungraded", reason, None, result, submission.stamps, late)
    elif record is None or not _is_current(record, result, assignment):
        return Grade(person, "ungraded", f"the points have changed; {_GRADE}", late=late)
    if waiting := [name for name, mark in record.marks.items() if mark.points is None]:
        reason = f"{', '.join(waiting)} waits for points in Formgrader"
        return Grade(person, "waiting", reason, record, result, submission.stamps, late)
    return Grade(person, "graded", "", record, result, submission.stamps, late)


def _is_current(record: Record, result: Findings, assignment: Assignment) -> bool:
    return all(
        (mark := record.marks.get(scored.name))
        and (mark.by_hand or (mark.points is not None and mark.points == points_of(scored, result)))
        for scored in assignment.scored
        if scored.exercise
    )
