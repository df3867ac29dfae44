"""Writes Moodle's grading worksheet, filled in, for each chapter that came from Moodle."""

from collections.abc import Iterator

from autograder.classroom.lms import moodle
from autograder.classroom.lms.grade_file import Column, Grades
from autograder.classroom.lms.moodle_worksheet import filled
from autograder.classroom.store.folder import EXPORTS, ClassFolder
from autograder.classroom.store.person import WorksheetRow
from autograder.classroom.store.policy import POLICY
from autograder.classroom.store.spreadsheet import csv_text
from course.support.atomic import write_atomically
from course.support.text import clip, count, encodable


def write_worksheets(folder: ClassFolder, columns: list[Column], grades: Grades) -> Iterator[str]:
    """No old file outlives its grades. Yields what to tell the instructor."""
    by_chapter = {column.chapter: column for column in columns}
    for chapter in folder.chapters:
        file = folder.root / EXPORTS / f"moodle_worksheet_{chapter}.csv"
        rows: list[tuple[WorksheetRow, str, float]] = []
        unknown = []
        for person, own in grades.items():
            if isinstance(points := own.get(chapter, ""), str):
                continue
            if row := moodle.row_for(person, folder.receipt(person.id, chapter), chapter):
                rows.append((row, person.name, float(by_chapter[chapter].scaled(points))))
            else:
                unknown.append(person.id)
        if not rows:
            file.unlink(missing_ok=True)
            continue
        write_atomically(file, encodable(csv_text(filled(rows))))
        yield f"{file.name} has {count(len(rows), 'grade')}, for Upload grading worksheet."
        if (sheets := len({row.sheet for row, *_ in rows} - {""})) > 1:
            yield f"  They are of {sheets} assignments. Upload it, and the feedback, to each."
        if unknown:
            yield f"  It lacks those whose number is not known: {clip(', '.join(unknown), 300)}."
        yield from _on_points(by_chapter[chapter], rows)


def _on_points(column: Column, rows: list[tuple[WorksheetRow, str, float]]) -> Iterator[str]:
    theirs = next((float(row.maximum) for row, *_ in rows if row.maximum), column.worth)
    if theirs != column.worth:
        yield (
            f"  Its grades are out of {column.worth:g}, and Moodle's out of {theirs:g}. Before you "
            f"upload it, put lms = {{ points = {theirs:g} }} under [chapters.{column.chapter}] in "
            f"{POLICY}, and export again."
        )
    elif above := sum(points > theirs for *_, points in rows):
        yield f"  Moodle will skip {count(above, 'grade')} that extra credit lifts over {theirs:g}."
