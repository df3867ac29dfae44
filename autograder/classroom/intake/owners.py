"""Whose file is this? From the names that Canvas, Moodle and students give to files."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from autograder.catalogue import Chapter
from autograder.classroom.intake.clue import Clue
from autograder.classroom.intake.directory import Directory
from autograder.classroom.lms import canvas, moodle
from autograder.classroom.store.entries import Entry, printable

_COPY = re.compile(r"\(\d+\)|[- ]copy\d*\b|\bcopy of\b|(\.(ipynb|zip|txt|json))+$", re.IGNORECASE)


@dataclass(frozen=True)
class Upload:
    """A file, with its path in the student's own folder. Canvas numbers uploads in order."""

    entry: Entry
    parts: tuple[str, ...]
    clue: Clue
    late: bool = False
    number: int = 0


def within_own_folder(entries: list[Entry], path: Path) -> list[Entry]:
    """If `path` is one of Moodle's folders, or a file in one, that name says whose it is too."""
    name = (path if path.is_dir() else path.parent).resolve().name
    around = (printable(name),) if moodle.read_name(name) else ()
    return [replace(entry, parts=(*around, *entry.parts)) for entry in entries]


def as_uploads(entries: list[Entry], chapter: Chapter, directory: Directory) -> list[Upload]:
    """The files of one zip or folder, each with what its path says. It readies the directory."""
    wrappers = _count_wrappers(entries, chapter, directory)
    uploads = [_as_upload(one, chapter, min(wrappers, len(one.parts) - 1)) for one in entries]
    directory.for_chapter(chapter.id, {upload.clue for upload in uploads})
    return uploads


def _as_upload(entry: Entry, chapter: Chapter, wrappers: int) -> Upload:
    """`wrappers` is how many folders stand around all the students' own."""
    for at, part in enumerate(entry.parts, 1):
        if found := moodle.read_name(part):
            own = tuple(name for name in (found["file"], *entry.parts[at:]) if name.strip("."))
            return Upload(entry, own or (part,), Clue("moodle", found["name"], found["id"] or ""))
    parts = entry.parts[wrappers:]
    if len(parts) == 1 and (found := canvas.read_name(parts[0])) and found["file"].strip("."):
        name = found.groupdict().get("name")
        clue = Clue("anonymous" if name is None else "canvas", name or "", found["id"])
        return Upload(entry, (found["file"],), clue, bool(found["late"]), int(found["upload"] or 0))
    if len(parts) == 1:
        return Upload(entry, parts, Clue("plain", _beside_chapter(parts[0], chapter)))
    own = parts[2:] if len(parts) > 2 and parts[1] == chapter.id else parts[1:]
    return Upload(entry, own, Clue("plain", parts[0]))


def _count_wrappers(entries: list[Entry], chapter: Chapter, directory: Directory) -> int:
    """How many folders at the top hold everything, and are no student's."""
    paths = [entry.parts for entry in entries if is_work(entry.parts[-1])]
    depth = 0
    while len({path[depth] for path in paths}) == 1 and all(len(p) > depth + 1 for p in paths):
        top = paths[0][depth]
        if directory.knows(top) and top != chapter.id:
            break
        direct = [path[-1] for path in paths if len(path) == depth + 2]
        unnamed = not all(_beside_chapter(name, chapter) for name in direct)
        own = unnamed or any(path[depth + 1] == chapter.id for path in paths)
        lone = len(direct) == len(paths) == 1 and not directory.knows(
            _beside_chapter(direct[0], chapter)
        )
        if (own or lone) and not any(map(canvas.read_name, direct)):
            break
        depth += 1
    return depth


def _beside_chapter(file: str, chapter: Chapter) -> str:
    """What a file's name says apart from the chapter, its type, and that it is a copy."""
    names = "|".join(map(re.escape, sorted({chapter.id, *chapter.notebooks}, key=len)[::-1]))
    text = re.sub(rf"(?i)({names})(-\d\b)?", " ", _COPY.sub(" ", file))
    return text.strip(" ._-")


def is_work(name: str) -> bool:
    """Whether a file's name says that it is, or may hold, a notebook."""
    return ".ipynb" in name.lower() or name.lower().endswith(".zip")
