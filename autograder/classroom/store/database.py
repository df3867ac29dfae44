"""Where a class's gradebook is, its dated copies, and the refusal to go on without it."""

import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from nbgrader.api import Gradebook
from sqlalchemy import URL, make_url, select
from sqlalchemy.exc import ArgumentError, DatabaseError

from autograder.classroom.store.rows import STUDENTS, prepare_notes, read_note, write_note
from autograder.errors import UserError
from course.support.atomic import draft_in, write_atomically

ROSTER = Path("private") / "roster.json"
BACKUPS = Path("private") / "backups"
# The newest few copies are kept, and the last one of each of the latest few days.
KEPT_COPIES, KEPT_DAYS = 3, 5
_SQLITE = "sqlite:///"
# The key of a note by which a gradebook shows that these commands have used it.
_KNOWN = "gradebook"


def database_url(root: Path, given: str = "") -> str:
    """The gradebook's address, with a relative path taken from the class's folder."""
    # In an address, `?` and `%` mean something. In the class's own path they do not.
    given = given.replace(f"{_SQLITE}{root}/", _SQLITE, 1) or f"{_SQLITE}gradebook.db"
    try:
        url = make_url(given)
        file = _file(url)
        return (url.set(database=str(root / file)) if file else url).render_as_string(False)
    except ArgumentError:
        raise UserError(f"The setting db_url is no database's address: {given!r}.") from None
    except UnicodeError:
        raise UserError(f"The path {root} is not UTF-8, as a gradebook's must be.") from None


@contextmanager
def open_gradebook(
    root: Path, given: str, course_id: str, rebuild: bool, say: Callable[[str], None]
) -> Iterator[Gradebook]:
    """The gradebook at the address `given`, if any. With `rebuild`, a lost one is begun anew."""
    url = database_url(root, given)
    file, copies = _file(make_url(url)), _copies(root, "gradebook")
    if file and not (file.is_file() and file.stat().st_size):
        stray = None if copies else _stray(given or f"{_SQLITE}{root}/gradebook.db", course_id)
        if stray:
            write_atomically(file, _content(stray, root / "private"))
            say(f"The gradebook lay astray, in {stray.resolve()}. It has been copied to {file}.")
        elif not rebuild and (copies or _was_used(root)):
            raise UserError(_lost(f"The gradebook {file} is missing or empty.", root))
    try:
        with Gradebook(url, course_id) as book:
            prepare_notes(book)
            if not read_note(book, _KNOWN):
                is_bare = not book.db.execute(select(STUDENTS)).first()
                if not rebuild and (copies or (is_bare and _has_students(root))):
                    said = f"The gradebook {file or ''} is not the one that this class had."
                    raise UserError(_lost(said, root))
                write_note(book, _KNOWN, "1")
                book.db.commit()
            _keep_copies(root, file)
            yield book
        _keep_copies(root, file)
    except (DatabaseError, sqlite3.DatabaseError) as error:
        cause = getattr(error, "orig", error)
        advice = f" Its latest copy is {copies[-1]}." if copies else ""
        raise UserError(f"The gradebook cannot be used: {cause}.{advice}") from None


@contextmanager
def trial_gradebook(root: Path, given: str, course_id: str) -> Iterator[Gradebook]:
    """A copy of it, or an empty one for a class that has never had any."""
    if not (file := _file(make_url(database_url(root, given)))):
        raise UserError("A dry run needs a gradebook that is an SQLite file.")
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "gradebook.db")
        try:
            if file.is_file() and file.stat().st_size:
                copy.write_bytes(_content(file, Path(scratch)))
            elif _was_used(root):
                raise UserError(_lost(f"The gradebook {file} is missing or empty.", root))
        except sqlite3.DatabaseError as error:
            raise UserError(f"The gradebook cannot be used: {error}.") from None
        with Gradebook(database_url(Path(scratch)), course_id) as book:
            prepare_notes(book)
            yield book


def way_back(root: Path, name: str) -> str:
    """How to get the gradebook or the roster back."""
    copies = _copies(root, name)
    return f"Put it back, or copy {copies[-1]} to its place." if copies else "Put it back."


def _lost(what: str, root: Path) -> str:
    return (
        f"{what} It holds the marks and comments given by hand, the due dates and the extensions. "
        f"{way_back(root, 'gradebook')} To go on without all those, run `loopbook class init` with "
        "--rebuild."
    )


def _file(url: URL) -> Path | None:
    is_file = url.get_backend_name() == "sqlite" and "uri" not in url.query
    return Path(url.database) if is_file and url.database and url.database != ":memory:" else None


def _was_used(root: Path) -> bool:
    places = (ROSTER, "private/results", "autograded")
    return any((root / place).exists() for place in places)


def _has_students(root: Path) -> bool:
    return (root / ROSTER).is_file() and b'"id"' in (root / ROSTER).read_bytes()


def _stray(address: str, course_id: str) -> Path | None:
    """This class's gradebook where the address leads as it stands, as it did for nbgrader."""
    with suppress(sqlite3.Error, ArgumentError):
        if (file := _file(make_url(address))) and file.is_file():
            with closing(sqlite3.connect(file)) as db:
                found = db.execute("SELECT 1 FROM course WHERE id = ?", [course_id]).fetchone()
            return file if found else None
    return None


def _content(file: Path, scratch: Path) -> bytes:
    """As of one moment, though Formgrader may be writing."""
    with draft_in(scratch) as copy:
        with closing(sqlite3.connect(file)) as db, closing(sqlite3.connect(copy)) as target:
            target.execute("PRAGMA journal_mode = OFF")
            db.backup(target)
        return copy.read_bytes()


def _copies(root: Path, name: str) -> list[Path]:
    return sorted((root / BACKUPS).glob(f"{name}-*"))


def _keep_copies(root: Path, gradebook: Path | None) -> None:
    if gradebook:
        _keep_copy(root, "gradebook", ".db", _content(gradebook, root / "private"))
    if (root / ROSTER).is_file() and (roster := (root / ROSTER).read_bytes()).endswith(b"]"):
        _keep_copy(root, "roster", ".json", roster)


def _keep_copy(root: Path, name: str, suffix: str, content: bytes) -> None:
    copies = _copies(root, name)
    if copies and copies[-1].read_bytes() == content:
        return
    new = root / BACKUPS / f"{name}-{datetime.now(UTC):%Y-%m-%dT%H%M%S.%fZ}{suffix}"
    write_atomically(new, content)
    last_of_day = {copy.name.partition("T")[0]: copy for copy in [*copies, new]}
    kept = {*[*copies, new][-KEPT_COPIES:], *list(last_of_day.values())[-KEPT_DAYS:]}
    for copy in set(copies) - kept:
        copy.unlink()
