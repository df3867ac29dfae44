"""One student's files for one chapter, and which of them is the notebook to grade."""

import hashlib
import json
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from autograder.catalogue import Chapter
from autograder.classroom.store.entries import MAX_OWN_BYTES, MAX_OWN_FILES, TOO_MUCH, in_folder
from autograder.classroom.store.moments import read_moment
from autograder.classroom.store.own_notebooks import Misplaced, read_upload, written_in
from autograder.classroom.store.receipt import RECEIPT, Doubt, Receipt
from autograder.errors import UserError
from autograder.notebooks.reader import SavedNotebook, Unreadable, master
from course.support.atomic import write_atomically
from course.support.text import decoded

Files: TypeAlias = dict[str, bytes]

TIMESTAMP, SECRET = "timestamp.txt", "submission_secret.txt"
# What nbgrader's exchange needs beside a feedback page, to return it.
STAMPS = (TIMESTAMP, SECRET)
_OURS = (*STAMPS, RECEIPT)


@dataclass
class Submission:
    """The student's own files, by path, and what is known of how they came."""

    files: Files = field(default_factory=dict)
    stamps: Files = field(default_factory=dict)
    receipt: Receipt = field(default_factory=Receipt)
    modified: float = 0

    @classmethod
    def refusal(cls, name: str, why: str) -> "Submission":
        """One of which nothing could be taken."""
        return cls(receipt=Receipt(refused={name: why}))

    @classmethod
    def read(cls, folder: Path) -> "Submission":
        """What is in a folder of `submitted/`."""
        if folder.is_symlink() or not folder.is_dir():
            return cls.refusal(folder.name, "it is a link or a file, and not a folder")
        try:
            # The limits are on the student's own files, and leave room for ours and for clutter.
            entries = [one for one in in_folder(folder, 2 * MAX_OWN_FILES) if not one.is_clutter]
            own = [entry for entry in entries if entry.name not in _OURS]
            size = sum(entry.size for entry in own if not entry.refusal)
            if len(own) > MAX_OWN_FILES or size > MAX_OWN_BYTES:
                raise UserError(TOO_MUCH)
            files = {entry.name: entry.read() for entry in entries if not entry.refusal}
        except (UserError, OSError) as error:
            return cls.refusal(folder.name, str(error))
        found = cls(files, {name: files.pop(name) for name in STAMPS if name in files})
        if RECEIPT in files:
            found.receipt = Receipt.parse(files.pop(RECEIPT))
        found.receipt.refused |= {entry.name: entry.refusal for entry in entries if entry.refusal}
        found.modified = max((one.modified for one in own if not one.refusal), default=0)
        return found

    @property
    def on_disk(self) -> Files:
        """All that its folder holds."""
        return self.files | self.stamps | self.receipt.files

    def restamp(self, folder: Path) -> None:
        """Store its stamps and its receipt, in the folder that it was read from."""
        if why := self.receipt.refused.get(folder.name):
            raise UserError(f"{folder} cannot be read: {why}.")
        mirror(folder, self.stamps | self.receipt.files, _OURS)

    @property
    def digest(self) -> str:
        """Changes when the work does."""
        return digest_of(self.files)

    @property
    def doubts(self) -> dict[Doubt, str]:
        """Those of its receipt that still hold."""
        receipt = self.receipt
        return {
            kind: text
            for kind, text in receipt.doubts.items()
            if text not in receipt.accepted
            and (kind != "earlier" or receipt.earlier_work == self.digest)
        }

    def doubt_earlier(self, why: str) -> "Submission":
        """Note that these files are not the last that the student sent, unless that is known."""
        if why not in (self.receipt.doubts.get("earlier"), *self.receipt.accepted):
            self.receipt.doubts["earlier"], self.receipt.earlier_work = why, self.digest
        return self

    def doubt_unread(self, kept: str) -> "Submission":
        """The same, for an upload that has been set aside in this folder."""
        return self.doubt_earlier(f"a later upload cannot be graded, and is in {kept}")

    def timestamp(self, due: datetime | None, home_zone: str = "") -> datetime | None:
        """When it came, in UTC. For a late mark that has no time, the earliest that it can be."""
        if self.stamp:
            try:
                return read_moment(self.stamp, "UTC", home_zone)
            except UserError as error:
                raise UserError(f"in its {TIMESTAMP}, {error}") from None
        late = timedelta(seconds=self.receipt.seconds_late or 1)
        return due + late if self.receipt.late and due else None

    def has_own_time(self, due: datetime | None) -> bool:
        """Whether it has a timestamp that was not made up from a late mark."""
        # A receipt of the first release does not name its stand-in.
        first = f"{due + timedelta(seconds=1)} UTC" if due and self.receipt.late else ""
        return self.stamp not in ("", first, self.receipt.stand_in)

    @property
    def stamp(self) -> str:
        """The text of its timestamp."""
        return decoded(self.stamps.get(TIMESTAMP, b""), "replace").strip()

    def choose(self, chapter: Chapter) -> "Choice":
        """The notebooks to grade. One may be absent, unless it could be a file that is damaged."""
        readable, faults = self.notebooks(chapter)
        said = {
            name: f"{name} is {'the wrong one' if isinstance(why, Misplaced) else 'unreadable'}: "
            f"{why}"
            for name, why in faults.items()
        }
        absent = [name for name in chapter.notebooks if name not in readable]
        if not readable or (absent and _broken(faults)):
            listed = ", ".join(list(self.files)[:5]) or "nothing"
            raise UserError(
                "; ".join([*said.values()][:3]) or f"there is no notebook in it, only {listed}"
            )
        choice = Choice({}, {}, dict(self.files), [])
        for wanted, found in readable.items():
            exact, name = f"{wanted}.ipynb", _one_of(wanted, found, choice.remarks)
            if exact in faults:
                choice.remarks.append(f"{name} counts, because {said[exact]}.")
            choice.paths[wanted], choice.notebooks[wanted] = name, found[name]
            del choice.others[name]
        for wanted in absent:
            choice.notebooks[wanted] = SavedNotebook(Path(wanted), chapter, [], {})
            choice.remarks.append(not_handed_in(wanted))
        return choice

    def beside(self, notebook: str) -> Files:
        """The files in and below a notebook's folder, which its code may import or read."""
        home = notebook[: notebook.rfind("/") + 1]
        near = [name for name in self.files if name.startswith(home) and name != notebook]
        return {name.removeprefix(home): self.files[name] for name in near}

    def broken(self, chapter: Chapter) -> dict[str, str]:
        """The files that may be meant as this chapter's notebook, and why each cannot be read."""
        return _broken(self.notebooks(chapter)[1])

    def notebooks(
        self, chapter: Chapter
    ) -> tuple[dict[str, dict[str, SavedNotebook]], dict[str, Unreadable]]:
        """For each of a chapter's notebooks, the files that hold it. And why others hold none."""
        readable: dict[str, dict[str, SavedNotebook]] = {}
        faults = {name: Unreadable(why) for name, why in self.receipt.refused.items()}
        for name, data in self.files.items():
            if is_notebook(name, data) and Path(name).name not in chapter.helpers:
                try:
                    wanted, notebook = read_upload(data, Path(name), chapter)
                    readable.setdefault(wanted, {})[name] = notebook
                except Unreadable as error:
                    faults[name] = error
        return readable, faults


