"""Whose file is this? From the names that Canvas, Moodle and students give to files."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from autograder.catalogue import Chapter
from autograder.classroom.lms import canvas, moodle
from autograder.classroom.store.entries import Entry
from autograder.classroom.store.people import Person, as_id
from autograder.errors import UserError

_COPY = re.compile(r"\(\d+\)|[- ]copy\d*\b|\bcopy of\b|(\.(ipynb|zip|txt|json))+$", re.IGNORECASE)


@dataclass(frozen=True)
class Clue:
    """What a path says of its owner."""

    source: Literal["canvas", "moodle", "plain"]
    name: str
    id: str = ""


@dataclass(frozen=True)
class Upload:
    """A file, with its path in the student's own folder. Canvas numbers uploads in order."""

    entry: Entry
    parts: tuple[str, ...]
    clue: Clue
    late: bool = False
    number: int = 0


def as_upload(entry: Entry, chapter: Chapter, wrappers: int) -> Upload:
    """`wrappers` is how many folders stand around all the students' own."""
    for at, part in enumerate(entry.parts, 1):
        if found := moodle.read_name(part):
            own = tuple(name for name in (found["file"], *entry.parts[at:]) if name.strip("."))
            return Upload(entry, own or (part,), Clue("moodle", found["name"], found["id"]))
    parts = entry.parts[wrappers:]
    if len(parts) == 1 and (found := canvas.read_name(parts[0])) and found["file"].strip("."):
        clue = Clue("canvas", found["name"], found["id"])
        return Upload(entry, (found["file"],), clue, bool(found["late"]), int(found["upload"]))
    if len(parts) == 1:
        return Upload(entry, parts, Clue("plain", _beside_chapter(parts[0], chapter)))
    own = parts[2:] if len(parts) > 2 and parts[1] == chapter.id else parts[1:]
    return Upload(entry, own, Clue("plain", parts[0]))


def count_wrappers(entries: list[Entry], chapter: Chapter, directory: "Directory") -> int:
    """How many folders at the top hold everything, and are no student's."""
    paths = [entry.parts for entry in entries if is_work(entry.parts[-1])]
    depth = 0
    while len({path[depth] for path in paths}) == 1 and all(len(p) > depth + 1 for p in paths):
        top = paths[0][depth]
        if directory.knows(top) and top != chapter.id:
            break
        direct = [path[-1] for path in paths if len(path) == depth + 2]
        unnamed = not all(_beside_chapter(name, chapter) for name in direct)
        own = unnamed or any(path[depth + 1] == chapter.id for path in paths)
        lone = len(direct) == len(paths) == 1 and not directory.knows(
            _beside_chapter(direct[0], chapter)
        )
        if (own or lone) and not any(map(canvas.read_name, direct)):
            break
        depth += 1
    return depth


class Directory:
    """Finds students by what their files say. Without a roster, it takes the files' word."""

    def __init__(self, people: Iterable[Person]) -> None:
        self._index: dict[tuple[str, str], set[Person]] = defaultdict(set)
        self._has_roster = False
        for person in people:
            self._has_roster |= person.enrolled
            for key in _keys_of(person):
                self._index[key].add(person)

    def knows(self, text: str) -> bool:
        """Whether this is some student's id or name."""
        return bool(self._by_id(text) or self._by_name(text))

    def find(self, clue: Clue) -> Person:
        """The one student that a clue can mean, or an error that says why there is none."""
        found = getattr(self, f"_on_{clue.source}")(clue)
        who = f"{clue.name} ({clue.source.title()} id {clue.id})" if clue.id else repr(clue.name)
        if len(found) == 1:
            person: Person = next(iter(found))
            return replace(person, canvas_id=clue.id) if clue.source == "canvas" else person
        if found:
            raise UserError(f"{who} could be {' or '.join(sorted(one.id for one in found))}")
        if not as_id(clue.name + clue.id):
            raise UserError("the name does not say whose it is")
        if self._has_roster:
            raise UserError(f"the roster has nobody for {who}")
        if clue.source == "canvas":
            return Person(clue.id, last_name=clue.name, canvas_id=clue.id, enrolled=False)
        name = clue.name if clue.source == "moodle" else ""
        return Person(as_id(clue.name) or clue.id, last_name=name, enrolled=False)

    def _on_canvas(self, clue: Clue) -> set[Person]:
        if known := self._index.get(("canvas", clue.id)):
            return known
        numbered = {person for person in self._by_id(clue.id) if not person.canvas_id}
        named = {person for person in self._by_name(clue.name) if not person.canvas_id}
        # A roster's own number can be someone else's Canvas id by chance.
        return numbered & named or numbered | named

    def _on_moodle(self, clue: Clue) -> set[Person]:
        # The number changes with the assignment, so it only tells namesakes apart.
        named = self._by_name(clue.name)
        numbered = self._index.get(("participant", clue.id), set()) | self._by_id(clue.id)
        nameless = {person for person in numbered if not person.name}
        return named & numbered or named or nameless

    def _on_plain(self, clue: Clue) -> set[Person]:
        if found := self._by_id(clue.name) or self._by_name(clue.name):
            return found
        if not self._has_roster:
            return set()
        words = [word for word in re.split(r"[\s_,+()-]+", clue.name) if word]
        spans = [" ".join(words[a : a + n]) for n in (2, 3, 4) for a in range(len(words))]
        # A short number in a file's name is more likely a version than an id.
        by_id = [self._by_id(word) for word in words if len(word) > 2]
        return set[Person]().union(*by_id) or set[Person]().union(*map(self._by_name, spans))

    def _by_id(self, text: str) -> set[Person]:
        keys = [("id", _fold(text)), ("id", _fold(as_id(text))), ("number", text.lstrip("0"))]
        return next((self._index[key] for key in keys if key in self._index), set())

    def _by_name(self, text: str) -> set[Person]:
        return next((self._index[key] for key in _spellings(text) if key in self._index), set())


def _keys_of(person: Person) -> Iterator[tuple[str, str]]:
    ids = (person.id, person.id_number, person.username, person.sis_user_id, person.sis_login_id)
    for text in filter(None, (*ids, person.email, person.email.partition("@")[0])):
        yield "id", _fold(text)
        if text.isdigit():
            yield "number", text.lstrip("0") or "0"
    yield from [("canvas", person.canvas_id), ("participant", person.participant)]
    yield from _spellings(person.first_name + person.last_name)
    yield from _spellings(person.last_name + person.first_name)


def _spellings(name: str) -> list[tuple[str, str]]:
    """A name as it is; without its accents; and without its accented letters, as Canvas has it."""
    exact = "".join(c for c in _fold(name) if unicodedata.category(c)[0] in "LMN")
    plain = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", exact))
    short = exact.encode("ascii", "ignore").decode()
    keys = [
        ("name", exact),
        ("spelling", plain),
        ("spelling", short * (2 * len(short) > len(exact))),
    ]
    return [key for key in keys if key[1]]


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _beside_chapter(file: str, chapter: Chapter) -> str:
    """What a file's name says apart from the chapter, its type, and that it is a copy."""
    text = re.sub(rf"(?i){chapter.id}(-\d\b)?", " ", _COPY.sub(" ", file))
    return text.strip(" ._-")


def is_work(name: str) -> bool:
    """Whether a file's name says that it is, or may hold, a notebook."""
    return ".ipynb" in name.lower() or name.lower().endswith(".zip")
