"""Finds students by the ids and names that their files bear."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from autograder.classroom.intake.clue import Clue
from autograder.classroom.intake.sheets import sheet_for
from autograder.classroom.lms import moodle
from autograder.classroom.store.person import Person, as_id
from autograder.errors import UserError


class Directory:
    """Finds students by what their files say. Without a roster, it takes the files' word."""

    def __init__(
        self, people: Iterable[Person], groups: Mapping[str, list[str]] | None = None
    ) -> None:
        self._index: dict[tuple[str, str], set[Person]] = defaultdict(set)
        self._people, self._has_roster, self.sheet = list(people), False, ""
        for person in self._people:
            self._has_roster |= person.enrolled
            for key in _keys_of(person):
                self._index[key].add(person)
        by_id = {person.id: person for person in self._people}
        self._groups = {
            name: {by_id[one] for one in members if one in by_id}
            for name, members in (groups or {}).items()
        }

    def knows(self, text: str) -> bool:
        """Whether this is some student's id or name, or a group's."""
        return bool(self._by_id(text) or self._by_name(text) or self._by_group(text))

    def is_in_a_group(self, person: Person) -> bool:
        """Whether `class.toml` gives the credit for their work to others too."""
        return any(person.id == one.id for members in self._groups.values() for one in members)

    def candidates(self, clue: Clue) -> set[Person]:
        """All whom a clue can mean."""
        found: set[Person] = self.members(clue) or getattr(self, f"_on_{clue.source}")(clue)
        return found

    def for_chapter(self, chapter: str, clues: Iterable[Clue]) -> None:
        """Pick the worksheet that speaks for a zip with these clues."""
        folders = [clue for clue in clues if clue.source == "moodle"]
        numbered = {
            row.sheet
            for clue in folders
            for person in self._on_moodle(clue)
            for row in person.worksheets
            if row.number == clue.id
        }
        names = {letters(clue.name) for clue in folders} - {""}
        rows = (row for person in self._people for row in person.worksheets)
        grouped = {row.sheet for row in rows if letters(row.group) in names}
        self.sheet = sheet_for(self._people, chapter, numbered, grouped)

    def members(self, clue: Clue) -> set[Person]:
        """The group that a folder is named after, in this chapter's worksheet or the policy."""
        return self._in_worksheet(clue) or self._in_policy(clue)

    def _in_policy(self, clue: Clue) -> set[Person]:
        """Canvas gives a member's id beside the group's name, and that is the surer of the two."""
        is_a_student = self._by_id(clue.name) or self._by_name(clue.name)
        is_named = clue.source in ("plain", "moodle") and not is_a_student
        return self._by_group(clue.name) if is_named else set()

    def _by_group(self, text: str) -> set[Person]:
        alike = [name for name in self._groups if letters(name) == (letters(text) or None)]
        return self._groups.get(alike[0] if len(alike) == 1 else text, set())

    def _in_worksheet(self, clue: Clue) -> set[Person]:
        named = self._index.get((f"group in {self.sheet}", letters(clue.name)), set())
        if clue.source != "moodle" or self._by_name(clue.name) & self._numbered(clue):
            return set()
        groups = {one: row.group for one in named if (row := one.row_in(self.sheet))}
        # Moodle leaves some signs out of a folder's name, so `Team 1.1` and `Team 11` look alike.
        exact = {person for person in named if groups[person] == clue.name}
        return exact or (named if len(set(groups.values())) == 1 else set())

    def find(self, clue: Clue) -> list[Person]:
        """The one student or the one group that a clue means, or an error that says why not."""
        if members := self.members(clue):
            return sorted(members, key=lambda person: person.id)
        found = self.candidates(clue)
        if len(found) == 1:
            person = next(iter(found))
            return [replace(person, canvas_id=clue.id) if clue.source == "canvas" else person]
        if found:
            raise UserError(f"{clue} could be {' or '.join(sorted(one.id for one in found))}")
        if not as_id(clue.name + clue.id):
            raise UserError("the name does not say whose it is")
        if clue.source == "anonymous" and not self._by_id(clue.id):
            return [Person(clue.id, enrolled=False, is_anonymous=True)]
        if clue.source == "moodle" and self._has_roster and self._by_name(clue.name):
            raise UserError(
                f"the worksheet has another number for {clue}, so it is another assignment's, or "
                "this is a namesake. Collect again with the --worksheet of this zip"
            )
        if self._has_roster or clue.source == "anonymous":
            hint = ". If that is a group, or marking is blind, collect again with --worksheet"
            raise UserError(f"the roster has nobody for {clue}{hint * (clue.source == 'moodle')}")
        if clue.source == "canvas":
            return [Person(clue.id, last_name=clue.name, canvas_id=clue.id, enrolled=False)]
        if clue.source == "plain":
            return [Person(as_id(clue.name), enrolled=False)]
        name = "" if self._is_blind(clue) else clue.name
        return [Person(as_id(name) or clue.id, last_name=name, participant=clue.id, enrolled=False)]

    def is_called(self, person: Person, name: str) -> bool:
        """Whether a name may be theirs, as far as the class knows it."""
        mine = [key[1] for key in _keys_of(person) if key[0] in ("name", "spelling")]
        spelt = [text for _, text in _spellings(name)]
        return not (mine and spelt) or any(a in b or b in a for a in mine for b in spelt)

    def _on_canvas(self, clue: Clue) -> set[Person]:
        if known := self._index.get(("canvas", clue.id)):
            return known
        numbered = {person for person in self._by_id(clue.id) if not person.canvas_id}
        named = {person for person in self._by_name(clue.name) if not person.canvas_id}
        # A roster's own number can be someone else's Canvas id by chance.
        called = {person for person in numbered if named or self.is_called(person, clue.name)}
        return numbered & named or called | named

    def _on_anonymous(self, clue: Clue) -> set[Person]:
        return {one for one in self._by_id(clue.id) if one.is_anonymous and one.id == clue.id}

    def _on_moodle(self, clue: Clue) -> set[Person]:
        # The number changes with the assignment, and a group's may equal a participant's.
        numbered = self._numbered(clue)
        if self._is_blind(clue):
            return {person for person in numbered if person.name} or numbered
        named = self._by_name(clue.name)
        fitting = {person for person in numbered if _fits(person, clue)}
        # Whoever has another number in this very assignment is a namesake.
        elsewhere = {one for one in named if self.sheet and one.row_in(self.sheet)}
        return named & numbered or named - elsewhere or fitting

    def _numbered(self, clue: Clue) -> set[Person]:
        return self._index.get(("participant", clue.id), set())

    def _is_blind(self, clue: Clue) -> bool:
        label = letters(clue.name)
        return ("label", label) in self._index or label in map(letters, moodle.LABELS)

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