@dataclass(frozen=True)
class Choice:
    """By the names of a chapter's notebooks. One that is absent has no path and no cells."""

    paths: dict[str, str]
    notebooks: dict[str, SavedNotebook]
    # The submission's other files.
    others: Files
    remarks: list[str]


def not_handed_in(notebook: str) -> str:
    """The flag for one of an assignment's several."""
    return f"{notebook}.ipynb was not handed in, and earns nothing."


def _broken(faults: dict[str, Unreadable]) -> dict[str, str]:
    return {name: str(why) for name, why in faults.items() if not isinstance(why, Misplaced)}


def _one_of(wanted: str, found: dict[str, SavedNotebook], remarks: list[str]) -> str:
    """Which of the files that hold one notebook counts."""
    exact, work = f"{wanted}.ipynb", {name: work_in(one, wanted) for name, one in found.items()}
    worked = {name: cells for name, cells in work.items() if cells} or work
    name = exact if exact in worked else next(iter(worked))
    rivals = [other for other, cells in worked.items() if cells != worked[name]]
    if rivals and name != exact:
        raise UserError(
            f"{' and '.join([name, *rivals[:3]])} hold different answers, and nothing says "
            f"which counts. Rename one to {exact}"
        )
    remarks += [f"{other} holds other answers than {name}, which counts." for other in rivals]
    return name


def write_files(folder: Path, files: Files) -> None:
    """Fill a folder that nobody reads yet."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def digest_of(files: Files) -> str:
    """Changes when any of them does."""
    digests = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    return hashlib.sha256(json.dumps(digests, sort_keys=True).encode()).hexdigest()


def stamps_for(place: Path, stamps: Files) -> Files:
    """Both stamps, for a folder that `release_feedback` may read: it crashes without either.

    Work that did not come through the exchange gets an empty time, and a secret that nobody has.
    """
    kept = place / SECRET
    secret = kept.read_bytes() if kept.is_file() else secrets.token_hex(32).encode()
    return {TIMESTAMP: b"", SECRET: secret} | stamps


def mirror(place: Path, files: Files, unless_given: Iterable[str] = ()) -> None:
    """Make a folder hold these files, and none of those others. What is current stays."""
    for name in set(unless_given) - files.keys():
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


def work_in(notebook: SavedNotebook, name: str) -> list[str]:
    """What the student wrote in their form of the chapter's notebook of this name."""
    own = [one for one in notebook.chapter.own if one.name == name]
    return written_in(notebook, own[0]) if own else own_code(notebook)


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
