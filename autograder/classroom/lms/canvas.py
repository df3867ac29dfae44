"""Canvas: how it names uploads, what it adds to a roster, and the grades that it imports."""

import re
from collections.abc import Iterator

from autograder.catalogue import chapters
from autograder.classroom.store.people import Person
from autograder.classroom.store.spreadsheet import ExportRow

TEST_STUDENT = ("student, test", "test student")
POINTS_POSSIBLE = "Points Possible"
_UPLOAD = re.compile(
    r"(?P<name>.*?)_(?P<late>(?i:late)_)?(?P<id>\d+)_(?P<upload>[1-9]\d{0,17})_(?P<file>.+)"
)


def read_name(name: str) -> re.Match[str] | None:
    """The parts of an upload's name. In `ann_4711_10_evaluation.ipynb`, 10 is only the chapter."""
    found = _UPLOAD.fullmatch(name)
    is_chapter = found and name[found.start("upload") :].lower().startswith(tuple(chapters()))
    return None if is_chapter else found


def is_roster(header: list[str], fields: set[str | None]) -> bool:
    """Whether these headings, which stand for these fields, are those of Canvas's gradebook."""
    is_like = {"id", "name"} <= fields and bool({"sis_login_id", "section"} & fields)
    return is_like and "student" in map(str.lower, header)


def grade_rows(
    titles: list[str], possible: ExportRow, points: dict[Person, ExportRow]
) -> Iterator[ExportRow]:
    """The file for Grades > Import. Canvas finds a student by whichever id is filled in."""
    yield ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", *titles]
    yield [POINTS_POSSIBLE, "", "", "", "", *possible]
    for person, earned in points.items():
        name = ", ".join(filter(None, (person.last_name, person.first_name))) or person.id
        sis_id = person.sis_user_id or ("" if person.canvas_id else person.id)
        login = person.sis_login_id or person.username
        yield [name, person.canvas_id, sis_id, login, person.section, *earned]
