"""Whether the students, exercises and checks that `class.toml` names are there."""

from collections.abc import Collection, Iterator
from functools import cache

from sqlalchemy import select

from autograder.catalogue import Chapter, Exercise, exercises
from autograder.classroom.store.assignment import assignment_in
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.people import people_of
from autograder.classroom.store.policy import no_such, refusal
from autograder.classroom.store.rows import STUDENTS


def check_chapters(folder: ClassFolder) -> None:
    """Refuse a wrong name in a chapter's `drop` or `waive`."""
    faults = [
        f"[chapters.{chapter.id}]: {fault}"
        for chapter in folder.policy.assigned
        for fault in (*_of_drops(folder, chapter), *_of_waivers(folder, chapter))
    ]
    if faults:
        raise refusal(folder.root, faults)


def check_students(folder: ClassFolder) -> None:
    """Refuse a student who is neither in the gradebook nor has handed anything in."""
    policy = folder.policy
    named = [("students", student) for student in policy.students]
    for table, groups in policy.tables_of_groups.items():
        named += [(f"{table}.{name}", one) for name, members in groups.items() for one in members]
    known = set(folder.book.db.scalars(select(STUDENTS.c.id))) if named else set()
    if any(student not in known for _, student in named):
        known.update(*(folder.owners("submitted", one) for one in folder.chapters.values()))
    if wrong := [(place, student) for place, student in named if student not in known]:
        people = people_of(folder, may_be_lost=True).values()
        ids = {
            other.casefold(): one.id for one in people for other in (*one.numbers, *one.other_ids)
        }
        faults = [
            f"[{place}]: "
            + no_such("student", one, [ids[one.casefold()]] if one.casefold() in ids else known)
            for place, one in wrong[:10]
        ]
        advice = "To add students, give `loopbook class init` a --roster."
        raise refusal(folder.root, [*faults, advice])


def check_roster(folder: ClassFolder) -> None:
    """The same, if there is a roster. Without one, students are known only by their work."""
    if any(person.enrolled for person in people_of(folder).values()):
        check_students(folder)


def _of_drops(folder: ClassFolder, chapter: Chapter) -> Iterator[str]:
    known = {exercise.name for exercise in chapter.exercises}
    if others := set(folder.policy.chapter(chapter.id).drop) - known:
        known |= {one.title for one in assignment_in(folder, chapter).scored}
    for name in sorted(others - known):
        yield f"in drop, {_not_here('exercise or cell with points', name, known)}"


def _not_here(kind: str, name: str, known: Collection[str]) -> str:
    if name in exercises():
        return f"there is no {kind} {name!r}. That one is in {exercises()[name].chapter}."
    return no_such(kind, name, known)


def _of_waivers(folder: ClassFolder, chapter: Chapter) -> Iterator[str]:
    own = {exercise.name: exercise for exercise in chapter.checked}
    for name, waived in folder.policy.waived(chapter.id).items():
        if name not in own:
            yield f"in waive, which takes EXERCISE::CHECK, {_not_here('exercise', name, own)}"
            continue
        if "" in waived:
            yield f"in waive, {name!r} is a whole exercise. Put it in drop instead."
            continue
        checks = _checks_of(own[name])
        known = {f"{name}::{form}" for check in checks for form in (check, check.partition("[")[0])}
        for waiver in (f"{name}::{check}" for check in waived):
            if waiver not in known:
                yield f"in waive, {no_such('check', waiver, known)}"
        if all(map(own[name].without(waived).is_waived, checks)):
            yield f"every check of {name} is waived. Put it in drop instead."


@cache
def _checks_of(exercise: Exercise) -> list[str]:
    # Imported late, so that a class with no waiver needs no pytest in this process.
    from autograder.checking.suite import visit_checks

    names: list[str] = []
    visit_checks(exercise, exercise.reference, lambda check: names.append(check.name))
    return names
