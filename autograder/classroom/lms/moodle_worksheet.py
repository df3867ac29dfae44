"""Moodle's grading worksheet on its way back, with a grade in each row.

Moodle wants three columns, under the headings that it gave them. It gets no column of comments,
where a blank would erase one.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

from autograder.classroom.lms.moodle import LABELS, WORDS
from autograder.classroom.store.person import WorksheetRow
from autograder.classroom.store.spreadsheet import ExportRow

_ENGLISH = ("Identifier", "Grade", "Last modified (grade)")
_NUMBER = re.compile(r"\d{1,9}([.,]\d{1,9})?")


def with_form(row: WorksheetRow, header: list[str], cells: list[str], key: int) -> WorksheetRow:
    """The row, with what it needs to go back. `key` is the place of its identifier.

    The date's heading has many translations. In each it is the last that ends in a bracket.
    """
    pairs = list(zip(header, [*cells, *[""] * len(header)], strict=False))
    at = next((at for at, heading in enumerate(header) if heading in WORDS["grade"]), len(header))
    grade, after = pairs[at : at + 1] or [(_ENGLISH[1], "")], pairs[at + 1 :]
    dates = [
        (heading, cell)
        for heading, cell in after
        if heading.endswith((")", "\uff09")) and heading not in WORDS["time_heading"]
    ]
    form = (pairs[key], grade[0], dates[-1] if dates else (_ENGLISH[2], ""))
    maximum = after[0][1] if after and _NUMBER.fullmatch(after[0][1]) else ""
    return replace(row, form=form, maximum=maximum.replace(",", "."))


def filled(rows: Iterable[tuple[WorksheetRow, str, float]]) -> list[ExportRow]:
    """From each student's row, name and grade. Moodle ignores the name, which is for the reader."""
    table: list[ExportRow] = []
    for row, name, points in rows:
        english = zip(_ENGLISH, (f"{LABELS[0]} {row.number}", "", ""), strict=True)
        key, grade, date = row.form or english
        table = table or [[key[0], "Full name", grade[0], date[0]]]
        table.append([key[1], name, points, date[1].strip("-")])
    return table
