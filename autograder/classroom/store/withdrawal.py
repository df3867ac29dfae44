"""Takes a hand-in out of the gradebook, and keeps in a file what people gave for it."""

import shutil

from autograder.catalogue import Chapter
from autograder.classroom.store.findings import findings_file
from autograder.classroom.store.folder import SET_ASIDE, ClassFolder
from autograder.classroom.store.gradebook import Ledger
from autograder.classroom.store.spreadsheet import ExportRow, for_people
from course.support.atomic import write_atomically


def withdraw(folder: ClassFolder, chapter: Chapter, student: str) -> str:
    """Returns a sentence on where its marks and comments are, if it had any."""
    record, said = Ledger(folder.book, chapter).read(student), ""
    if record and record.is_marked:
        rows: list[ExportRow] = [["cell", "mark", "extra credit", "comment"]]
        rows += [[name, one.by_hand, one.extra_credit, ""] for name, one in record.marks.items()]
        rows += [[name, None, None, comment] for name, comment in record.comments.items()]
        kept = f"{SET_ASIDE}/{chapter.id}/{student}/marks_{record.basis.work[:8]}.csv"
        write_atomically(folder.root / kept, for_people(rows))
        said = f"{student}: the marks and comments that no longer count are in {kept}."
    if record:
        folder.book.remove_submission(chapter.id, student)
    findings_file(folder, chapter, student).unlink(missing_ok=True)
    shutil.rmtree(folder.place("autograded", student, chapter.id), ignore_errors=True)
    return said
