"""Takes the word of Moodle's grading worksheet on drafts and lateness."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from autograder.catalogue import Chapter, chapters
from autograder.classroom.lms.moodle_status import read_status
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.gradebook import due_date
from autograder.classroom.store.people import people_of
from autograder.classroom.store.person import WorksheetRow
from autograder.classroom.store.receipt import Receipt
from autograder.classroom.store.submission import Submission

DRAFT = "Moodle's worksheet calls it a draft, which was not submitted"


def receipt_from(row: WorksheetRow, chapter: Chapter, due: datetime | None) -> Receipt | None:
    """What a row says of the work that comes with it, or None if it says nothing new.

    A row speaks once: work that changes after that is newer than the worksheet.
    """
    if row.used_for == chapter.id or not (row.status or row.modified):
        return None
    status = read_status(row.status, row.modified, due)
    if row.used_for:
        said = f"the worksheet that was used for {row.used_for} says {row.status!r}"
        is_plain = not (status.seconds_late or status.doubt)
        return None if is_plain else Receipt(doubts={"time": said})
    receipt = Receipt(late=bool(status.seconds_late), seconds_late=status.seconds_late)
    if status.is_draft:
        receipt.doubts["draft"] = DRAFT
    if status.doubt:
        receipt.doubts["time"] = status.doubt
    receipt.remarks += filter(None, [status.remark])
    return receipt


def question_collected(folder: ClassFolder) -> Iterator[str]:
    """Where a new worksheet differs on work that is here already, that work may be outdated too."""
    people = people_of(folder)
    for chapter in chapters().values():
        due, doubted = due_date(folder.book, chapter), []
        for student in people.keys() & folder.students_with("submitted", chapter):
            place = folder.place("submitted", student, chapter.id)
            rows = {row.number: row for row in people[student].worksheets if not row.used_for}
            work = Submission.read(place) if rows else Submission()
            row, had = rows.get(work.receipt.participant), work.receipt
            if not (row and (said := receipt_from(row, chapter, due))):
                continue
            doubts = had.doubts | said.doubts
            if said.seconds_late != had.seconds_late or said.late != had.late:
                doubts["time"] = f"a newer worksheet says {row.status!r}, so collect it again"
            if doubts != had.doubts:
                replace(work, receipt=replace(had, doubts=doubts)).restamp(place)
                doubted.append(student)
        if doubted:
            yield (
                f"The worksheet has news on the {chapter.id} of {', '.join(sorted(doubted))}. "
                "Download the submissions, and collect them again."
            )
