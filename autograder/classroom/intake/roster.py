"""Reads a roster: a plain list, Canvas's gradebook, or Moodle's participants or worksheet."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from autograder.classroom.intake.headings import field_of
from autograder.classroom.lms import canvas, moodle
from autograder.classroom.lms.moodle_worksheet import with_form
from autograder.classroom.store.person import Person, WorksheetRow, as_id, is_family_first
from autograder.classroom.store.spreadsheet import TableRow, read_table, read_text
from autograder.errors import UserError

# The first of these that a row has becomes the student's id.
_IDS = ("id", "canvas_id", "id_number", "username", "sis_user_id", "sis_login_id", "email")
_NAMES = ("last_name", "first_name")
_OF_WORKSHEET = ("group", "status", "time")
_MANGLED = re.compile(r"\d([.,]\d+)?[eE]\+\d+|\d+[.,]0+|\d{1,3}([,. ]\d{3})+")


def read_roster(path: Path, encoding: str | None, warn: Callable[[str], None]) -> list[Person]:
    """Every student in the file, or an error that names the line at fault."""
    text = read_text(path, encoding, warn)
    try:
        (_, header), *rows = read_table(text, _merit)
        return _people(header, rows, warn)
    except UserError as error:
        raise UserError(f"The roster {path} was not imported: {error}.") from None


def _merit(cells: list[str]) -> int:
    fields = set(filter(None, map(field_of, cells)))
    return len(fields) + bool(fields & {*_IDS, "participant"})


def _fields(header: list[str], rows: list[TableRow]) -> list[str | None]:
    """In some languages Moodle heads its participants `ID`, so those are known by their cells."""
    fields = list(map(field_of, header))
    for at, field in enumerate(fields):
        column = [
            cell for _, cells in rows if cells != header for cell in cells[at : at + 1] if cell
        ]
        if field in ("id", "participant") and moodle.are_identifiers(column, field != "id"):
            fields[at] = "participant"
        elif field == "participant":
            fields[at] = None if {*_IDS} & set(fields) else "id"
    unread = () if "participant" in fields else _OF_WORKSHEET
    return [None if field in unread else field for field in fields]


def _people(header: list[str], rows: list[TableRow], warn: Callable[[str], None]) -> list[Person]:
    fields = _fields(header, rows)
    if not {*_IDS, "participant"} & set(fields):
        raise UserError(
            "no column says who each student is. Head one `id`, `username` or `email`. Its "
            f"headings seem to be: {', '.join(header)[:200]}. If it is from Moodle, download it "
            "again with your language set to English"
        )
    is_canvas = canvas.is_roster(header, set(fields))
    if is_canvas and fields[0] is None:
        fields[0] = "name"
    found: dict[str, tuple[int, Person]] = {}
    for line, cells in rows:
        if cells == header:
            continue
        values = _values(header, fields, line, cells)
        parts = [values[field] for field in _NAMES if field in values]
        name = values.get("name") or ", ".join(parts)
        # Canvas puts rows of its own first, such as "Points Possible" in the user's language.
        is_first = not found and values.keys() <= {"name", *_NAMES}
        if is_canvas and (is_first or name.lower() in canvas.TEST_STUDENT):
            if name.lower() not in ("", canvas.POINTS_POSSIBLE.lower()):
                warn(f"Line {line} ({name}) is Canvas's own, and is left out.")
            continue
        person = _person(line, values | ({"canvas_id": values.get("id", "")} if is_canvas else {}))
        rows_in_form = (
            with_form(row, header, cells, fields.index("participant")) for row in person.worksheets
        )
        person = replace(person, worksheets=tuple(rows_in_form))
        first, same = found.setdefault(person.id.casefold(), (line, person))
        if same != person:
            raise UserError(f"lines {first} and {line} differ, and both have the id {person.id}")
    if not found:
        raise UserError("it lists no students")
    return [person for _, person in found.values()]


def _values(
    header: list[str], fields: list[str | None], line: int, cells: list[str]
) -> dict[str, str]:
    if any(cells[len(header) :]):
        raise UserError(
            f"line {line} has more cells than the header. Put a name with a comma in quotes"
        )
    values: dict[str, str] = {}
    for heading, field, cell in zip(header, fields, cells, strict=False):
        if field and cell and values.setdefault(field, cell) != cell:
            raise UserError(
                f"the columns {header[fields.index(field)]!r} and {heading!r} mean the same, and "
                f"differ on line {line}. Rename or delete one"
            )
    return values


def _person(line: int, values: dict[str, str]) -> Person:
    for field in ("id", "canvas_id", "id_number", "sis_user_id"):
        if re.fullmatch(r"\d+\.0", values.get(field, "")):
            values[field] = values[field].removesuffix(".0")
        if _MANGLED.fullmatch(values.get(field, "")):
            raise UserError(
                f"line {line} has the id {values[field]}, which a spreadsheet has made into a "
                "number. Format that column as text, and save it again"
            )
    group, status, modified = (values.pop(field, "") for field in _OF_WORKSHEET)
    label, values["participant"] = moodle.read_identifier(values.get("participant", ""))
    row = WorksheetRow(values["participant"], label, group, status, modified)
    key = next((field for field in (*_IDS, "participant") if values.get(field)), None)
    if key is None:
        raise UserError(f"line {line} has no id, username or email address")
    given = values[key]
    if not as_id(given) or (key != "email" and as_id(given) != given):
        raise UserError(
            f"line {line} has the id {given!r}. An id names a folder, so it starts with a letter "
            "or a digit, and holds only those and . _ - @"
        )
    name = values.pop("name", "")
    if name and "last_name" in values and "first_name" not in values:
        values["first_name"] = name.replace(values["last_name"], "", 1).strip(", ")
    elif name and "last_name" not in values:
        if "first_name" in values and is_family_first(name):
            values["last_name"] = name.replace(values["first_name"], "", 1).strip()
        elif "first_name" in values:
            values["last_name"] = name.removeprefix(values["first_name"] + " ")
        else:
            values["first_name"], values["last_name"] = _split(name)
    fields: dict[str, Any] = values | {"id": as_id(given)}
    return Person(**fields, worksheets=(row,) if row.number else ())


def _split(name: str) -> tuple[str, str]:
    """Only a comma says which part of a Chinese, Japanese or Korean name is which."""
    last, comma, first = name.partition(",")
    if not comma and not is_family_first(name):
        first, _, last = name.rpartition(" ")
    return first.strip(), last.strip()