def _fits(participant: Person, clue: Clue) -> bool:
    """Whether a folder with their number is theirs. An older Moodle puts the group's name first."""
    rows = [row for row in participant.worksheets if row.number == clue.id]
    names = [participant.name, *(row.label for row in rows)]
    if letters(clue.name).endswith(tuple(filter(None, map(letters, names)))):
        return True
    return not (participant.name or clue.is_like_a_group or any(row.group for row in rows))


def _keys_of(person: Person) -> Iterator[tuple[str, str]]:
    ids = (person.id, person.id_number, person.username, person.sis_user_id, person.sis_login_id)
    for text in filter(None, (*ids, person.alias, person.email, person.email.partition("@")[0])):
        yield "id", _fold(text)
        if text.isdigit():
            yield "number", text.lstrip("0") or "0"
    yield "canvas", person.canvas_id
    yield from (("participant", number) for number in person.numbers)
    yield from (("label", letters(row.label)) for row in person.worksheets if row.label)
    yield from ((f"group in {r.sheet}", letters(r.group)) for r in person.worksheets if r.group)
    yield from _spellings(person.first_name + person.last_name)
    yield from _spellings(person.last_name + person.first_name)
    if not person.first_name:
        yield from _spellings("".join(reversed(person.last_name.split())))


def _spellings(name: str) -> list[tuple[str, str]]:
    """A name as it is; without its accents; and without its accented letters, as Canvas has it."""
    exact = letters(name)
    plain = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", exact))
    short = exact.encode("ascii", "ignore").decode()
    keys = [
        ("name", exact),
        ("spelling", plain),
        ("spelling", short * (2 * len(short) > len(exact))),
    ]
    return [key for key in keys if key[1]]


def letters(name: str) -> str:
    """What is left of a name in any LMS's file names."""
    return "".join(c for c in _fold(name) if unicodedata.category(c)[0] in "LMN")


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
