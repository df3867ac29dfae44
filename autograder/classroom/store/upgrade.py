"""Notes, once, what the first release knew of a class and did not write down."""

from pathlib import Path

from autograder.catalogue import Chapter, chapters
from autograder.classroom.store.folder import SET_ASIDE, ClassFolder
from autograder.classroom.store.rows import read_note, write_note
from autograder.classroom.store.submission import Submission

_DONE = "upgraded"


def upgrade(folder: ClassFolder) -> None:
    """It set aside a resubmission that could not be read, and left the earlier grade standing."""
    if read_note(folder.book, _DONE):
        return
    for chapter in chapters().values():
        for kept in sorted((folder.root / SET_ASIDE / chapter.id).glob("*/*")):
            place = folder.place("submitted", kept.parent.name, chapter.id)
            work = Submission.read(place)
            if work.files and _is_unread_and_later(kept, work, chapter):
                work.doubt_unread(kept.relative_to(folder.root).as_posix()).restamp(place)
    write_note(folder.book, _DONE, "1")
    folder.book.db.commit()


def _is_unread_and_later(kept: Path, work: Submission, chapter: Chapter) -> bool:
    upload = Submission.read(kept)
    if upload.receipt.number and work.receipt.number:
        is_later = upload.receipt.number > work.receipt.number
    else:
        # Files that were left out of the same upload were set aside in the same moment.
        is_later = (upload.modified or kept.stat().st_mtime) > work.modified + 1
    return is_later and not upload.notebooks(chapter)[0] and bool(upload.broken(chapter))
