"""Work that came under a hidden name goes to its owner, with its marks, once that is shown."""

import shutil
from collections.abc import Collection, Iterable, Iterator
from datetime import timedelta
from pathlib import Path

from autograder.catalogue import Chapter
from autograder.classroom.intake.owners import Upload
from autograder.classroom.intake.uploads import Notice
from autograder.classroom.store.findings import findings_file
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.gradebook import Ledger
from autograder.classroom.store.people import add_people, forget
from autograder.classroom.store.person import Person
from autograder.classroom.store.rows import ASSIGNMENTS, HANDED_IN, change, find
from autograder.classroom.store.submission import Submission
from autograder.classroom.store.withdrawal import withdraw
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
    """Those that are done leave `owners`. One whose owner has other work there stays."""
    before = len(owners)
    for hidden, owner in list(owners.items()):
        theirs, own = (folder.place("submitted", one, chapter.id) for one in (hidden, owner))
        are_both_here = theirs.exists() and own.exists()
        if are_both_here and Submission.read(theirs).digest != Submission.read(own).digest:
            continue
        yield from map(Notice, filter(None, [_hand_over(folder, chapter, hidden, owner)]))
        # The files and the name go last, so that a kill before that only repeats this.
        if are_both_here:
            shutil.rmtree(theirs)
        _move(theirs, own)
        shutil.rmtree(folder.place("feedback", hidden, chapter.id), ignore_errors=True)
        forget(folder, hidden)
        del owners[hidden]
    if done := before - len(owners):
        add_people(folder, [])
        yield Notice(f"All that was under {count(done, 'hidden name')} is now its owner's.")


def _hand_over(folder: ClassFolder, chapter: Chapter, hidden: str, owner: str) -> str:
    """The grading. Of two, the owner's stays, unless only the other has marks for this work."""
    book, ledger, said = folder.book, Ledger(folder.book, chapter), ""
    theirs, own = ledger.read(hidden), ledger.read(owner)
    if theirs and own:
        is_current = any(one.is_given and not one.is_outdated for one in own.marks.values())
        if not theirs.is_marked or (is_current and own.basis.work == theirs.basis.work):
            return withdraw(folder, chapter, hidden)
        said = withdraw(folder, chapter, owner)
    if theirs:
        extension = max(theirs.extension, own.extension if own else timedelta()) or None
        assignment = find(book, ASSIGNMENTS, name=chapter.id)
        row = find(book, HANDED_IN, assignment_id=assignment.id, student_id=hidden)
        change(book, HANDED_IN, row, student_id=owner, extension=extension)
        book.db.commit()
    _move(*(findings_file(folder, chapter, one) for one in (hidden, owner)))
    _move(*(folder.place("autograded", one, chapter.id) for one in (hidden, owner)))
    return said


def _move(old: Path, new: Path) -> None:
    if old.exists() and not new.exists():
        new.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(old, new)
