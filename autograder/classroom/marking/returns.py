"""`loopbook class marks`: takes each row of a sheet that is still true of the class."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from autograder.catalogue import Chapter
from autograder.classroom.intake.uploads import Notice
from autograder.classroom.marking.sheets import MARKING, still_out
from autograder.classroom.marking.slips import (
    COMMENT,
    KEY,
    MARK,
    SHOWN,
    Slip,
    keep,
    sign_of,
    slip_for,
)
from autograder.classroom.results.grade import Part
from autograder.classroom.results.grades import everyone, grades_of
from autograder.classroom.store.assignment import assignment_in
from autograder.classroom.store.folder import ClassFolder, find_chapter
from autograder.classroom.store.frozen import frozen_in, way_to_thaw
from autograder.classroom.store.gradebook import Ledger
from autograder.classroom.store.policy import POLICY
from autograder.classroom.store.rows import one_transaction
from autograder.classroom.store.spreadsheet import read_table, read_text
from autograder.errors import UserError
from course.support.text import clip, count

# With three decimals, a comma may as well stand for thousands, so those are not read.
_NUMBER = re.compile(r"\d{1,6}|\d{0,6}\.\d+|\d{0,6},\d\d?")
_SPOILT = re.compile(r"#[¿¡]?(?:[^\Wa-z]|/){2,15}[?!]|Err:\d+")
_NO_COMMENT = "-"


@dataclass(frozen=True)
class _Entry:
    line: int
    key: str
    mark: str
    comment: str
    shown: tuple[str, ...]


def take_sheets(
    folder: ClassFolder, files: list[Path], encoding: str | None, warn: Callable[[str], None]
) -> Iterator[Notice]:
    """If any file is no sheet, nothing is taken. A row that is refused holds back no other."""
    sheets = {file: _read(file, encoding, warn) for file in files}
    book = _Marks(folder, [entry for entries in sheets.values() for entry in entries])
    for file, entries in sheets.items():
        filled = [entry for entry in entries if entry.mark or entry.comment]
        if strays := [entry.line for entry in entries if book.is_anothers(entry)]:
            yield Notice(
                f"{file}: no row is taken. Line {strays[0]} has the key of another row, as when a "
                "sheet is sorted without its keys.",
                problem=True,
            )
            continue
        taken, refused, notices = 0, 0, []
        with one_transaction(folder.book):
            for entry in filled:
                try:
                    is_news, change = book.take(entry)
                    taken += is_news
                    notices += [Notice(f"{file}, line {entry.line}: {change}.")] * bool(change)
                except UserError as error:
                    refused += 1
                    notices.append(Notice(f"{file}, line {entry.line}: {error}.", problem=True))
        yield from notices
        yield Notice(
            f"{file}: {count(taken, 'row')} taken, {len(filled) - taken - refused} here "
            f"already, {refused} refused, {len(entries) - len(filled)} blank."
        )
    yield from (Notice(still_out(folder, chapter)) for chapter in book.chapters)


def _read(file: Path, encoding: str | None, warn: Callable[[str], None]) -> list[_Entry]:
    try:
        if not file.is_file():
            raise UserError(
                f"there is no such file. `sheets` writes them in the class's {MARKING}/"
            )
        (_, header), *rows = read_table(read_text(file, encoding, warn), _merit, COMMENT)
        headings = [heading.casefold() for heading in header]
        if wrong := [name for name in (KEY, MARK, COMMENT) if headings.count(name) != 1]:
            raise UserError(f"it needs one column `{wrong[0]}`, as `loopbook class sheets` wrote")
        entries = []
        for line, cells in rows:
            row = dict(zip(headings, [*cells, *[""] * len(header)], strict=False))
            if any(cells[len(header) :]) or (len(cells) > len(header) and row[COMMENT].isdigit()):
                raise UserError(f"line {line} has more cells than the header. Put 2,5 in quotes")
            shown = tuple(row.get(name, "") for name in SHOWN)
            entries.append(_Entry(line, row[KEY].casefold(), row[MARK], row[COMMENT], shown))
    except UserError as error:
        raise UserError(
            f"No mark was taken, because of {file}: {str(error).rstrip('.')}."
        ) from None
    return [entry for entry in entries if entry.key != KEY]


def _merit(cells: list[str]) -> int:
    return len({KEY, MARK} & {cell.casefold() for cell in cells})


class _Marks:
    """The gradebook, and the parts of each grade that are graded as the work now stands."""

    def __init__(self, folder: ClassFolder, entries: list[_Entry]) -> None:
        self._folder = folder
        self._parts: dict[str, dict[tuple[str, str], Part]] = {}
        self._said: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for entry in (entry for entry in entries if entry.mark or entry.comment):
            self._said[entry.key].add((entry.mark, entry.comment))
        self._sent = {entry.key: slip_for(folder.book, entry.key) for entry in entries}
        self._shown = {one for slip in self._sent.values() if slip for one in enumerate(slip.shown)}

    @property
    def chapters(self) -> list[Chapter]:
        """Those that any row has reached."""
        return [self._folder.chapters[name] for name in self._parts]

    def is_anothers(self, entry: _Entry) -> bool:
        """A spreadsheet may spoil a cell, but only a number into that of another row."""
        if not (sent := self._sent[entry.key]):
            return False
        for at, (cell, own) in enumerate(zip(entry.shown, sent.shown, strict=False)):
            is_number = not any(map(str.isalpha, cell))
            is_own_id = cell == sent.student.lstrip("0")
            may_be_spoilt = is_number and (SHOWN[at] != "student" or is_own_id or not cell)
            if not may_be_spoilt and sign_of(cell) != own and (at, sign_of(cell)) in self._shown:
                return True
        return False

    def take(self, entry: _Entry) -> tuple[bool, str]:
        """Whether the row changed anything, and what to say if it replaced a mark."""
        if not (sent := slip_for(self._folder.book, entry.key)):
            raise UserError(f"{clip(entry.key)!r} is not the key of any row of this class's sheets")
        try:
            self._expect_sound(entry, sent)
            taken = self._take(entry, sent)
        except UserError as error:
            raise UserError(f"{sent.student}'s {sent.cell} is not marked: {error}") from None
        if not taken or sent.mark in (None, taken.mark):
            return bool(taken), ""
        return True, f"{sent.student}'s {sent.cell} goes from {sent.mark:g} to {taken.mark:g}"

    def _expect_sound(self, entry: _Entry, sent: Slip) -> None:
        if len(self._said[entry.key]) > 1:
            raise UserError("another row has the same key, and says something else")
        if _SPOILT.fullmatch(entry.comment):
            raise UserError(
                f"a spreadsheet took the comment for a formula, and left {entry.comment}"
            )

    def _take(self, entry: _Entry, sent: Slip) -> Slip | None:
        """A blank mark or comment leaves what is there. None if nothing changes."""
        chapter = find_chapter(sent.chapter, self._folder.chapters)
        if frozen_in(self._folder.book, chapter):
            raise UserError(way_to_thaw(chapter))
        ledger = Ledger(self._folder.book, chapter)
        part = self._parts_in(sent.chapter).get((sent.student, sent.cell))
        if not (part and (record := ledger.read(sent.student))):
            raise UserError(self._why_not_counted(sent))
        now = Slip.of(sent.marker, sent.chapter, sent.student, part.scored, record)
        if (now.judged, now.points) != (sent.judged, sent.points):
            what = "the answer has" if now.judged != sent.judged else "its points have"
            raise UserError(f"{what} changed since this sheet went out. Make new sheets")
        points = _points(entry.mark, now.points)
        mark = now.mark if points is None else points
        comment = "" if entry.comment == _NO_COMMENT else entry.comment or now.comment
        wanted = replace(sent, mark=mark, comment=comment)
        if wanted == now and not (points is not None and record.marks[sent.cell].is_outdated):
            return None
        if now != sent:
            raise UserError(
                "somebody else has marked it or commented since. To change that, use Formgrader"
            )
        if mark != now.mark and any(
            mark == old and entry.comment in ("", said) for old, said in sent.replaced
        ):
            raise UserError(
                f"{mark:g} was corrected to {now.mark:g}, so this may be an older copy of the "
                "sheet. To go back, change the comment too, or use Formgrader"
            )
        ledger.give(sent.student, sent.cell, points, comment)
        if not (now.mark is None or record.marks[sent.cell].is_outdated):
            wanted = replace(wanted, replaced=(*sent.replaced, (now.mark, now.comment)))
        keep(self._folder.book, entry.key, wanted)
        return wanted

    def _why_not_counted(self, sent: Slip) -> str:
        policy = self._folder.policy
        student = policy.student(sent.student)
        if sent.cell in policy.chapter(sent.chapter).drop:
            return f"it is dropped, by {POLICY}"
        if sent.chapter in student.excused or not student.enrolled:
            return f"they are {'excused' if student.enrolled else 'not enrolled'}, by {POLICY}"
        return (
            "it is not graded as it now stands. Run `loopbook class grade`, and give this sheet "
            "again. If that does not help, make new sheets"
        )

    def _parts_in(self, chapter: str) -> dict[tuple[str, str], Part]:
        if chapter not in self._parts:
            folder = self._folder
            grades = grades_of(
                folder, assignment_in(folder, folder.chapters[chapter]), everyone(folder)
            )
            self._parts[chapter] = {
                (grade.holder, part.scored.name): part for grade in grades for part in grade.parts
            }
        return self._parts[chapter]


def _points(text: str, most: float) -> float | None:
    if not text:
        return None
    if not _NUMBER.fullmatch(text) or (points := float(text.replace(",", "."))) > most:
        raise UserError(f"its mark is {clip(text)!r}, and must be a number from 0 to {most:g}")
    return points
