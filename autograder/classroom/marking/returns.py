"""`loopbook class marks`: takes each row of a sheet that is still true of the class."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from autograder.classroom.intake.uploads import Notice
from autograder.classroom.marking.slips import COMMENT, KEY, MARK, Slip, keep, slip_for
from autograder.classroom.results.grades import Part, everyone, grades_of
from autograder.classroom.store.assignment import assignment_in
from autograder.classroom.store.folder import ClassFolder, find_chapter
from autograder.classroom.store.frozen import frozen_in, way_to_thaw
from autograder.classroom.store.gradebook import Ledger
from autograder.classroom.store.rows import one_transaction
from autograder.classroom.store.spreadsheet import read_table, read_text
from autograder.errors import UserError
from course.support.text import clip, count

# With three decimals, a comma may as well stand for thousands, so those are not read.
_NUMBER = re.compile(r"\d{1,6}|\d{0,6}\.\d+|\d{0,6},\d\d?")
_SPOILT = re.compile(r"#[A-Z/0]+[?!]|Err:\d+")


@dataclass(frozen=True)
class _Entry:
    line: int
    key: str
    mark: str
    comment: str


def take_sheets(
    folder: ClassFolder, files: list[Path], encoding: str | None, warn: Callable[[str], None]
) -> Iterator[Notice]:
    """If any file is no sheet, nothing is taken. A row that is refused holds back no other."""
    sheets = {file: _read(file, encoding, warn) for file in files}
    book = _Marks(folder)
    for file, entries in sheets.items():
        filled = [entry for entry in entries if entry.mark or entry.comment]
        said: dict[str, set[tuple[str, str]]] = {}
        for entry in filled:
            said.setdefault(entry.key, set()).add((entry.mark, entry.comment))
        taken, refusals = 0, []
        with one_transaction(folder.book):
            for entry in filled:
                try:
                    if entry.key and len(said[entry.key]) > 1:
                        raise UserError("another row has the same key, and says something else")
                    taken += book.take(entry)
                except UserError as error:
                    refusals.append(Notice(f"{file}, line {entry.line}: {error}.", problem=True))
        yield from refusals
        yield Notice(
            f"{file}: {count(taken, 'row')} taken, {len(filled) - taken - len(refusals)} here "
            f"already, {len(refusals)} refused, {len(entries) - len(filled)} blank."
        )


def _read(file: Path, encoding: str | None, warn: Callable[[str], None]) -> list[_Entry]:
    text = read_text(file, encoding, warn)
    try:
        (_, header), *rows = read_table(text, _merit, COMMENT)
        headings = [heading.casefold() for heading in header]
        if wrong := [name for name in (KEY, MARK, COMMENT) if headings.count(name) != 1]:
            raise UserError(f"it needs one column `{wrong[0]}`, as `loopbook class sheets` wrote")
        entries = []
        for line, cells in rows:
            if any(cells[len(header) :]):
                raise UserError(f"line {line} has more cells than the header")
            row = dict(zip(headings, [*cells, *[""] * len(header)], strict=False))
            entries.append(_Entry(line, row[KEY].casefold(), row[MARK], row[COMMENT]))
    except UserError as error:
        raise UserError(f"No mark was taken, because of {file}: {error}.") from None
    return [entry for entry in entries if entry.key != KEY]


def _merit(cells: list[str]) -> int:
    return len({KEY, MARK} & {cell.casefold() for cell in cells})


class _Marks:
    """The gradebook, and the parts of each grade that are graded as the work now stands."""

    def __init__(self, folder: ClassFolder) -> None:
        self._folder = folder
        self._parts: dict[str, dict[tuple[str, str], Part]] = {}

    def take(self, entry: _Entry) -> bool:
        """Whether the row changed anything. A blank mark or comment leaves what is there."""
        if not (sent := slip_for(self._folder.book, entry.key)):
            raise UserError(f"{clip(entry.key)!r} is not the key of any row of this class's sheets")
        try:
            return self._take(entry, sent)
        except UserError as error:
            raise UserError(f"{sent.student}'s {sent.cell} is not marked: {error}") from None

    def _take(self, entry: _Entry, sent: Slip) -> bool:
        ledger = Ledger(
            self._folder.book, chapter := find_chapter(sent.chapter, self._folder.chapters)
        )
        if frozen_in(self._folder.book, chapter):
            raise UserError(way_to_thaw(chapter))
        part = self._parts_in(sent.chapter).get((sent.student, sent.cell))
        if not (part and (record := ledger.read(sent.student))):
            raise UserError(
                "it does not count, or is not graded as it now stands. Run `loopbook class grade`, "
                "and give this sheet again"
            )
        now = Slip.of(sent.marker, sent.chapter, sent.student, part.scored, record)
        if (now.judged, now.points) != (sent.judged, sent.points):
            what = "the answer has" if now.judged != sent.judged else "its points have"
            raise UserError(f"{what} changed since this sheet went out. Make new sheets")
        points = _points(entry.mark, now.points)
        if _SPOILT.fullmatch(entry.comment):
            raise UserError(
                f"a spreadsheet took the comment for a formula, and left {entry.comment}"
            )
        mark = now.mark if points is None else points
        wanted = replace(now, mark=mark, comment=entry.comment or now.comment)
        if wanted == now and not (points is not None and record.marks[sent.cell].is_outdated):
            return False
        if now != sent:
            raise UserError(
                "somebody else has marked it or commented since. To change that, use Formgrader"
            )
        ledger.give(sent.student, sent.cell, points, entry.comment)
        keep(self._folder.book, entry.key, wanted)
        return True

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
