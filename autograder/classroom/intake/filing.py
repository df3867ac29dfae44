"""Puts submissions in `submitted/`. What they replace is set aside, and nothing is deleted."""

import hashlib
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from autograder.catalogue import Chapter
from autograder.classroom.intake.owners import Upload
from autograder.classroom.intake.uploads import Notice, assemble
from autograder.classroom.store.entries import Entry
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.gradebook import due_date
from autograder.classroom.store.submission import RECEIPT, TIMESTAMP, Files, Submission, write_files
from autograder.errors import UserError
from course.support.atomic import write_atomically

UNMATCHED = "unmatched"
SET_ASIDE = "set_aside"


def unmatched_files(folder: ClassFolder, chapter: Chapter) -> list[Path]:
    """The files that `collect` found no student for."""
    shelf = folder.root / UNMATCHED / chapter.id
    return sorted(file for file in shelf.rglob("*") if file.is_file())


class Filing:
    """Takes one submission at a time, so that a large zip is never in memory."""

    def __init__(self, folder: ClassFolder, chapter: Chapter, all_late: bool) -> None:
        self._folder, self._chapter, self._all_late = folder, chapter, all_late
        self._due = due_date(folder.book, chapter)
        self._counts = dict.fromkeys(("new", "replaced", "unchanged"), 0)
        self._late = 0
        self._shelved: dict[str, list[Path]] = defaultdict(list)
        for file in unmatched_files(folder, chapter):
            self._shelved[file.name].append(file)

    def take(self, student: str, uploads: list[Upload]) -> Iterator[Notice]:
        """File a student's uploads."""
        try:
            new, aside, remarks = assemble(uploads, self._chapter)
            remarks += self._file(student, new)
            if aside:
                kept = self._set_aside(student, aside)
                remarks.append(Notice(f"not graded, and kept in {kept}: {', '.join(aside)}."))
            if new.files:
                self._unshelve([upload.entry for upload in uploads])
        except OSError as error:
            remarks = [Notice(f"the files cannot be stored: {error}.", problem=True)]
        for remark in remarks:
            yield replace(remark, text=f"{student}: {remark.text}")

    def shelve(self, reason: str, entries: list[Entry]) -> Notice:
        """Keep a copy of files that have no owner."""
        names = ", ".join(entry.name for entry in entries[:3]) + ", ..." * (len(entries) > 3)
        shelf = f"{UNMATCHED}/{self._chapter.id}"
        try:
            for entry in entries:
                if entry.refusal:
                    raise UserError(entry.refusal)
                write_files(self._folder.root / shelf, {entry.name: entry.read()})
        except (UserError, OSError) as error:
            return Notice(f"{names}: {reason}. No copy was kept: {error}.", problem=True)
        advice = f"A copy is in {shelf}. Collect it from there with --student ID."
        return Notice(f"{names}: {reason}. {advice}", problem=True)

    def summary(self) -> Iterator[Notice]:
        """What has been filed so far."""
        counts = ", ".join(f"{number} {word}" for word, number in self._counts.items())
        yield Notice(f"{self._chapter.id}: {counts}; {self._late} marked late.")
        if self._late and not self._due:
            yield Notice("No late policy applies until `init --due` gives the chapter a date.")

    def _file(self, student: str, new: Submission) -> list[Notice]:
        place = self._folder.place("submitted", student, self._chapter.id)
        old = Submission.read(place) if place.exists() else None
        if old and (old.files, old.refused) == (new.files, new.refused):
            self._restamp(place, old, new)
            return []
        if old and (reason := self._reason_to_keep(old, new)):
            kept = self._set_aside(student, new.on_disk)
            self._count("unchanged", old)
            text = f"the submission that you had stays, since {reason}. This one is in {kept}."
            return [Notice(text)]
        new.late |= self._all_late
        draft = place.with_name(f".{place.name}.new")
        shutil.rmtree(draft, ignore_errors=True)
        write_files(draft, self._stamped(new).on_disk)
        notices = []
        if old:
            kept = self._aside_name(student, old.on_disk)
            while (self._folder.root / kept).exists():
                kept += "_"
            (self._folder.root / kept).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(place, self._folder.root / kept)
            notices.append(Notice(f"resubmitted. The earlier files are in {kept}."))
        draft.rename(place)
        self._count("replaced" if old else "new", new)
        return notices

    def _restamp(self, place: Path, old: Submission, new: Submission) -> None:
        """The same work again makes nobody late. But Canvas may change its mark on one upload."""
        late = new.late if 0 < new.number == old.number else old.late
        derived = {TIMESTAMP} if old.late and not late else set()
        stamps = new.stamps | {name: old.stamps[name] for name in old.stamps.keys() - derived}
        now = self._stamped(replace(old, late=late, stamps=stamps))
        before, after = old.on_disk, now.on_disk
        for name in (*old.stamps.keys() | now.stamps.keys(), RECEIPT):
            if name not in after:
                (place / name).unlink(missing_ok=True)
            elif after[name] != before.get(name):
                write_atomically(place / name, after[name])
        self._count("unchanged", now)

    def _stamped(self, one: Submission) -> Submission:
        """Stock nbgrader knows lateness by the timestamp alone."""
        if one.late and self._due and TIMESTAMP not in one.stamps:
            one.stamps[TIMESTAMP] = f"{one.timestamp(self._due)} UTC".encode()
        return one

    def _reason_to_keep(self, old: Submission, new: Submission) -> str:
        if not old.notebooks(self._chapter)[0]:
            return ""
        if not new.notebooks(self._chapter)[0]:
            return "this one cannot be graded"
        with suppress(UserError):
            before, now = old.timestamp(None), new.timestamp(None)
            if before and now and now < before:
                return "this one is older"
        return "this one is older" * (0 < new.number < old.number)

    def _count(self, outcome: str, submission: Submission) -> None:
        self._counts[outcome] += 1
        self._late += submission.late

    def _aside_name(self, student: str, files: Files) -> str:
        mark = hashlib.sha256(b"".join(files.values())).hexdigest()[:8]
        return f"{SET_ASIDE}/{self._chapter.id}/{student}/{mark}"

    def _set_aside(self, student: str, files: Files) -> str:
        name = self._aside_name(student, files)
        write_files(self._folder.root / name, files)
        return name

    def _unshelve(self, entries: list[Entry]) -> None:
        """Once a file has an owner, its copy among the unmatched ones has done its job."""
        for entry in entries:
            for copy in [] if entry.refusal else self._shelved[entry.parts[-1]]:
                if copy.exists() and copy.read_bytes() == entry.read():
                    copy.unlink()
                    break
