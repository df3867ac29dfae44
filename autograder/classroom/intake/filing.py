"""Puts submissions in `submitted/`. What they replace is set aside, and nothing is deleted."""

import hashlib
import math
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from autograder.catalogue import Chapter
from autograder.classroom.intake.owners import Upload
from autograder.classroom.intake.stamping import Stamper
from autograder.classroom.intake.unmatched import UNMATCHED, unmatched_files
from autograder.classroom.intake.uploads import Notice, assemble
from autograder.classroom.store.entries import Entry
from autograder.classroom.store.folder import SET_ASIDE, ClassFolder
from autograder.classroom.store.gradebook import due_date
from autograder.classroom.store.locks import unfinished_folder
from autograder.classroom.store.receipt import Receipt
from autograder.classroom.store.submission import Files, Submission, write_files
from autograder.errors import UserError
from course.support.text import count

_HELD = {
    "earlier": "the submission that you had stays, and its grade waits",
    "time": "its time is in doubt",
}


class Filing:
    """Takes one submission at a time, so that a large zip is never in memory."""

    def __init__(
        self, folder: ClassFolder, chapter: Chapter, all_late: bool, is_by_hand: bool
    ) -> None:
        self._folder, self._chapter = folder, chapter
        self.due = due_date(folder.book, chapter)
        self._stamper = Stamper(self.due, folder.home_zone, all_late, is_by_hand)
        self._counts = dict.fromkeys(("new", "replaced", "unchanged"), 0)
        self._late = 0
        self._placed: set[Path] = set()
        self._shelved: dict[str, list[Path]] = defaultdict(list)
        for file in unmatched_files(folder, chapter):
            self._shelved[file.name].append(file)

    def take(
        self,
        student: str,
        uploads: list[Upload],
        participant: str,
        said: Receipt | None,
        notices: list[Notice],
    ) -> Iterator[Notice]:
        """File a student's uploads. `said` is a worksheet's word on them. The notices are kept."""
        place = self._folder.place("submitted", student, self._chapter.id)
        old = Submission.read(place) if place.exists() else None
        try:
            new, aside, remarks = assemble(uploads, self._chapter)
            new.receipt.participant, new.receipt.dated = participant, said.dated if said else ""
            sender = participant or (uploads[0].clue.source == "canvas" and uploads[0].clue.id)
            new.receipt.sender = "" if self._stamper.is_by_hand else sender or ""
            new.receipt.remarks += [notice.text for notice in notices]
            remarks += [*notices, *self._file(student, old, new, said)]
            if aside:
                kept = self._set_aside(student, aside)
                remarks.append(Notice(f"not graded, and kept in {kept}: {', '.join(aside)}."))
            if new.files:
                self._find_copies([upload.entry for upload in uploads])
        except (OSError, UserError) as error:
            remarks = [Notice(f"the files cannot be stored: {error}.", problem=True)]
            with suppress(OSError, UserError):
                if old and Submission.read(place).digest == old.digest:
                    old.doubt_earlier("a later upload could not be stored").restamp(place)
        for remark in remarks:
            yield replace(remark, text=f"{student}: {remark.text}")

    def participant_of(self, student: str) -> str:
        """Their number in the Moodle assignment that their work so far is from."""
        return self._folder.receipt(student, self._chapter.id).participant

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
        if self._late and not self.due:
            yield Notice("No late policy applies until `init --due` gives the chapter a date.")

    def _file(
        self, student: str, old: Submission | None, new: Submission, said: Receipt | None
    ) -> list[Notice]:
        place, notices = self._folder.place("submitted", student, self._chapter.id), []
        if old and (old.files, old.receipt.refused) == (new.files, new.receipt.refused):
            outcome, filed = "unchanged", self._stamper.again(old, new, said)
            filed.restamp(place)
        elif old and self._stays(old, new):
            outcome, filed, kept = "unchanged", old, self._set_aside(student, new.on_disk)
            if self._stamper.is_older(old, new):
                text = (
                    f"the submission that you had stays, since this one is older. It is in {kept}."
                )
                notices.append(Notice(text))
            else:
                old.receipt.follows_late |= self._stamper.is_late(new, said)
                old.receipt.unread_order = max(old.receipt.unread_order, self._stamper.order(new))
                old.doubt_unread(kept).restamp(place)
        else:
            outcome, filed = "replaced" if old else "new", self._stamper.anew(old, new, said)
            write_files(draft := unfinished_folder(place), filed.on_disk)
            if old:
                kept = self._aside_name(student, old.on_disk)
                while (self._folder.root / kept).exists():
                    kept += "_"
                (self._folder.root / kept).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(place, self._folder.root / kept)
                notices.append(Notice(f"resubmitted. The earlier files are in {kept}."))
            draft.rename(place)
        self._counts[outcome] += 1
        self._late += filed.receipt.late
        if minutes := math.ceil(filed.receipt.seconds_late / 60):
            late = (
                count(minutes, "minute") if minutes < 120 else f"{round(minutes / 60, 1):g} hours"
            )
            notices.append(Notice(f"late by {late}."))
        notices += [Notice(text) for text in (said.remarks if said else [])]
        return notices + [
            Notice(f"{_HELD.get(kind, 'its grade waits')}: {text}.", problem=kind == "earlier")
            for kind, text in filed.doubts.items()
        ]

    def _stays(self, old: Submission, new: Submission) -> bool:
        can_read, can_read_new = (bool(one.notebooks(self._chapter)[0]) for one in (old, new))
        return can_read and (not can_read_new or self._stamper.is_older(old, new))

    def _aside_name(self, student: str, files: Files) -> str:
        mark = hashlib.sha256(b"".join(files.values())).hexdigest()[:8]
        return f"{SET_ASIDE}/{self._chapter.id}/{student}/{mark}"

    def _set_aside(self, student: str, files: Files) -> str:
        name = self._aside_name(student, files)
        write_files(self._folder.root / name, files)
        return name

    def unshelve(self) -> None:
        """Once a file has its owners, its copy among the unmatched ones has done its job."""
        for copy in self._placed:
            copy.unlink(missing_ok=True)

    def _find_copies(self, entries: list[Entry]) -> None:
        for entry in entries:
            for copy in [] if entry.refusal else self._shelved[entry.parts[-1]]:
                if copy not in self._placed and copy.read_bytes() == entry.read():
                    self._placed.add(copy)
                    break
