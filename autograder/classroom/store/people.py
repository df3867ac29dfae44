"""The students of a class: nbgrader's own list, with what an LMS knows them by."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nbgrader.api import Student
from pydantic import TypeAdapter, ValidationError
from sqlalchemy import insert, select, update

from autograder.classroom.store.folder import ClassFolder
from autograder.errors import UserError
from course.support.atomic import write_atomically
from course.support.text import count

ROSTER = Path("private") / "roster.json"
MAX_ID_BYTES = 120
_STUDENTS = Student.__table__
_IN_GRADEBOOK = ("first_name", "last_name", "email")


@dataclass(frozen=True)
class Person:
    """One student. `id` names their folders, and any other field may be empty."""

    id: str
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    canvas_id: str = ""
    sis_user_id: str = ""
    sis_login_id: str = ""
    section: str = ""
    id_number: str = ""
    username: str = ""
    # Moodle's number for this student in one assignment.
    participant: str = ""
    # False for a student who is known only from their files.
    enrolled: bool = True

    @property
    def name(self) -> str:
        """The whole name."""
        return f"{self.first_name} {self.last_name}".strip()


_PEOPLE = TypeAdapter(list[Person])


def as_id(text: str) -> str:
    """A text as a name that is safe for a folder, and for nbgrader's patterns and addresses."""
    text = unicodedata.normalize("NFC", text)
    kept = (c if unicodedata.category(c)[0] in "LMN" or c in "._-@" else " " for c in text)
    name = "_".join("".join(kept).split()).lstrip("._-@")
    return name.encode()[:MAX_ID_BYTES].decode(errors="ignore").rstrip(".")


def people_of(folder: ClassFolder) -> dict[str, Person]:
    """Everyone in the gradebook, by id. Names and addresses are the gradebook's."""
    file = folder.root / ROSTER
    try:
        stored = _PEOPLE.validate_json(file.read_bytes()) if file.exists() else []
    except ValidationError:
        raise UserError(
            f"{file} is damaged. Delete it, and give `init` the roster again."
        ) from None
    known = {person.id: person for person in stored}
    people = {}
    for row in folder.book.db.execute(select(_STUDENTS).order_by(_STUDENTS.c.id)):
        fields: dict[str, Any] = {name: getattr(row, name) or "" for name in _IN_GRADEBOOK}
        base = known.get(row.id, Person(row.id, enrolled=any(fields.values())))
        people[row.id] = replace(base, **fields)
    return people


def enrol(folder: ClassFolder, people: list[Person]) -> Iterator[str]:
    """Add a roster's students, and say what changed. Nobody is ever removed."""
    before = people_of(folder)
    add_people(folder, people)
    listed = {person.id for person in people}
    yield f"The roster has {count(len(listed), 'student')}, {len(listed - before.keys())} new."
    if absent := sorted(before.keys() - listed):
        yield f"Not in this roster, and kept in the class: {', '.join(absent)}."


def add_people(folder: ClassFolder, people: list[Person]) -> None:
    """Put these people in the gradebook. An empty field leaves the old value."""
    known, db = people_of(folder), folder.book.db
    for person in people:
        old = known.get(person.id)
        given = {name: value for name, value in vars(person).items() if value}
        known[person.id] = new = replace(old, **given) if old else person
        values = {name: getattr(new, name) or None for name in _IN_GRADEBOOK}
        values |= {"lms_user_id": new.canvas_id} if new.canvas_id else {}
        if old:
            db.execute(update(_STUDENTS).where(_STUDENTS.c.id == new.id).values(values))
        else:
            db.execute(insert(_STUDENTS).values(id=new.id, **values))
    write_atomically(folder.root / ROSTER, _PEOPLE.dump_json(list(known.values()), indent=1))
    db.commit()
