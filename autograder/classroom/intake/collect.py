"""`loopbook class collect`: sorts an LMS's zip, or a folder, by student."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from autograder.catalogue import Chapter
from autograder.classroom.intake.clue import Clue
from autograder.classroom.intake.directory import Directory
from autograder.classroom.intake.filing import Filing
from autograder.classroom.intake.owners import Upload, as_uploads, is_work, within_own_folder
from autograder.classroom.intake.reassigned import question_groups, question_owners
from autograder.classroom.intake.revealed import by_upload, by_worksheet, reveal
from autograder.classroom.intake.sheets import spent
from autograder.classroom.intake.uploads import Notice
from autograder.classroom.intake.worksheet import receipt_from
from autograder.classroom.intake.zips import entries_of
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.people import add_people, people_of
from autograder.classroom.store.person import Person
from autograder.errors import UserError
from course.support.text import count


def collect(
    folder: ClassFolder, chapter: Chapter, path: Path, students: list[str], late: bool
) -> Iterator[Notice]:
    """Take in all that `path` holds. `students` own all of it, and `late` marks what is new."""
    hidden = by_worksheet(people_of(folder).values(), chapter)
    yield from reveal(folder, chapter, hidden)
    people = people_of(folder)
    groups = folder.policy.groups_in(chapter.id)
    directory = Directory(people.values(), groups)
    filing = Filing(folder, chapter, late, bool(students))
    with entries_of(path) as everything:
        entries = [entry for entry in everything if not entry.is_clutter]
        if not entries:
            raise UserError(f"{path} holds no files.")
        found = as_uploads(within_own_folder(entries, path), chapter, directory)
        owned, unowned = _sort_out(found, directory, students, filing)
        add_people(folder, [person for person in owned if person != people.get(person.id)])
        hidden |= by_upload(folder, chapter, people.values(), owned)
        yield from reveal(folder, chapter, hidden)
        yield from [] if students else _on_groups(owned, directory)
        from_moodle = set()
        for person, uploads in owned.items():
            clue, said = uploads[0].clue, None
            if clue.source == "moodle" and (row := person.row_in(directory.sheet)):
                said = receipt_from(row, chapter, filing.due)
                from_moodle.add(person.id)
            notices = [] if students else list(_on_owner(person, clue, directory))
            yield from filing.take(person.id, uploads, _number(clue, directory), said, notices)
        filing.unshelve()
        for reason, uploads in unowned:
            yield filing.shelve(reason, [upload.entry for upload in uploads])
    if from_moodle:
        add_people(folder, spent(people.values(), directory.sheet, chapter.id, from_moodle))
    # An owner who had other work may have been given this just now.
    yield from reveal(folder, chapter, hidden)
    yield from question_owners(folder, chapter, {person.id for person in owned})
    yield from question_groups(folder, chapter, {person.id for person in owned})
    if clutter := len(everything) - len(entries):
        yield Notice(f"Passed over {count(clutter, 'checkpoint or system file')}.")
    yield from filing.summary()
    if anonymous := sum(person.is_anonymous for person in owned):
        yield Notice(
            f"Canvas hides the names on {count(anonymous, 'submission')}, so each is kept under "
            "its anonymous code. Once the names are shown, download and collect them again."
        )
    if gone := sorted({person.id for person in owned} & folder.policy.left):
        yield Notice(f"Kept, for students who are no longer enrolled: {', '.join(gone)}.")
    done = set(folder.students_with("submitted", chapter))
    done.update(*[members for members in groups.values() if done.intersection(members)])
    done |= {name for name in people if chapter.id in folder.policy.student(name).excused}
    done |= folder.policy.left
    done |= people.keys() - people_of(folder).keys()
    if missing := [name for name, one in people.items() if one.enrolled and name not in done]:
        listed = ", ".join(missing[:20]) + ", ..." * (len(missing) > 20)
        yield Notice(f"Nothing yet from {count(len(missing), 'student')}: {listed}.")


def _number(clue: Clue, directory: Directory) -> str:
    """The participant's number in a folder's name, where that is no group's."""
    is_own = clue.source == "moodle" and not (directory.members(clue) or clue.is_like_a_group)
    return clue.id if is_own else ""


def _on_groups(owned: dict[Person, list[Upload]], directory: Directory) -> Iterator[Notice]:
    for clue in dict.fromkeys(uploads[0].clue for uploads in owned.values()):
        if whose := ", ".join(sorted(one.id for one in directory.members(clue))):
            yield Notice(f"The work of the group {clue.name} is filed for each of {whose}.")
    rows = [row for person in owned if (row := person.row_in(directory.sheet))]
    if any(row.group and not row.chapter for row in rows):
        yield Notice(
            "Those groups are from the worksheet that `init` was given. If that is another "
            "assignment's, collect again with --worksheet."
        )


def _on_owner(person: Person, clue: Clue, directory: Directory) -> Iterator[Notice]:
    if directory.members(clue):
        return
    if clue.source == "moodle" and clue.is_like_a_group and not person.enrolled:
        yield Notice("If this is a group, collect again with --worksheet.", problem=True)
    elif clue.source == "canvas" and not directory.is_in_a_group(person):
        is_group = clue.is_like_a_group
        if not directory.is_called(person, clue.name) or (is_group and not person.enrolled):
            yield Notice(
                f"The file bears the name {clue.name}. If that is a group, Canvas names only this "
                "one member: list the group in class.toml, or collect that file again, with a "
                "--student for each member.",
                problem=is_group,
            )


def _sort_out(
    found: list[Upload], directory: Directory, students: list[str], filing: Filing
) -> tuple[dict[Person, list[Upload]], list[tuple[str, list[Upload]]]]:
    by_clue: dict[Clue, list[Upload]] = defaultdict(list)
    for upload in found:
        by_clue[upload.clue].append(upload)
    if students:
        if len({clue.id for clue in by_clue if clue.id}) > 1:
            raise UserError("--student is for one student's files, and these are several's.")
        named = [one for name in students for one in directory.find(Clue("plain", name))]
        clue = found[0].clue
        is_news = clue.source == "canvas" and not (
            clue.is_like_a_group or directory.candidates(clue)
        )
        if is_news and len(named) == 1 and not named[0].canvas_id:
            named = [replace(named[0], canvas_id=clue.id)]
        return dict.fromkeys(named, found), []
    claims: dict[str, dict[Clue, Person]] = defaultdict(dict)
    unowned = []
    for clue, uploads in by_clue.items():
        try:
            owners = directory.find(clue)
            loose = clue.source == "plain" and not any(is_work(u.entry.name) for u in uploads)
            if loose and not directory.knows(clue.name):
                raise UserError("it is no notebook, and in no student's folder")
            for person in owners:
                claims[person.id.casefold()][clue] = person
        except UserError as error:
            unowned.append((str(error), uploads))
    owned = {}
    for clues in claims.values():
        uploads, person = [u for clue in clues for u in by_clue[clue]], next(iter(clues.values()))
        ids = sorted({clue.id for clue in clues if clue.id})
        if any(_number(clue, directory) and clue.id not in person.numbers for clue in clues):
            ids = sorted({*ids, filing.participant_of(person.id)} - {""})
        if len(ids) > 1:
            reason = f"the LMS's students {' and '.join(ids)} both look like {person.id}"
            unowned.append((reason, uploads))
        else:
            owned[person] = uploads
    return owned, unowned
