"""One student's files for one chapter, and which of them is the notebook to grade."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from nbgrader.utils import parse_utc

from autograder.catalogue import Chapter
from autograder.classroom.store.entries import MAX_OWN_BYTES, MAX_OWN_FILES, in_folder
from autograder.errors import UserError
from autograder.notebooks.reader import SavedNotebook, Unreadable, master, parse_notebook
from course.support.atomic import write_atomically

Files: TypeAlias = dict[str, bytes]

TIMESTAMP = "timestamp.txt"
# What nbgrader's exchange needs beside a feedback page, to return it.
STAMPS = (TIMESTAMP, "submission_secret.txt")
RECEIPT = "loopbook_receipt.json"


@dataclass
class Submission:
    """The student's own files, by path, and what is known of how they came."""

    files: Files = field(default_factory=dict)
    stamps: Files = field(default_factory=dict)
    # Files that were not taken, each with the reason.
    refused: dict[str, str] = field(default_factory=dict)
    late: bool = False
    # Canvas's number for the latest upload.
    number: int = 0
    modified: float = 0

    @classmethod
    def read(cls, folder: Path) -> "Submission":
        """What is in a folder of `submitted/`."""
        if folder.is_symlink() or not folder.is_dir():
            return cls(refused={folder.name: "it is a link or a file, and not a folder"})
        try:
            entries = [one for one in in_folder(folder, MAX_OWN_FILES) if not one.is_clutter]
            if sum(entry.size for entry in entries if not entry.refusal) > MAX_OWN_BYTES:
                raise UserError(f"it holds more than {MAX_OWN_BYTES >> 20} MB")
            files = {entry.name: entry.read() for entry in entries if not entry.refusal}
        except (UserError, OSError) as error:
            return cls(refused={folder.name: str(error)})
        found = cls(files, {name: files.pop(name) for name in STAMPS if name in files})
        found.refused = {entry.name: entry.refusal for entry in entries if entry.refusal}
        found.modified = max((one.modified for one in entries if one.name in files), default=0)
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            receipt = json.loads(files.pop(RECEIPT))
            found.late, found.number = bool(receipt["late"]), int(receipt["number"])
            found.refused |= {str(name): str(why) for name, why in dict(receipt["refused"]).items()}
        return found

    @property
    def on_disk(self) -> Files:
        """All that its folder holds."""
        receipt = {"late": self.late, "number": self.number, "refused": self.refused}
        receipts = {RECEIPT: json.dumps(receipt).encode()} if any(receipt.values()) else {}
        return self.files | self.stamps | receipts

    @property
    def digest(self) -> str:
        """Changes when the work does."""
        digests = {name: hashlib.sha256(data).hexdigest() for name, data in self.files.items()}
        return hashlib.sha256(json.dumps(digests, sort_keys=True).encode()).hexdigest()

    def timestamp(self, due: datetime | None) -> datetime | None:
        """When it came, in UTC. A late mark has no time, so it counts as one second late."""
        if text := self.stamps.get(TIMESTAMP, b"").decode("utf-8-sig", "replace").strip():
            try:
                moment: datetime = parse_utc(text)
            except (ValueError, OverflowError):
                raise UserError(f"its {TIMESTAMP} holds no date: {text[:40]!r}") from None
            return moment
        return due + timedelta(seconds=1) if self.late and due else None

    def choose(self, chapter: Chapter) -> tuple[str, SavedNotebook, list[str]]:
        """The notebook to grade: its path, its content, and what to remark on the choice."""
        readable, faults = self.notebooks(chapter)
        if not readable:
            said = [f"{name} is unreadable: {why}" for name, why in faults.items()]
            listed = ", ".join(list(self.files)[:5]) or "nothing"
            raise UserError("; ".join(said[:3]) or f"there is no notebook in it, only {listed}")
        exact = f"{chapter.id}.ipynb"
        worked = {name: one for name, one in readable.items() if own_code(one)} or readable
        name = exact if exact in worked else next(iter(worked))
        rivals = [other for other, one in worked.items() if own_code(one) != own_code(worked[name])]
        if rivals and name != exact:
            raise UserError(
                f"{' and '.join([name, *rivals[:3]])} hold different answers, and nothing says "
                f"which counts. Rename one to {exact}"
            )
        remarks = [f"{other} holds other answers than {name}, which counts." for other in rivals]
        if exact in faults:
            remarks.append(f"{name} counts, because {exact} is unreadable: {faults[exact]}.")
        return name, worked[name], remarks

    def beside(self, notebook: str) -> Files:
        """The files in and below a notebook's folder, which its code may import or read."""
        home = notebook[: notebook.rfind("/") + 1]
        near = [name for name in self.files if name.startswith(home) and name != notebook]
        return {name.removeprefix(home): self.files[name] for name in near}

    def notebooks(self, chapter: Chapter) -> tuple[dict[str, SavedNotebook], dict[str, str]]:
        """This chapter's notebooks, and for each other file that should be one, why it is not."""
        readable, faults = {}, dict(self.refused)
        for name, data in self.files.items():
            if is_notebook(name, data):
                try:
                    notebook = parse_notebook(data, Path(name))
                    if notebook.chapter != chapter:
                        raise Unreadable(f"it is chapter {notebook.chapter.id}, not {chapter.id}")
                    readable[name] = notebook
                except Unreadable as error:
                    faults[name] = str(error)
        return readable, faults


def write_files(folder: Path, files: Files) -> None:
    """Fill a folder that nobody reads yet."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def mirror(place: Path, files: Files) -> None:
    """Make a student's folder hold these files and no outdated stamps. What is current stays."""
    for name in set(STAMPS) - files.keys():
        (place / name).unlink(missing_ok=True)
    for name, content in files.items():
        if not (place / name).is_file() or (place / name).read_bytes() != content:
            write_atomically(place / name, content)


def is_notebook(name: str, data: bytes) -> bool:
    """Browsers and mail programs add `.txt` or `.json` to a notebook's name, or drop its end."""
    path = PurePosixPath(name.lower())
    if path.suffix.startswith(".ipynb"):
        return True
    return path.suffix in ("", ".json", ".txt") and (".ipynb" in path.name or b'"cells"' in data)


def own_code(notebook: SavedNotebook) -> list[str]:
    """The code cells that differ from the starter's."""
    given = {cell.source.strip() for cell in master(notebook.chapter)} | {""}
    # An earlier release may have worded a cell otherwise.
    touched = [cell for cell in notebook.cells if cell.is_edited or cell.role == "answer"]
    sources = [cell.source.strip() for cell in touched if cell.is_code]
    return [text for text in sources if text not in given and not _is_check_call(text)]


def _is_check_call(source: str) -> bool:
    """A class's own points and hidden checks make these cells differ from the starter's."""
    lines = filter(None, source.splitlines())
    return all(line.startswith(("check", "from autograder")) for line in lines)
