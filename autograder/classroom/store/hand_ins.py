"""Which work counts for a student: their own, or their group's."""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from pydantic import TypeAdapter

from autograder.catalogue import Chapter
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.gradebook import Ledger, Record, due_date
from autograder.classroom.store.rows import read_note, write_note
from autograder.classroom.store.submission import Submission, is_notebook
from autograder.classroom.store.zeros import zeros_in
from autograder.errors import UserError
from course.support.text import clip

_GRADED_AS = TypeAdapter(dict[str, tuple[str, list[str]]])


@dataclass(frozen=True)
class HandIn:
    """`holder` is the student under whose id its files and its marks are kept."""

    holder: str
    submission: Submission | None
    record: Record | None
    group: str = ""
    # Why nobody can tell which of the group's hand-ins, or whose marks, count.
    conflict: str = ""
    # Why other work counts for them than when the chapter was graded.
    regrouped: str = ""
    # The member whose own copy says when and how it came, if that is not the holder.
    sender: str = ""

    @property
    def in_moodle(self) -> str:
        """The group for whose members Moodle's worksheet had it filed, if any."""
        return self.submission.receipt.group if self.submission else ""

    @property
    def marks(self) -> dict[str, tuple[float | None, float]]:
        """Those that a person gave."""
        marks = self.record.marks.items() if self.record else ()
        return {name: (mark.by_hand, mark.extra_credit) for name, mark in marks if mark.is_given}


class HandIns:
    """Those of one chapter."""

    def __init__(self, folder: ClassFolder, chapter: Chapter) -> None:
        self._folder, self._chapter = folder, chapter
        self._ledger, self._due = Ledger(folder.book, chapter), due_date(folder.book, chapter)
        self._groups = folder.policy.groups_in(chapter.id)
        self._group_of = {one: name for name, members in self._groups.items() for one in members}
        note = read_note(folder.book, self._key)
        # Each student's group and its members, as they were when the chapter was first graded.
        self._is_graded, self._graded_as = bool(note), _GRADED_AS.validate_json(note or "{}")

    def of(self, student: str) -> HandIn:
        """Of a group's copies of the same work, the earliest counts, and then a marked one."""
        group, regrouped = self._group_of.get(student), self._regrouped(student)
        own = self._own(student)
        team = [own if one == student else self._own(one) for one in self.team_of(student)]
        # Moodle's worksheet has given each member of its own groups a copy.
        copies = [one for one in team if one.submission and one.in_moodle in ("", own.in_moodle)]
        if group is None or not copies:
            return replace(own, regrouped=regrouped)
        copies = [one for one in copies if _may_be_work(one)] or copies
        first, *others = sorted(copies, key=lambda one: (self._moment(one), not one.marks))
        conflict = self._conflict(group, first, others)
        if own.in_moodle and first is not own:
            # That copy has their lateness, by their own deadline.
            first = replace(first, submission=own.submission, sender=student)
        return replace(first, group=group, conflict=conflict, regrouped=regrouped)

    def remember_groups(self, accepted: Collection[str] = ()) -> None:
        """Note the groups of those who have none noted, and of those whose change is accepted."""
        noted = {one: then for one, then in self._graded_as.items() if one not in accepted}
        for student, group in self._group_of.items():
            if student not in noted and (student in accepted or not self._regrouped(student)):
                noted[student] = group, self._groups[group]
        if noted != self._graded_as or not self._is_graded:
            write_note(self._folder.book, self._key, _GRADED_AS.dump_json(noted).decode())
            self._folder.book.db.commit()

    def team_of(self, student: str) -> list[str]:
        """Themselves, and whoever else can hand in for them."""
        return self._groups[self._group_of[student]] if student in self._group_of else [student]

    @property
    def _key(self) -> str:
        return f"groups {self._chapter.id}"

    def _with_work(self, team: list[str]) -> set[str]:
        return {
            one for one in team if self._folder.place("submitted", one, self._chapter.id).exists()
        }

    def _regrouped(self, student: str) -> str:
        """What the chapter itself says of groups is meant for it."""
        rules, team = self._folder.policy.chapter(self._chapter.id), self.team_of(student)
        is_meant = rules.groups is False or self._group_of.get(student) in rules.own_groups
        group, then = self._graded_as.get(student, (student, [student]))
        if is_meant or not self._is_graded or then == team:
            return ""
        if self._with_work(then) == self._with_work(team):
            return ""
        chapter = f"chapters.{self._chapter.id}"
        if self._graded_as.keys() & team:
            line = " = ".join(json.dumps(one, ensure_ascii=False) for one in (group, then))
            return (
                "their group has changed since this chapter was graded. If it was done in the old "
                f"one, put {line} under [{chapter}.groups] in class.toml"
            )
        is_doubtful = self._looks_individual or student in zeros_in(
            self._folder.book, self._chapter
        )
        return (
            "they had no group when this chapter was graded. If each was to work alone, set "
            f"groups = false under [{chapter}] in class.toml"
        ) * (is_doubtful and not self._with_work([student]))

    @cached_property
    def _looks_individual(self) -> bool:
        """Whether any group's members have handed in different work."""
        teams = (map(self._own, members) for members in self._groups.values())
        return any(
            len({one.submission.digest for one in team if one.submission}) > 1 for team in teams
        )

    def _own(self, student: str) -> HandIn:
        place = self._folder.place("submitted", student, self._chapter.id)
        submission = Submission.read(place) if place.exists() else None
        return HandIn(student, submission, self._ledger.read(student))

    def _moment(self, one: HandIn) -> datetime:
        """A copy with a time that cannot be read may be the earliest."""
        assert one.submission
        try:
            return one.submission.timestamp(self._due, self._folder.home_zone) or datetime.min
        except UserError:
            return datetime.min

    def _dated(self, one: HandIn) -> str:
        """Whose it is, and whatever tells which is the later."""
        assert one.submission
        if one.submission.has_own_time(self._due):
            return f"{one.holder} ({clip(one.submission.stamp, 40)})"
        return one.holder + f" (upload {one.submission.receipt.number})" * bool(
            one.submission.receipt.number
        )

    def _conflict(self, group: str, first: HandIn, others: list[HandIn]) -> str:
        for other in others:
            assert first.submission and other.submission
            if _sent(other.submission) != _sent(first.submission):
                return (
                    f"{self._dated(first)} and {self._dated(other)} handed in different work for "
                    f"{group}. Move the one that does not count out of submitted/. If each was "
                    "to work alone, set "
                    f"groups = false under [chapters.{self._chapter.id}] in class.toml"
                )
            if not other.marks.items() <= first.marks.items():
                return (
                    f"{first.holder}'s copy counts for {group}, and {other.holder}'s has other "
                    "marks. Give them there too, or take them back, in Formgrader"
                )
        return ""


def _may_be_work(one: HandIn) -> bool:
    """A member who hands in only a report takes nothing from the group's notebook."""
    assert one.submission
    files = one.submission.files.items()
    return bool(one.submission.receipt.refused) or any(is_notebook(*file) for file in files)


def _sent(submission: Submission) -> tuple[str, bool]:
    """The work, and whether an upload that could not be graded has followed it."""
    return submission.digest, "earlier" in submission.doubts
