"""Reads a roster: a plain list, Canvas's gradebook, or Moodle's participants or worksheet."""

import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

from autograder.classroom.lms import canvas, moodle
from autograder.classroom.store.people import Person, as_id
from autograder.classroom.store.spreadsheet import TableRow, read_table, read_text
from autograder.errors import UserError

# Each field's headings, without case, accents, spaces or punctuation.
_HEADINGS = {
    "id": "id studentid studentnumber studentno userid matrikelnummer 学号",
    "first_name": "firstname first givenname forename vorname prenom",
    "last_name": "lastname last surname familyname nachname nom apellidos",
    "name": "name student studentname fullname sortablename 姓名",
    "email": "email emailaddress mail emailadresse 邮箱",
    "canvas_id": "canvasid canvasuserid lmsuserid",
    "sis_user_id": "sisuserid sisid",
    "sis_login_id": "sisloginid loginid",
    "section": "section",
    "id_number": "idnumber idnummer",
    "username": "username login netid",
    "participant": "identifier",
}
_FIELDS = {heading: field for field, known in _HEADINGS.items() for heading in known.split()}
# The first of these that a row has becomes the student's id.
_IDS = ("id", "canvas_id", "id_number", "username", "sis_user_id", "sis_login_id", "email")
_MANGLED = re.compile(r"\d([.,]\d+)?[eE]\+\d+|\d+[.,]0+|\d{1,3}([,. ]\d{3})+")


def read_roster(path: Path, encoding: str | None, warn: Callable[[str], None]) -> list[Person]:
    """Every student in the file, or an error that names the line at fault."""
    text = read_text(path, encoding, warn)
    try:
        (_, header), *rows = read_table(text, _merit)
        return _people(header, rows, warn)
    except UserError as error:
        raise UserError(f"The roster {path} was not imported: {error}.") from None


def _field(heading: str) -> str | None:
    return _FIELDS.get("".join(filter(str.isalnum, unicodedata.normalize("NFKD", heading.lower()))))


def _merit(cells: list[str]) -> int:
    fields = set(filter(None, map(_field, cells)))
    return len(fields) + bool(fields & {*_IDS, "participant"})


def _people(header: list[str], rows: list[TableRow], warn: Callable[[str], None]) -> list[Person]:
    fields = list(map(_field, header))
    if not {*_IDS, "participant"} & set(fields):
        raise UserError(
            "no column says who each student is. Head one `id`, `username` or `email`. Its "
            f"headings seem to be: {', '.join(header)[:200]}"
        )
    is_canvas = canvas.is_roster(header, set(fields))
    found: dict[str, tuple[int, Person]] = {}
    for line, cells in rows:
        if cells == header:
            continue
        values = _values(header, fields, line, cells)
        name = values.get("name", "").lower()
        # Canvas puts rows of its own first, such as "Points Possible" in the user's language.
        if is_canvas and (name in canvas.TEST_STUDENT or (not found and values.keys() <= {"name"})):
            if name not in ("", canvas.POINTS_POSSIBLE.lower()):
                warn(f"Line {line} ({values['name']}) is Canvas's own, and is left out.")
            continue
        person = _person(line, values | ({"canvas_id": values.get("id", "")} if is_canvas else {}))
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
    if "participant" in values:
        values["participant"] = moodle.participant_number(values["participant"])
    key = next((field for field in (*_IDS, "participant") if values.get(field)), None)
    if key is None:
        raise UserError(f"line {line} has no id, username or email address")
    given = unicodedata.normalize("NFC", values[key])
    if not as_id(given) or (key != "email" and as_id(given) != given):
        raise UserError(
            f"line {line} has the id {given!r}. An id names a folder, so it starts with a letter "
            "or a digit, and holds only those and . _ - @"
        )
    if (name := values.pop("name", "")) and "last_name" not in values:
        if "first_name" in values:
            values["last_name"] = name.removeprefix(values["first_name"] + " ")
        else:
            values["first_name"], values["last_name"] = _split(name)
    return Person(**(values | {"id": as_id(given)}), enrolled=True)


def _split(name: str) -> tuple[str, str]:
    last, comma, first = name.partition(",")
    if not comma:
        first, _, last = name.rpartition(" ")
    return first.strip(), last.strip()
