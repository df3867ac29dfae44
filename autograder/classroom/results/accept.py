"""`loopbook class accept`: the instructor's word on what holds a grade back."""

from collections.abc import Iterator

from autograder.catalogue import Chapter
from autograder.classroom.results.grades import Grade, everyone, grades_of
from autograder.classroom.store.assignment import assignment_in
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.gradebook import Ledger
from autograder.classroom.store.receipt import Doubt
from autograder.classroom.store.submission import Submission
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
    if not held or (others := [student for student in students if student not in held]):
        whose = f" of {', '.join(others)}" if held else ""
        theirs = f" Those of {', '.join(held)} do." if held else ""
        raise UserError(f"In {chapter.id}, no grade{whose} waits for `{kind}`.{theirs}")
    for student in dict.fromkeys(students or held):
        grade, place = held[student], folder.place("submitted", student, chapter.id)
        if kind == "marks":
            names = [part.scored.name for part in grade.parts if part.mark.is_outdated]
            Ledger(folder.book, chapter).confirm(student, names)
        else:
            submission = Submission.read(place)
            submission.receipt.accepted.append(grade.doubts[kind])
            submission.restamp(place)
        yield f"{student}: accepted that {grade.doubts[kind]}."
