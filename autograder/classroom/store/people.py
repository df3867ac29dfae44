"""The students of a class: nbgrader's own list, and `roster.json` for what it has no place for."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import insert, select, update

from autograder.classroom.store.database import ROSTER, way_back
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.person import Person
from autograder.classroom.store.recognition import recognised
from autograder.classroom.store.rows import HANDED_IN, STUDENTS, find, read_note, write_note
from autograder.errors import UserError
from course.support.atomic import write_atomically
from course.support.text import count

_IN_GRADEBOOK = ("first_name", "last_name", "email")
# The key of a note in the gradebook, which says that the class has had a `roster.json`.
_HAS_ROSTER = "roster"
_PEOPLE = TypeAdapter(list[Person])


def people_of(folder: ClassFolder, may_be_lost: bool = False) -> dict[str, Person]:
    """Everyone in the gradebook, by id. Names and addresses are the gradebook's."""
    file, book = folder.root / ROSTER, folder.book
    rows = book.db.execute(select(STUDENTS).order_by(STUDENTS.c.id)).all()
    # A student from Canvas's gradebook has their id twice.
    on_canvas = {row.id: row.id for row in rows if row.lms_user_id == row.id}
    try:
        known = {person.id: person for person in _PEOPLE.validate_json(file.read_bytes())}
        write_note(book, _HAS_ROSTER, "1")
        book.db.commit()
    except (FileNotFoundError, ValidationError):
        known = {}
        if not may_be_lost and (file.exists() or on_canvas or read_note(book, _HAS_ROSTER)):
            raise UserError(
                f"{file} is missing or damaged. It holds the ids by which your LMS knows the "
                f"students. {way_back(folder.root, 'roster')} Or give `loopbook class init` the "
                "roster again, or --rebuild if there was none."
            ) from None
    people = {}
    for row in rows:
        fields: dict[str, Any] = {name: getattr(row, name) or "" for name in _IN_GRADEBOOK}
        bare = Person(row.id, canvas_id=on_canvas.get(row.id, ""), enrolled=any(fields.values()))
        people[row.id] = replace(known.get(row.id, bare), **fields)
    return people


def rebuild_people(folder: ClassFolder) -> None:
    """Make the gradebook and `roster.json` each from the other, whichever is left."""
    try:
        stored = _PEOPLE.validate_json((folder.root / ROSTER).read_bytes())
    except (FileNotFoundError, ValidationError):
        stored = []
    add_people(folder, stored)


def enrol(folder: ClassFolder, people: list[Person]) -> Iterator[str]:
    """Add a roster's students, and say what changed. Nobody is ever removed."""
    before = people_of(folder, may_be_lost=True)
    people = recognised(people, before)
    add_people(folder, people)
    listed = {person.id for person in people}
    yield f"The roster has {count(len(listed), 'student')}, {len(listed - before.keys())} new."
    names = {one.name: one.id for one in before.values() if one.name and one.id not in listed}
    for person in people:
        if person.id not in before and person.name in names:
            yield f"{person.id} is taken to be another {person.name} than {names[person.name]}."
    if absent := sorted(before.keys() - listed):
        yield f"Not in this roster, and kept in the class: {', '.join(absent)}."


def forget(folder: ClassFolder, student: str) -> None:
    """Remove a hidden name that has served its turn, unless it has work in any chapter."""
    places = (folder.place("submitted", student, chapter) for chapter in folder.chapters)
    if not (any(map(Path.exists, places)) or find(folder.book, HANDED_IN, student_id=student)):
        folder.book.db.execute(STUDENTS.delete().filter_by(id=student))
        folder.book.db.commit()


def add_people(folder: ClassFolder, people: list[Person]) -> None:
    """Put these people in the gradebook. An empty field leaves the old value."""
    known, db = people_of(folder, may_be_lost=True), folder.book.db
    for person in people:
        old = known.get(person.id)
        known[person.id] = new = old.updated(person) if old else person
        values = {name: getattr(new, name) or None for name in _IN_GRADEBOOK}
        values |= {"lms_user_id": new.canvas_id} if new.canvas_id else {}
        if old:
            db.execute(update(STUDENTS).where(STUDENTS.c.id == new.id).values(values))
        else:
            db.execute(insert(STUDENTS).values(id=new.id, **values))
    write_atomically(folder.root / ROSTER, _PEOPLE.dump_json(list(known.values()), indent=1))
    write_note(folder.book, _HAS_ROSTER, "1")
    db.commit()
