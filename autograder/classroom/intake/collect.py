"""`loopbook class collect`: sorts an LMS's zip, or a folder, by student."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from autograder.catalogue import Chapter
from autograder.classroom.intake.filing import Filing
from autograder.classroom.intake.owners import (
    Clue,
    Directory,
    Upload,
    as_upload,
    count_wrappers,
    is_work,
)
from autograder.classroom.intake.uploads import Notice
from autograder.classroom.intake.zips import entries_of
from autograder.classroom.store.entries import Entry
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.people import Person, add_people, people_of
from autograder.errors import UserError
from course.support.text import count


def collect(
    folder: ClassFolder, chapter: Chapter, path: Path, student: str | None, late: bool
) -> Iterator[Notice]:
    """Take in all that `path` holds. `student` owns all of it, and `late` marks what is new."""
    people = people_of(folder)
    with entries_of(path) as everything:
        entries = [entry for entry in everything if not entry.is_clutter]
        if not entries:
            raise UserError(f"{path} holds no files.")
        owned, unowned = _sort_out(entries, chapter, Directory(people.values()), student)
        add_people(folder, [person for person in owned if person != people.get(person.id)])
        filing = Filing(folder, chapter, late)
        for person, uploads in owned.items():
            yield from filing.take(person.id, uploads)
        for reason, uploads in unowned:
            yield filing.shelve(reason, [upload.entry for upload in uploads])
    if clutter := len(everything) - len(entries):
        yield Notice(f"Passed over {count(clutter, 'checkpoint or system file')}.")
    yield from filing.summary()
    handed_in = set(folder.students_with("submitted", chapter))
    if missing := [name for name, one in people.items() if one.enrolled and name not in handed_in]:
        listed = ", ".join(missing[:20]) + ", ..." * (len(missing) > 20)
        yield Notice(f"Nothing yet from {count(len(missing), 'student')}: {listed}.")


def _sort_out(
    entries: list[Entry], chapter: Chapter, directory: Directory, student: str | None
) -> tuple[dict[Person, list[Upload]], list[tuple[str, list[Upload]]]]:
    wrappers = count_wrappers(entries, chapter, directory)
    by_clue: dict[Clue, list[Upload]] = defaultdict(list)
    for entry in entries:
        upload = as_upload(entry, chapter, min(wrappers, len(entry.parts) - 1))
        by_clue[upload.clue].append(upload)
    if student is not None:
        if len({clue.id for clue in by_clue if clue.id}) > 1:
            raise UserError("--student is for one student's files, and these are several's.")
        uploads = [upload for held in by_clue.values() for upload in held]
        return {directory.find(Clue("plain", student)): uploads}, []
    claims: dict[str, dict[Clue, Person]] = defaultdict(dict)
    unowned = []
    for clue, uploads in by_clue.items():
        try:
            person = directory.find(clue)
            loose = clue.source == "plain" and not any(is_work(u.entry.name) for u in uploads)
            if loose and not directory.knows(clue.name):
                raise UserError("it is no notebook, and in no student's folder")
            claims[person.id.casefold()][clue] = person
        except UserError as error:
            unowned.append((str(error), uploads))
    owned = {}
    for clues in claims.values():
        uploads, person = [u for clue in clues for u in by_clue[clue]], next(iter(clues.values()))
        if len(ids := sorted({clue.id for clue in clues if clue.id})) > 1:
            reason = f"the LMS's students {' and '.join(ids)} both look like {person.id}"
            unowned.append((reason, uploads))
        else:
            owned[person] = uploads
    return owned, unowned
