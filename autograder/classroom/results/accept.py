"""`loopbook class accept`: the instructor's word on what holds a grade back."""

from collections.abc import Iterator
from datetime import UTC, datetime

from autograder.catalogue import Chapter
from autograder.classroom.results.grades import NOTHING, Grade, everyone, grades_of, unowned
from autograder.classroom.store.assignment import assignment_in
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.gradebook import Ledger
from autograder.classroom.store.lateness import Deadline
from autograder.classroom.store.person import Person
from autograder.classroom.store.receipt import Doubt
from autograder.classroom.store.submission import Submission
from autograder.classroom.store.zeros import add_zero
from autograder.errors import UserError
from course.support.text import count


def accept(
    folder: ClassFolder, chapter: Chapter, kind: Doubt, students: list[str]
) -> Iterator[str]:
    """Settle one kind of doubt for these students, or else for all whom it holds back."""
    held: dict[str, Grade] = {}
    ungraded = 0
    for grade in grades_of(folder, assignment_in(folder, chapter), everyone(folder)):
        held |= {grade.person.id: grade} if kind in grade.doubts else {}
        ungraded += grade.status == "ungraded" and not grade.result
    if ungraded and kind in ("marks", "time"):
        yield f"For {count(ungraded, 'submission')}, this shows only after `loopbook class grade`."
    for student in _chosen(chapter, kind, list(held), students):
        grade = held[student]
        place = folder.place("submitted", grade.holder, chapter.id)
        if kind == "marks":
            names = [part.scored.name for part in grade.parts if part.mark.is_outdated]
            Ledger(folder.book, chapter).confirm(grade.holder, names)
        else:
            submission = Submission.read(place)
            submission.receipt.accepted.append(grade.doubts[kind])
            submission.restamp(place)
        yield f"{student}: accepted that {grade.doubts[kind]}."


def accept_missing(folder: ClassFolder, chapter: Chapter, students: list[str]) -> Iterator[str]:
    """Give 0 to these students, or else to all who have handed nothing in and are out of time."""
    people = everyone(folder)
    grades = grades_of(folder, assignment_in(folder, chapter), people)
    missing = [grade.person.id for grade in grades if grade.reasons == [NOTHING]]
    chosen = _chosen(chapter, "missing", missing, students)
    if not students and (stray := next(_maybe_anyones(folder, chapter, people), "")):
        raise UserError(f"First settle this, or name the students: {stray}.")
    deadline, now = Deadline(folder, chapter), datetime.now(UTC).replace(tzinfo=None)
    for student in chosen:
        if not students and deadline.is_open(student, now):
            yield f"{student}: left blank, since they still have time."
        else:
            add_zero(folder.book, chapter, student)
            yield f"{student}: 0 points, unless work of theirs comes in."


def _maybe_anyones(folder: ClassFolder, chapter: Chapter, people: list[Person]) -> Iterator[str]:
    yield from unowned(folder, chapter)
    handed_in = set(folder.students_with("submitted", chapter))
    has_roster = any(person.enrolled for person in people)
    for person in people:
        if person.id in handed_in and (person.is_anonymous or (has_roster and not person.enrolled)):
            yield f"there is work from {person.id}, who is not on the roster"


def _chosen(chapter: Chapter, kind: str, held: list[str], students: list[str]) -> list[str]:
    if not held or (others := [student for student in students if student not in held]):
        whose = f" of {', '.join(others)}" if held else ""
        theirs = f" Those of {', '.join(held)} do." if held else ""
        raise UserError(f"In {chapter.id}, no grade{whose} waits for `{kind}`.{theirs}")
    return list(dict.fromkeys(students or held))
