"""`loopbook class accept`: the instructor's word on what holds a grade back."""

from collections.abc import Iterator

from autograder.catalogue import Chapter
from autograder.classroom.intake.reassigned import unlisted
from autograder.classroom.lms.moodle_status import read_status
from autograder.classroom.results.grade import GONE, NOTHING, Grade
from autograder.classroom.results.grades import everyone, grades_of, unowned
from autograder.classroom.store.assignment import assignment_in
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.gradebook import Ledger
from autograder.classroom.store.lateness import Deadline
from autograder.classroom.store.person import Person
from autograder.classroom.store.receipt import Doubt
from autograder.classroom.store.submission import Submission
from autograder.classroom.store.teams import Teams
from autograder.classroom.store.withdrawal import withdraw
from autograder.classroom.store.zeros import set_zeros, zeros_in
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
    chosen = _chosen(chapter, kind, list(held), students)
    if kind == "groups":
        Teams(folder, chapter).remember(chosen)
        yield from (f"{student}: today's group counts for this chapter too." for student in chosen)
        return
    for student in chosen:
        grade = held[student]
        place = folder.place("submitted", grade.sender or grade.holder, chapter.id)
        if kind == "marks":
            parts = [part for part in grade.parts if part.mark.is_outdated]
            above = [
                one.scored.name for one in parts if (one.mark.by_hand or 0) > one.scored.points
            ]
            names = [part.scored.name for part in parts if part.scored.name not in above]
            Ledger(folder.book, chapter).confirm(grade.holder, names)
            if above:
                yield f"{student}: mark {', '.join(above)} again, since it is now worth less."
                continue
        else:
            submission = Submission.read(place)
            submission.receipt.accepted.append(grade.doubts[kind])
            submission.restamp(place)
        yield f"{student}: accepted that {grade.doubts[kind]}."


def accept_missing(folder: ClassFolder, chapter: Chapter, students: list[str]) -> Iterator[str]:
    """Give 0 to these students, or else to all who have handed nothing in and are out of time."""
    people = everyone(folder)
    grades = list(grades_of(folder, assignment_in(folder, chapter), people))
    if not students and (stray := next(_maybe_anyones(folder, chapter, grades), "")):
        raise UserError(f"First settle this, or name the students: {stray}.")
    missing = {grade.person.id: grade.person for grade in grades if grade.reasons == [NOTHING]}
    gone = {one.person.id: one.person for one in grades if one.reasons == [GONE]}
    missing |= {student: gone[student] for student in students if student in gone}
    deadline, zeros, said = Deadline(folder, chapter), zeros_in(folder.book, chapter), []
    for student in _chosen(chapter, "missing", list(missing), students):
        is_open = deadline.is_open(student)
        why = "they still have time" if is_open else _moodles_word(missing[student], chapter)
        if why and not students:
            said.append(f"{student}: left blank, since {why}. To give 0 all the same, name them.")
        else:
            said += filter(None, [withdraw(folder, chapter, student)] if student in gone else [])
            zeros[student] = is_open
            said.append(f"{student}: 0 points, unless work of theirs comes in.")
    set_zeros(folder.book, chapter, zeros)
    yield from said


def undo_missing(folder: ClassFolder, chapter: Chapter, students: list[str]) -> Iterator[str]:
    """Take back those zeros, or all of the chapter's."""
    zeros = zeros_in(folder.book, chapter)
    if not zeros or (others := [one for one in students if one not in zeros]):
        whom = ", ".join(others) if zeros else "anybody"
        raise UserError(f"In {chapter.id}, no 0 was given to {whom} for missing work.")
    chosen = dict.fromkeys(students or zeros)
    set_zeros(folder.book, chapter, {one: zeros[one] for one in zeros if one not in chosen})
    yield from (f"{student}: missing work is blank again." for student in chosen)


def _moodles_word(person: Person, chapter: Chapter) -> str:
    """Why a worksheet speaks against a 0: it knows of work, or of an extension that still runs."""
    for row in (row for row in person.worksheets if row.chapter == chapter.id and row.status):
        status = read_status(row.status, row.modified, None)
        if status.has_time or not status.is_absent:
            return f"Moodle's worksheet says {row.status!r}"
    return ""


def _maybe_anyones(folder: ClassFolder, chapter: Chapter, grades: list[Grade]) -> Iterator[str]:
    yield from unowned(folder, chapter)
    handed_in = set(folder.students_with("submitted", chapter))
    if not handed_in:
        yield f"nothing at all has been collected for {chapter.id}"
    groups = folder.policy.groups_in(chapter.id)
    has_roster = any(grade.person.enrolled for grade in grades)
    for grade, person in ((grade, grade.person) for grade in grades):
        if person.id in handed_in and has_roster and not (person.enrolled or person.is_nameless):
            yield f"there is work from {person.id}, who is not on the roster"
        if name := unlisted(groups, person.id, folder.receipt(person.id, chapter.id)):
            yield f"{person.id}'s file bears the name {name}, and they are in no group"
        if doubt := grade.doubts.get("owner"):
            yield f"the work of {person.id} may be another's: {doubt}"


def _chosen(chapter: Chapter, kind: str, held: list[str], students: list[str]) -> list[str]:
    if not held or (others := [student for student in students if student not in held]):
        whose = f" of {', '.join(others)}" if held else ""
        theirs = f" Those of {', '.join(held)} do." if held else ""
        raise UserError(f"In {chapter.id}, no grade{whose} waits for `{kind}`.{theirs}")
    return list(dict.fromkeys(students or held))
