"""Tells which rows of a new roster are students whom the class has already.

One of an LMS's lists goes by ID numbers and the next by addresses, so a student keeps their first
id. And an LMS's own number may be another student's id by chance, so that alone joins no two.
"""

from collections import Counter, defaultdict
from dataclasses import replace

from autograder.classroom.store.person import Person, as_id

# Those that a university gives out, and that an instructor's own list may have as its `id`.
_OFFICIAL = ("id_number", "username", "sis_user_id", "sis_login_id")
_FIELDS = ("canvas_id", *_OFFICIAL, "email")
# The surest first. A Canvas id or a number may have been learnt from a file with the right name.
_KEYS = (*_OFFICIAL, "email", "canvas_id", "participant", "name")


def recognised(people: list[Person], known: dict[str, Person]) -> list[Person]:
    """The same people, under the ids that they have in the class or are to get."""
    index: dict[tuple[str, str], set[str]] = defaultdict(set)
    for old in known.values():
        for key in _KEYS:
            for value in _values(old, key) | (
                {old.own_id.casefold()} if key in _OFFICIAL else set()
            ):
                index[key, value].add(old.id)
    ids = {new.id: new.id for new in people if new.id in known and _keeps_id(new, known[new.id])}
    taken, names = set(ids), Counter(new.name for new in people)
    # A number that hid a student's name stands for them only if nobody else in the class does.
    rounds = [*((key, False) for key in _KEYS), ("participant", True)]
    for (key, hidden), new in ((one, new) for one in rounds for new in people if new.id not in ids):
        found = {one for value in _values(new, key) for one in index[key, value]}
        fit = [one for one in found if known[one].is_nameless == hidden]
        fit = [one for one in fit if _may_be(known[one], new, key)]
        if len(fit) == 1 and fit[0] not in taken and (key != "name" or names[new.name] == 1):
            ids[new.id] = fit[0]
            taken.add(fit[0])
    return [_under(ids.get(new.id), new, known) for new in people]


def _under(found: str | None, new: Person, known: dict[str, Person]) -> Person:
    if found is None:
        return replace(new, id=f"{_made_of(new)}-{new.id}") if new.id in known else new
    return replace(new, id=found, alias=new.id if found != new.id and not _made_of(new) else "")


def _made_of(person: Person) -> str:
    """The field that its id was taken from, if the roster had no `id` of its own."""
    fields = (*_FIELDS, "participant")
    return next((field for field in fields if as_id(getattr(person, field)) == person.id), "")


def _keeps_id(new: Person, same_id: Person) -> bool:
    field = _made_of(new)
    if field == "participant":
        return new.participant in same_id.numbers and same_id.is_nameless == new.is_nameless
    return field != "canvas_id" or same_id.canvas_id == new.canvas_id or _are_alike(same_id, new)


def _may_be(old: Person, new: Person, key: str) -> bool:
    """For two who have this key in common."""
    if not _made_of(new) and old.own_id not in ("", new.id):
        return False
    if key == "name":
        pairs = [(_values(old, field), _values(new, field)) for field in _FIELDS]
        return not any(first and second and first != second for first, second in pairs)
    return key != "participant" or _are_alike(old, new)


def _are_alike(old: Person, new: Person) -> bool:
    """Whether nothing in their names speaks against it."""
    first, second = (set(one.name.casefold().split()) for one in (old, new))
    return not (first and second) or bool(first & second)


def _values(person: Person, key: str) -> set[str]:
    return person.numbers if key == "participant" else {getattr(person, key).casefold()} - {""}
