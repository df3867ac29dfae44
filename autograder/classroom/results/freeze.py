"""`loopbook class freeze` and `thaw`."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from autograder.catalogue import Chapter
from autograder.classroom.results.grades import everyone, grades_of
from autograder.classroom.results.stood import STANDS, Stood
from autograder.classroom.store.assignment import assignment_in
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.frozen import Frozen, frozen_grades, frozen_in, set_frozen
from autograder.classroom.store.policy import no_such
from autograder.errors import UserError
from course.support.text import clip, count


def freeze(folder: ClassFolder, chapter: Chapter) -> Iterator[str]:
    """Keep each grade as it stands. A blank stays one, so work that waits must be settled first."""
    assignment = assignment_in(folder, chapter)
    stands, missing, waiting = {}, 0, []
    for grade in grades_of(folder, assignment, everyone(folder)):
        if grade.exported is not None:
            stands[grade.person.id] = Stood.of(grade)
        elif grade.status == "missing":
            missing += 1
        else:
            waiting.append(grade.person.id)
    if waiting or not stands:
        whose = clip(", ".join(waiting), 300) if waiting else "anybody"
        raise UserError(
            f"{chapter.id} is not frozen, since there is no grade yet for {whose}. "
            "`loopbook class export` gives the reasons."
        )
    _store(folder, chapter, Frozen(date.today().isoformat(), assignment.max_points, {}), stands)
    yield f"{chapter.id} is frozen, with {count(len(stands), 'grade')}."
    if missing:
        yield f"It stays blank for {count(missing, 'student')} of whom it has no work."


def refreeze(folder: ClassFolder, chapter: Chapter, students: list[str]) -> Iterator[str]:
    """Store these students' grades as they are by today's marks and policy. No other moves."""
    assignment, people = assignment_in(folder, chapter), {one.id: one for one in everyone(folder)}
    if not (frozen := assignment.frozen):
        raise UserError(f"{chapter.id} is not frozen. To freeze it, name no student.")
    for student in (one for one in students if one not in people):
        raise UserError(f"Nothing was changed: {no_such('student', student, people)}")
    thawed = replace(assignment, frozen=None)
    if thawed.max_points != frozen.max_points:
        raise UserError(
            f"{chapter.id} is now worth other points, so only `thaw` can change a grade."
        )
    stands, said = STANDS.validate_json(frozen_grades(folder.book, chapter)), []
    both = zip(
        *(grades_of(folder, one, list(people.values())) for one in (assignment, thawed)),
        strict=True,
    )
    for old, new in (pair for pair in both if pair[0].person.id in students):
        if new.exported is None:
            raise UserError(
                f"Nothing was changed, since {new.person.id} would have no grade: {new.reason}. "
                "What needs another command needs `thaw` first."
            )
        stands[new.person.id] = Stood.of(new)
        said.append(f"{new.person.id}: {_shown(old.exported)} to {_shown(new.exported)}")
    _store(folder, chapter, frozen, stands)
    yield from [*said, f"{chapter.id} stays frozen."]


def thaw(folder: ClassFolder, chapter: Chapter) -> Iterator[str]:
    """Let its grades follow the class again, and say which of them that moves."""
    if not (frozen := frozen_in(folder.book, chapter)):
        raise UserError(f"{chapter.id} is not frozen.")

    def exported() -> dict[str, float | str | None]:
        grades = grades_of(folder, assignment_in(folder, chapter), everyone(folder))
        return {grade.person.id: grade.exported for grade in grades}

    before = exported()
    set_frozen(folder.book, chapter, None)
    yield f"{chapter.id} is thawed. It had been frozen since {frozen.since}."
    if (worth := assignment_in(folder, chapter).max_points) != frozen.max_points:
        yield f"  It was out of {frozen.max_points:g} points, and is now out of {worth:g}."
    for student, now in exported().items():
        if now != before[student]:
            yield f"  {student}: {_shown(before[student])} to {_shown(now)}"


def _store(folder: ClassFolder, chapter: Chapter, frozen: Frozen, stands: dict[str, Stood]) -> None:
    spent = {student: one.late.free_days for student, one in stands.items() if one.late.free_days}
    grades = STANDS.dump_json(stands).decode()
    set_frozen(folder.book, chapter, replace(frozen, free_days=spent), grades)


def _shown(cell: float | str | None) -> float | str:
    return "blank" if cell is None else cell
