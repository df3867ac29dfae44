"""Makes one submission out of whatever a student uploaded."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from autograder.catalogue import Chapter
from autograder.classroom.intake.owners import Upload, is_work
from autograder.classroom.intake.zips import unpacked
from autograder.classroom.store.receipt import RECEIPT
from autograder.classroom.store.submission import (
    STAMPS,
    Files,
    Submission,
    is_notebook,
    work_in,
)
from autograder.errors import UserError

# Copying a folder changes its files' times a little, so a smaller difference shows no order.
CLEARLY_LATER_SECONDS = 60
MAX_NAME_BYTES = 200


@dataclass(frozen=True)
class Notice:
    """A line for the instructor. A problem is one that they have to act on."""

    text: str
    problem: bool = False


def assemble(uploads: list[Upload], chapter: Chapter) -> tuple[Submission, Files, list[Notice]]:
    """One student's submission, the files that it leaves out, and what to say of them."""
    new, ranks = _read(uploads)
    aside = {name: new.files.pop(name) for name in _outdated(new, ranks, chapter)}
    worked = [ranks[name] for names in _worked(new, chapter) for name in names]
    receipt = new.receipt
    # A late upload of something else does not make the notebook late.
    receipt.late = any(rank.late for rank in worked or ranks.values())
    if numbered := [upload for upload in uploads if upload.number]:
        receipt.number = max(upload.number for upload in numbered)
        last_work = max(numbered, key=lambda upload: (is_work(upload.entry.name), upload.number))
        receipt.upload = last_work.entry.parts[-1]
    from_moodle = [upload for upload in uploads if upload.clue.source == "moodle"]
    receipt.zipped = max((upload.entry.modified for upload in from_moodle), default=0)
    try:
        choice = new.choose(chapter)
    except UserError as error:
        return new, aside, [Notice(f"cannot be graded: {error}.", problem=True)]
    chosen = max(choice.paths.values(), key=lambda name: ranks[name].order)
    notices = [Notice(text) for text in choice.remarks]
    notices += [Notice(f"{name} is left out: {why}.") for name, why in receipt.refused.items()]
    later = {name for name in ranks if is_work(name) and ranks[name].is_after(ranks[chosen])}
    broken = (
        {name: why for name, why in new.broken(chapter).items() if name in later} if later else {}
    )
    home = PurePosixPath(chosen).parent
    files = {f"{wanted}.ipynb": new.files[name] for wanted, name in choice.paths.items()}
    for name, data in choice.others.items():
        path = PurePosixPath(name)
        rival = any(text.startswith(f"{name} holds") for text in choice.remarks)
        is_needed = rival or path.name in chapter.helpers or not is_notebook(name, data)
        if path.is_relative_to(home) and is_needed:
            files[str(path.relative_to(home))] = data
        else:
            aside[name] = data
    # A student's own file must not pass for a stamp.
    stamps = {name: files.pop(name) for name in (*STAMPS, RECEIPT) if name in files}
    new.files = files
    for name, why in broken.items():
        new.doubt_earlier(f"the later upload {name} cannot be read: {why}")
        receipt.follows_late |= ranks[name].late
    return new, aside | stamps, notices


@dataclass(frozen=True)
class _Rank:
    number: int
    modified: float
    late: bool

    @property
    def order(self) -> tuple[int, float]:
        return self.number, self.modified

    def is_after(self, other: "_Rank") -> bool:
        is_later = other.modified + CLEARLY_LATER_SECONDS < self.modified
        return self.number > other.number or (self.number == other.number and is_later)


def _read(uploads: list[Upload]) -> tuple[Submission, dict[str, _Rank]]:
    new = Submission()
    ranks: dict[str, _Rank] = {}
    try:
        unpacked([replace(upload.entry, parts=upload.parts) for upload in uploads])
        for upload in uploads:
            for entry in unpacked([replace(upload.entry, parts=upload.parts)]):
                name = _free_name(entry.parts, ranks)
                ranks[name] = _Rank(upload.number, entry.modified, upload.late)
                if entry.refusal:
                    new.receipt.refused[name] = entry.refusal
                elif name not in (*STAMPS, RECEIPT):
                    new.files[name] = entry.read()
                elif upload.clue.source == "plain" and name in STAMPS:
                    new.stamps[name] = entry.read()
                else:
                    new.files[f"uploaded_{name}"] = entry.read()
    except UserError as error:
        return Submission.refusal("the upload", str(error)), ranks
    return new, ranks


def _free_name(parts: tuple[str, ...], taken: dict[str, _Rank]) -> str:
    short = [part.encode()[-MAX_NAME_BYTES:].decode(errors="ignore") for part in parts]
    path = name = PurePosixPath(*short)
    copies = 1
    while str(name) in taken:
        copies += 1
        name = path.with_name(f"{path.stem} ({copies}){path.suffix}")
    return str(name)


def _worked(new: Submission, chapter: Chapter) -> list[list[str]]:
    """For each of the chapter's notebooks, the files in which it has answers."""
    return [
        [name for name, notebook in found.items() if work_in(notebook, wanted)]
        for wanted, found in new.notebooks(chapter)[0].items()
    ]


def _outdated(new: Submission, ranks: dict[str, _Rank], chapter: Chapter) -> Iterator[str]:
    """The notebooks that a later one with answers replaces."""
    for names in filter(None, _worked(new, chapter)):
        last = max((ranks[name] for name in names), key=lambda rank: rank.order)
        yield from (name for name in names if last.is_after(ranks[name]))
