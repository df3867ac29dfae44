"""`loopbook class freeze` and `thaw`."""

from collections.abc import Iterator
from datetime import date

from autograder.catalogue import Chapter
from autograder.classroom.results.grades import STANDS, Stood, everyone, grades_of
from autograder.classroom.store.assignment import assignment_in
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.frozen import Frozen, frozen_in, set_frozen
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
    spent = {student: one.late.free_days for student, one in stands.items() if one.late.free_days}
    frozen = Frozen(date.today().isoformat(), assignment.max_points, spent)
    set_frozen(folder.book, chapter, frozen, STANDS.dump_json(stands).decode())
    yield f"{chapter.id} is frozen, with {count(len(stands), 'grade')}."
    if missing:
        yield f"It stays blank for {count(missing, 'student')} who handed nothing in."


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
    for student, now in exported().items():
        if now != before[student]:
            old, new = ("blank" if one is None else one for one in (before[student], now))
            yield f"  {student}: {old} to {new}"
