"""Work that came under a hidden name goes to its owner, with its marks, once that is shown."""

import shutil
from collections.abc import Collection, Iterable, Iterator

from sqlalchemy import update

from autograder.catalogue import Chapter
from autograder.classroom.intake.owners import Upload
from autograder.classroom.intake.uploads import Notice
from autograder.classroom.store.findings import findings_file
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.people import add_people
from autograder.classroom.store.person import Person
from autograder.classroom.store.rows import ASSIGNMENTS, HANDED_IN, STUDENTS, find
from course.support.text import count


def by_worksheet(people: Collection[Person], chapter: Chapter) -> dict[str, str]:
    """For each of Moodle's bare numbers, the student whom a later worksheet gives it."""
    rows = [
        (one, row) for one in people for row in one.worksheets if row.chapter in ("", chapter.id)
    ]
    named = {row.number: one.id for one, row in rows if not one.is_nameless}
    bare = [(one.id, number) for one in people if one.is_nameless for number in one.numbers]
    return {hidden: named[number] for hidden, number in bare if number in named}


def by_upload(
    folder: ClassFolder,
    chapter: Chapter,
    people: Iterable[Person],
    owned: dict[Person, list[Upload]],
) -> dict[str, str]:
    """For each of Canvas's codes, the student under whose name the same upload has come."""
    named = {up.number: one.id for one in owned if not one.is_anonymous for up in owned[one]}
    codes = {
        one.id: folder.receipt(one.id, chapter.id).number for one in people if one.is_anonymous
    }
    return {code: named[number] for code, number in codes.items() if number and number in named}


def reveal(folder: ClassFolder, chapter: Chapter, owners: dict[str, str]) -> Iterator[Notice]:
    """An owner who has work of their own there keeps that, and the hidden name stays too."""
    done = sum(_hand_over(folder, chapter, hidden, owner) for hidden, owner in owners.items())
    if done:
        add_people(folder, [])
        yield Notice(
            f"The work and the marks of {count(done, 'hidden name')} are now their owners'."
        )


def _hand_over(folder: ClassFolder, chapter: Chapter, hidden: str, owner: str) -> bool:
    """The hidden name goes last, so that a kill before that only repeats this."""
    book, assignment = folder.book, find(folder.book, ASSIGNMENTS, name=chapter.id)
    ids = hidden, owner
    paths = [[findings_file(folder, chapter, one) for one in ids]]
    paths += [
        [folder.place(step, one, chapter.id) for one in ids] for step in ("autograded", "submitted")
    ]
    rows = [
        assignment and find(book, HANDED_IN, assignment_id=assignment.id, student_id=one)
        for one in ids
    ]
    if all(rows) or any(old.exists() and new.exists() for old, new in paths):
        return False
    if rows[0]:
        book.db.execute(update(HANDED_IN).filter_by(id=rows[0].id), {"student_id": owner})
        book.db.commit()
    for old, new in paths:
        if old.exists():
            new.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(old, new)
    shutil.rmtree(folder.place("feedback", hidden, chapter.id), ignore_errors=True)
    has_more = any(folder.place("submitted", hidden, one).exists() for one in folder.chapters)
    if not (has_more or find(book, HANDED_IN, student_id=hidden)):
        book.db.execute(STUDENTS.delete().filter_by(id=hidden))
        book.db.commit()
    return True
