"""Tells which rows of a new roster are students whom the class has already.

One of an LMS's lists goes by ID numbers and the next by addresses, so a student keeps their first
id. And an LMS's own number may be another student's id by chance, so that alone joins no two.
"""

from collections import Counter, defaultdict
from dataclasses import replace

from autograder.classroom.store.person import Person, as_id

_KEYS = ("canvas_id", "id_number", "username", "sis_user_id", "sis_login_id", "email")
# Those that a university gives out, and that an instructor's own list may have as its `id`.
_OFFICIAL = ("id_number", "username", "sis_user_id", "sis_login_id")


def recognised(people: list[Person], known: dict[str, Person]) -> list[Person]:
    """The same people, under the ids that they have in the class or are to get."""
    index: dict[tuple[str, str], set[str]] = defaultdict(set)
    for old in known.values():
        for key in [*_keys(old), *((field, old.own_id.casefold()) for field in _OFFICIAL)]:
            index[key].add(old.id)
        index["name", old.name].add(old.id)
    ids = {new.id: new.id for new in people if _keeps_id(new, known.get(new.id))}
    taken, names = set(ids), Counter(new.name for new in people)
    for new in (one for one in people if one.id not in ids):
        # A worksheet may have nothing that lasts but a name.
        by_name = [("name", new.name)] * (_made_of(new) == "participant" and names[new.name] == 1)
        for key in (key for key in [*_keys(new), *by_name] if key[1]):
            fit = [one for one in index[key] if key[0] != "number" or _may_be(known[one], new)]
            if len(fit) == 1 and fit[0] not in taken:
                ids[new.id] = fit[0]
                break
        else:
            ids[new.id] = f"{_made_of(new)}-{new.id}" if new.id in known else new.id
        taken.add(ids[new.id])
    return [replace(person, id=ids[person.id]) for person in people]


def _made_of(person: Person) -> str:
    """The field that its id was taken from, if the roster had no `id` of its own."""
    fields = (*_KEYS, "participant")
    return next((field for field in fields if as_id(getattr(person, field)) == person.id), "")


def _keeps_id(new: Person, same_id: Person | None) -> bool:
    field = _made_of(new)
    if not field or same_id is None:
        return not field
    if field == "participant":
        return new.participant in same_id.numbers
    return field != "canvas_id" or same_id.canvas_id == new.canvas_id or _may_be(same_id, new)


def _may_be(old: Person, new: Person) -> bool:
    """Whether nothing in their names speaks against it."""
    first, second = (set(one.name.casefold().split()) for one in (old, new))
    return not (first and second) or bool(first & second)


def _keys(person: Person) -> list[tuple[str, str]]:
    keys = [(field, getattr(person, field).casefold()) for field in _KEYS]
    return keys + [("number", number) for number in sorted(person.numbers)]
