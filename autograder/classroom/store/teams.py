"""Who hands a chapter in with whom, and whether that has changed since it was graded."""

import json
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from pydantic import TypeAdapter

from autograder.catalogue import Chapter
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.policy import POLICY
from autograder.classroom.store.rows import read_note, write_note
from autograder.classroom.store.submission import Submission
from autograder.classroom.store.zeros import zeros_in

_GRADED_AS = TypeAdapter(dict[str, tuple[str, list[str]]])


class Teams:
    """One chapter's. `group_of` has the name of each member's group."""

    def __init__(self, folder: ClassFolder, chapter: Chapter) -> None:
        self._folder, self._chapter, self._key = folder, chapter, f"groups {chapter.id}"
        self._groups = folder.policy.groups_in(chapter.id)
        self.group_of = {one: name for name, members in self._groups.items() for one in members}
        note = read_note(folder.book, self._key)
        # Each student's group and its members, as they were when the chapter was first graded.
        self._is_graded, self._graded_as = bool(note), _GRADED_AS.validate_json(note or "{}")

    def of(self, student: str) -> list[str]:
        """Themselves, and whoever else can hand in for them."""
        return self._groups[self.group_of[student]] if student in self.group_of else [student]

    def remember(self, accepted: Collection[str] = ()) -> None:
        """Note the groups of those who have none noted, and of those whose change is accepted."""
        noted = {one: then for one, then in self._graded_as.items() if one not in accepted}
        for student, group in self.group_of.items():
            if student not in noted and (student in accepted or not self.doubt(student)):
                noted[student] = group, self._groups[group]
        if noted != self._graded_as or not self._is_graded:
            write_note(self._folder.book, self._key, _GRADED_AS.dump_json(noted).decode())
            self._folder.book.db.commit()

    def doubt(self, student: str) -> str:
        """Why other work would count for them than then, unless the chapter itself asks for it."""
        rules, team = self._folder.policy.chapter(self._chapter.id), self.of(student)
        is_meant = rules.groups is False or self.group_of.get(student) in rules.own_groups
        group, then = self._graded_as.get(student, (student, [student]))
        if is_meant or not self._is_graded or then == team or self._work(then) == self._work(team):
            return ""
        heading = f"chapters.{self._chapter.id}"
        if self._graded_as.keys() & team:
            line = " = ".join(json.dumps(one, ensure_ascii=False) for one in (group, then))
            return (
                "their group has changed since this chapter was graded. If it was done in the old "
                f"one, put {line} under [{heading}.groups] in {POLICY}"
            )
        has_zero = student in zeros_in(self._folder.book, self._chapter)
        if self._work([student]) or not (has_zero or self._looks_individual):
            return ""
        return (
            "they had no group when this chapter was graded. If each was to work alone, set "
            f"groups = false under [{heading}] in {POLICY}"
        )

    @cached_property
    def _looks_individual(self) -> bool:
        """Whether any group's members have handed in different work."""
        places = map(self._work, self._groups.values())
        return any(len({Submission.read(one).digest for one in own}) > 1 for own in places)

    def _work(self, team: list[str]) -> set[Path]:
        places = (self._folder.place("submitted", one, self._chapter.id) for one in team)
        return set(filter(Path.exists, places))
