"""Which work counts for a student: their own, or their group's."""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime

from pydantic import TypeAdapter

from autograder.catalogue import Chapter
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.gradebook import Ledger, Record, due_date
from autograder.classroom.store.rows import read_note, write_note
from autograder.classroom.store.submission import Submission, is_notebook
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
        # Each student's group and its members, as they were when its work was graded.
        self._graded_as = _GRADED_AS.validate_json(read_note(folder.book, self._key) or "{}")

    def of(self, student: str) -> HandIn:
        """Of a group's copies of the same work, the earliest counts, and then a marked one."""
        group, regrouped = self._group_of.get(student), self._regrouped(student)
        team = [] if group is None else map(self._own, self._groups[group])
        if group is None or not (copies := [one for one in team if one.submission]):
            return replace(self._own(student), regrouped=regrouped)
        copies = [one for one in copies if _may_be_work(one)] or copies
        first, *others = sorted(copies, key=lambda one: (self._moment(one), not one.marks))
        conflict = self._conflict(group, first, others)
        for own in others:
            # Moodle's worksheet has each member's lateness, by their own deadline.
            if own.holder == student and own.submission and own.submission.receipt.group:
                first = replace(first, submission=own.submission, sender=student)
        return replace(first, group=group, conflict=conflict, regrouped=regrouped)

    def remember_groups(self, accepted: Collection[str] = ()) -> None:
        """Note those that have work here. A change is noted only where it moves no credit."""
        noted = dict(self._graded_as)
        for student in {*noted, *self._group_of}:
            if student in accepted or not self._regrouped(student):
                team = self.team_of(student)
                noted.pop(student, None)
                if student in self._group_of and self._with_work(team):
                    noted[student] = self._group_of[student], team
        if noted != self._graded_as:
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
        if is_meant or not self._graded_as.keys() & team:
            return ""
        group, then = self._graded_as.get(student, (student, [student]))
        if then == team or self._with_work(then) == self._with_work(team):
            return ""
        line = " = ".join(json.dumps(one, ensure_ascii=False) for one in (group, then))
        return (
            "their group has changed since this chapter was graded. If it was done in the old one, "
            f"put {line} under [chapters.{self._chapter.id}.groups] in class.toml"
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
