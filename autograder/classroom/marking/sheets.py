"""`loopbook class sheets`: shares out the answers that wait for a person."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from autograder.catalogue import Chapter
from autograder.classroom.marking.slips import (
    COMMENT,
    KEY,
    MARK,
    SHOWN,
    Slip,
    keep,
    key_of,
    sign_of,
    slip_for,
)
from autograder.classroom.results.grade import Grade, Part
from autograder.classroom.results.grades import everyone, grades_of
from autograder.classroom.store.assignment import assignment_in
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.gradebook import Ledger
from autograder.classroom.store.master import read_source
from autograder.classroom.store.person import as_id
from autograder.classroom.store.rows import read_note, write_note
from autograder.classroom.store.spreadsheet import ExportRow, for_people
from autograder.errors import UserError
from autograder.notebooks.cells import Cell
from autograder.notebooks.reader import read_notebook
from autograder.notebooks.stubs import solved
from course.support.atomic import write_atomically
from course.support.json_data import Json
from course.support.text import count, encodable

MARKING = "marking"
# Excel holds 32,767 characters in a cell, and counts some as two.
MAX_ANSWER = 16_000
_HEADER: ExportRow = [KEY, *SHOWN, "out of", MARK, COMMENT, "earlier"]
_SHARE = "markers "
_IN_FORMGRADER = "[Loopbook: see {} in Formgrader.]"


def write_sheets(folder: ClassFolder, chapter: Chapter, names: list[str]) -> Iterator[str]:
    """Write a sheet for each marker, and a guide for all. Yields what to tell the instructor."""
    markers = [as_id(name) for name in names]
    if not all(markers) or len({one.casefold() for one in markers}) < len(markers):
        raise UserError("Each marker needs a name of their own, with a letter or a digit in it.")
    assignment, ledger = assignment_in(folder, chapter), Ledger(folder.book, chapter)
    questions = [one.name for one in assignment.counted if one.kind == "manual"]
    if not questions:
        raise UserError(f"{chapter.id} has no cell that a person marks.")
    sheets: dict[str, list[ExportRow]] = {marker: [] for marker in markers}
    waiting: dict[str, list[Part]] = {}
    ungraded, again = set(), 0
    for grade in grades_of(folder, assignment, everyone(folder)):
        record = ledger.read(grade.holder)
        if grade.status == "ungraded" or (record and _unmarked(grade) and not record.basis.judged):
            ungraded.add(grade.holder or grade.person.id)
        elif _unmarked(grade):
            waiting[grade.holder] = _unmarked(grade)
    for student, marker in _shared_out(folder, chapter, list(waiting), markers).items():
        record = ledger.read(student)
        cells = {
            chapter.prefix(name) + cell.grade_id: cell
            for name in chapter.notebooks
            if folder.autograded(student, chapter, name).exists()
            for cell in read_notebook(folder.autograded(student, chapter, name), chapter).cells
        }
        assert record
        for part in waiting[student]:
            slip = Slip.of(marker, chapter.id, student, part.scored, record)
            shown = student, slip.cell, _answer(cells.get(slip.cell))
            slip = replace(slip, shown=tuple(map(sign_of, shown)))
            again += bool(slip_for(folder.book, key := key_of(slip)))
            keep(folder.book, key, slip)
            sheets[marker].append([key, *shown, slip.points, None, None, _earlier(slip)])
    folder.book.db.commit()
    place = folder.root / MARKING / chapter.id
    for marker, rows in sheets.items():
        if rows:
            rows.sort(key=lambda row: questions.index(str(row[2])))
            file = _write_beside(place / f"{marker}.csv", for_people([_HEADER, *rows]))
            yield f"{file} has {count(len(rows), 'answer')}."
    if again:
        yield f"Of those answers, {again} went out before, and are still without a mark."
    if waiting:
        guide = _write_beside(place / "guide.md", _guide(folder, chapter, questions))
        yield f"{guide} has the questions and your model answers."
        yield f"When `{MARK}` and `{COMMENT}` are filled in, run `loopbook class marks DIR SHEET`."
    else:
        yield f"No answer in {chapter.id} waits for a mark."
    if ungraded:
        yield f"Left out, until `loopbook class grade` succeeds: {count(len(ungraded), 'hand-in')}."


def still_out(folder: ClassFolder, chapter: Chapter) -> str:
    """A sentence on the answers that wait for a mark, and on who has them."""
    markers = _last_share(folder, chapter).get("students", {})
    grades = grades_of(folder, assignment_in(folder, chapter), everyone(folder))
    load = Counter[str]()
    for student, parts in {grade.holder: _unmarked(grade) for grade in grades}.items():
        load += Counter({markers.get(student, "nobody yet"): len(parts)})
    whose = ", ".join(f"{number} with {marker}" for marker, number in load.most_common())
    return (
        f"{chapter.id}: {count(load.total(), 'answer')} still to mark"
        + f" ({whose})" * bool(whose)
        + "."
    )


def _unmarked(grade: Grade) -> list[Part]:
    manual = [part for part in grade.parts if part.scored.kind == "manual"]
    return [part for part in manual if part.mark.points is None or part.mark.is_outdated]


def _last_share(folder: ClassFolder, chapter: Chapter) -> Json:
    share: Json = json.loads(read_note(folder.book, _SHARE + chapter.id) or "{}")
    return share


def _shared_out(
    folder: ClassFolder, chapter: Chapter, students: list[str], markers: list[str]
) -> dict[str, str]:
    """Among the same markers, each keeps their students. A new one goes to who has the fewest."""
    before = _last_share(folder, chapter)
    known: dict[str, str] = before["students"] if before.get("markers") == sorted(markers) else {}
    load = Counter(known.values())
    for student in students:
        if student not in known:
            known[student] = min(markers, key=load.__getitem__)
            load[known[student]] += 1
    write_note(
        folder.book,
        _SHARE + chapter.id,
        json.dumps({"markers": sorted(markers), "students": known}),
    )
    return {student: known[student] for student in students}


def _answer(cell: Cell | None) -> str:
    if cell is None:
        return "[Loopbook: its notebook was not handed in.]"
    answer = cell.source
    if cell.raw["metadata"]["nbgrader"].get("task"):
        answer = _IN_FORMGRADER.format("the whole notebook")
    elif len(answer) > MAX_ANSWER or cell.raw.get("attachments"):
        what = "the rest" if len(answer) > MAX_ANSWER else "its pictures"
        answer = f"{_IN_FORMGRADER.format(what)}\n{answer[:MAX_ANSWER]}"
    return answer


def _earlier(slip: Slip) -> str:
    earlier = [f"Marked {slip.mark:g}, before a change."] if slip.mark is not None else []
    return " ".join([*earlier, slip.comment]).strip()


def _guide(folder: ClassFolder, chapter: Chapter, questions: list[str]) -> str:
    """A question is taken to be the last text above its answer."""
    parts = []
    for notebook in chapter.notebooks:
        cells = [Cell(0, cell) for cell in read_source(folder.source(chapter, notebook)).cells]
        above = ""
        for cell in cells:
            if (name := chapter.prefix(notebook) + cell.grade_id) in questions:
                parts.append(f"# {name}\n\n{above}\n\n---\n\n{solved(cell.source)}\n")
            elif not cell.is_code:
                above = cell.source
    return encodable("\n".join(parts))


def _write_beside(file: Path, text: str) -> Path:
    """A file that is there may have marks in it, so another text gets another name."""
    free, number = file, 1
    while free.exists() and free.read_bytes() != text.encode():
        number += 1
        free = file.with_name(f"{file.stem} ({number}){file.suffix}")
    write_atomically(free, text)
    return free
