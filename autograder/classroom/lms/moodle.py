"""Moodle: how it names uploads and participants, and the grades that it imports."""

import re
from collections.abc import Iterator

from autograder.classroom.store.people import Person
from autograder.classroom.store.spreadsheet import ExportRow

_UPLOAD = re.compile(r"(?P<name>.*)_(?P<id>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)")


def read_name(name: str) -> re.Match[str] | None:
    """The parts of the name of an upload, or of its folder."""
    return _UPLOAD.fullmatch(name)


def participant_number(identifier: str) -> str:
    """The 52 in a worksheet's `Participant 52`, in any language."""
    return identifier.rpartition(" ")[2]


def grade_rows(titles: list[str], points: dict[Person, ExportRow]) -> Iterator[ExportRow]:
    """The file for Grades > Import."""
    yield ["First name", "Last name", "ID number", "Username", "Email address", *titles]
    for person, earned in points.items():
        number = person.id_number or person.id
        yield [person.first_name, person.last_name, number, person.username, person.email, *earned]
