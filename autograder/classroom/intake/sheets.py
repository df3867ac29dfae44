"""Which of Moodle's worksheets speaks for a chapter. Each has its own numbers, and own groups."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from autograder.classroom.store.person import Person

# The chapter of a worksheet whose place another has taken.
REPLACED = "another assignment"


def placed(people: list[Person], known: Iterable[Person], chapter: str = "") -> list[Person]:
    """A new worksheet's students. It takes the place of an earlier one with any of its numbers."""
    numbers = {row.number for person in people for row in person.worksheets}
    earlier = [row for person in known for row in person.worksheets if row.number in numbers]
    sheet = earlier[0].sheet if earlier else min(numbers, default="")
    chapter = chapter or (earlier[0].chapter if earlier else "")
    return [
        replace(
            one, worksheets=tuple(replace(r, sheet=sheet, chapter=chapter) for r in one.worksheets)
        )
        for one in people
    ]


def sheet_for(people: Iterable[Person], chapter: str, numbered: set[str], grouped: set[str]) -> str:
    """The one with a zip's participants; else this chapter's; else a free one with its groups.

    `numbered` and `grouped` are the worksheets that have participants and groups of the zip's.
    """
    rows = [row for person in people for row in person.worksheets]
    own = {row.sheet for row in rows if row.chapter == chapter}
    free = {row.sheet for row in rows if not row.chapter} & grouped
    fresh = own - {row.sheet for row in rows if row.is_spent}
    found = numbered or fresh or own or free
    return next(iter(found)) if len(found) == 1 else ""


def displaced(people: Collection[Person], sheet: str, chapter: str) -> list[Person]:
    """Those with a row that this worksheet outdates, in another that was given for its chapter.

    That is a row with a group, if they are in both, or any row of a worksheet that fitted no work.
    """
    changed, used = [], {row.sheet for one in people for row in one.worksheets if row.is_spent}
    for person in people:
        rows = tuple(
            replace(row, chapter=REPLACED)
            if (row.chapter == chapter and row.sheet != sheet)
            and (row.sheet not in used or (row.group and person.row_in(sheet)))
            else row
            for row in person.worksheets
        )
        changed += [replace(person, worksheets=rows)] * (rows != person.worksheets)
    return changed


def spent(people: Iterable[Person], sheet: str, chapter: str, filed: set[str]) -> list[Person]:
    """Those whose rows change, now that a worksheet has been used for the work of `filed`."""
    changed = []
    for person in people:
        rows = tuple(
            replace(row, chapter=chapter, is_spent=row.is_spent or person.id in filed)
            if row.sheet == sheet and row.chapter in ("", chapter)
            else row
            for row in person.worksheets
        )
        changed += [replace(person, worksheets=rows)] * (rows != person.worksheets)
    return changed
