"""Takes the word of Moodle's grading worksheet on drafts and lateness."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from autograder.catalogue import Chapter
from autograder.classroom.intake.sheets import displaced, placed
from autograder.classroom.lms.moodle_status import read_status
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.gradebook import due_date
from autograder.classroom.store.people import add_people, enrol, forget, people_of
from autograder.classroom.store.person import Person, WorksheetRow
from autograder.classroom.store.receipt import Receipt
from autograder.classroom.store.submission import Submission
from autograder.errors import UserError

DRAFT = "Moodle's worksheet calls it a draft, which was not submitted"


def receipt_from(row: WorksheetRow, chapter: Chapter, due: datetime | None) -> Receipt | None:
    """What a row says of the work that comes with it, or None if it says nothing new."""
    status = read_status(row.status, row.modified, due)
    if row.chapter not in ("", chapter.id):
        said = f"the worksheet of {row.chapter} says {row.status!r}, and no --worksheet was given"
        return Receipt(doubts={"time": said}) if status.seconds_late or status.doubt else None
    if row.is_spent or (status.is_absent and not (status.doubt or row.group)):
        return None
    receipt = Receipt(participant=row.number, group=row.group, dated=row.modified)
    receipt.late, receipt.seconds_late = bool(status.seconds_late), status.seconds_late
    if status.is_draft:
        receipt.doubts["draft"] = DRAFT
    if status.is_absent and row.group:
        receipt.doubts["owner"] = f"the worksheet that names {row.group} knows of no work of theirs"
    if status.doubt:
        receipt.doubts["time"] = status.doubt
    receipt.remarks += filter(None, [status.remark])
    return receipt


def take_roster(folder: ClassFolder, people: list[Person], chapter: str = "") -> Iterator[str]:
    """Enrol a roster's students. If it is a worksheet, it is for `chapter`, or the next to fit."""
    known = people_of(folder, may_be_lost=True)
    people = placed(people, known.values(), chapter)
    sheet = next((row.sheet for person in people for row in person.worksheets), "")
    if sheet and chapter:
        _expect_unused(folder, known.values(), sheet, chapter)
    yield from enrol(folder, people)
    if not sheet:
        return
    if chapter:
        _displace(folder, sheet, chapter)
    known = people_of(folder)
    for one in folder.chapters.values():
        due, students = due_date(folder.book, one), folder.students_with("submitted", one)
        doubted = [s for s in students if s in known and _question(folder, known[s], one, due)]
        if doubted and one.id != chapter:
            yield (
                f"The worksheet has news on the {one.id} of {', '.join(doubted)}. "
                "Download the submissions, and collect them again."
            )


def _expect_unused(folder: ClassFolder, known: Iterable[Person], sheet: str, chapter: str) -> None:
    """Groups keep their numbers all term, so no zip shows that a worksheet is last week's."""
    for person in known:
        row = person.row_in(sheet)
        if row and row.chapter != chapter and (other := folder.chapters.get(row.chapter)):
            work = Submission.read(folder.place("submitted", person.id, other.id))
            if work.receipt.participant == row.number and work.notebooks(other)[0]:
                raise UserError(
                    f"Nothing was collected, since that is the worksheet of {other.id}. Download "
                    f"that of {chapter}. If one assignment holds both, leave out --worksheet."
                )


def _displace(folder: ClassFolder, sheet: str, chapter: str) -> None:
    """Work that was shared out by the groups of the wrong worksheet waits to be collected again."""
    people = displaced(people_of(folder).values(), sheet, chapter)
    for person in people:
        work = Submission.read(place := folder.place("submitted", person.id, chapter))
        if person.row_in(sheet) and (group := work.receipt.group):
            work.receipt.doubts["owner"] = (
                f"it is the work of {group} by a worksheet that was replaced"
            )
            work.receipt.dated, work.receipt.zipped = "", 0
            work.restamp(place)
    add_people(folder, people)
    for person in (person for person in people if person.is_nameless):
        forget(folder, person.id)


def _question(folder: ClassFolder, person: Person, chapter: Chapter, due: datetime | None) -> bool:
    """Where a new worksheet differs on work that is here already, that work may be outdated too."""
    rows = {row.number: row for row in person.worksheets if not row.is_spent}
    place = folder.place("submitted", person.id, chapter.id)
    work = Submission.read(place) if rows else Submission()
    row, had = rows.get(work.receipt.participant), work.receipt
    if not row or row.chapter not in ("", chapter.id):
        return False
    if had.group and row.group != had.group:
        had.doubts["owner"] = (
            f"it is the work of {had.group}, which a newer worksheet has them leave"
        )
        work.restamp(place)
        return True
    said = receipt_from(row, chapter, due) or Receipt()
    is_same = (
        said.seconds_late == had.seconds_late
        and said.doubts.keys() <= had.doubts.keys()
        and had.dated in ("", said.dated)
    )
    if not is_same:
        told = ", ".join(filter(None, (row.group, row.status, row.modified.strip("-"))))
        had.doubts["worksheet"] = f"another worksheet says {told!r}"
        work.restamp(place)
    return not is_same
