"""The files for which `collect` found no student."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from autograder.catalogue import Chapter
from autograder.classroom.intake.directory import Directory
from autograder.classroom.intake.owners import as_uploads, is_work
from autograder.classroom.store.entries import on_disk
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.person import Person
from autograder.classroom.store.submission import Submission

UNMATCHED = "unmatched"


def unmatched_files(folder: ClassFolder, chapter: Chapter) -> list[Path]:
    """All of one chapter."""
    shelf = folder.root / UNMATCHED / chapter.id
    return sorted(file for file in shelf.rglob("*") if file.is_file())


def maybe_theirs(
    folder: ClassFolder, chapter: Chapter, people: Iterable[Person]
) -> dict[str, list[str]]:
    """For each student, the unmatched notebooks whose names fit them, as a namesake's does."""
    shelf, found = folder.root / UNMATCHED / chapter.id, defaultdict(list)
    files = [file for file in unmatched_files(folder, chapter) if is_work(file.name)]
    entries = [on_disk(file, file.relative_to(shelf).parts) for file in files]
    directory = Directory(people if files else [], folder.policy.groups_in(chapter.id))
    for upload in as_uploads(entries, chapter, directory):
        students = [person.id for person in directory.candidates(upload.clue)]
        theirs = [Submission.read(folder.place("submitted", one, chapter.id)) for one in students]
        content = b"" if upload.entry.refusal else upload.entry.read()
        # The same zip, collected again, shelves what has found its owner since.
        for student in students * all(content not in one.files.values() for one in theirs):
            found[student].append(f"{UNMATCHED}/{chapter.id}/{upload.entry.name}")
    return found
