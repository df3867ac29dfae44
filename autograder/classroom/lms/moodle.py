"""Moodle: how it names uploads and participants, and what it takes back."""

import re
import tomllib
from pathlib import Path

from autograder.classroom.lms.grade_file import GradeFile
from autograder.classroom.store.person import Person, WorksheetRow, as_id
from autograder.classroom.store.receipt import Receipt

WORDS: dict[str, list[str]] = tomllib.loads(
    Path(__file__).with_name("moodle_words.toml").read_text(encoding="utf-8")
)
LABELS = WORDS["participant"]
# The headings of its lists, by the fields that they stand for.
HEADINGS = {key.removesuffix("_heading"): WORDS[key] for key in WORDS if key.endswith("_heading")}
# The folder of the default group has no number.
_UPLOAD = re.compile(r"(?P<name>.*?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+_?(?P<file>.*)")
_IDENTIFIER = re.compile(r"(\D*?) ?(\d+)")


def read_name(name: str) -> re.Match[str] | None:
    """The parts of the name of an upload, or of its folder."""
    return _UPLOAD.fullmatch(name)


def read_identifier(identifier: str) -> tuple[str, str]:
    """The word and the number in a worksheet's `Participant 52`, or `Teilnehmer/in52`."""
    found = _IDENTIFIER.fullmatch(identifier)
    return (found[1], found[2]) if found else ("", identifier.rpartition(" ")[2])


def are_identifiers(cells: list[str], is_headed_so: bool) -> bool:
    """Whether a column holds those, and not ids such as `s52`. A site may have its own word."""
    return bool(cells) and all(
        read_identifier(cell)[0] in LABELS or (is_headed_so and cell.split()[-1].isdigit())
        for cell in cells
    )


def row_for(person: Person, receipt: Receipt, chapter: str) -> WorksheetRow | None:
    """Who they are in a chapter's assignment: by its worksheet, or else by their folder's name."""
    rows = [row for row in person.worksheets if row.chapter == chapter]
    # Work that the instructor has given to a student may bear another's number.
    own = receipt.participant * (receipt.sender == receipt.participant)
    found = [row for row in rows if row.number == own] or rows[-1:]
    return found[0] if found else WorksheetRow(own) if own else None


def feedback_name(person: Person, receipt: Receipt, chapter: str) -> str:
    """Their page's path in a zip of feedback files. Moodle reads the number after the first `_`."""
    row = row_for(person, receipt, chapter)
    name = as_id(person.name).replace("_", " ") or LABELS[0]
    return f"{name}_{row.number}_assignsubmission_file/{chapter}.html" if row else ""


def grade_file(people: list[Person]) -> GradeFile:
    """The file for Grades > Import, which finds students by the one column that the user picks.

    A key that Moodle does not know stops the import, and a row with an empty one may go to the
    student above it. So a column of keys is either whole or empty, and none is made up.
    """
    has_roster, has_numbers = any(p.enrolled for p in people), any(p.id_number for p in people)
    keys = {
        one: [
            one.id_number if has_numbers else one.own_id,
            one.username,
            one.email or one.id * ("@" in one.id),
        ]
        for one in people
        if one.enrolled or not has_roster
    }
    fullest = max(range(3), key=lambda at: sum(bool(own[at]) for own in keys.values()))
    keys = {person: own for person, own in keys.items() if own[fullest]}
    whole = [all(own[at] for own in keys.values()) for at in range(3)]
    rows = {
        one: [
            one.first_name,
            one.last_name,
            *(key * is_whole for key, is_whole in zip(own, whole, strict=True)),
        ]
        for one, own in keys.items()
    }
    header = ["First name", "Last name", "ID number", "Username", "Email address"]
    needs = ("ID number", "username", "email address")
    return GradeFile("moodle", header, rows, needs[fullest] if rows else " or ".join(needs))
