"""Which work counts for a student: their own, or their group's."""

from dataclasses import dataclass, replace
from datetime import datetime

from autograder.catalogue import Chapter
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.gradebook import Ledger, Record, due_date
from autograder.classroom.store.submission import Submission
from autograder.errors import UserError


@dataclass(frozen=True)
class HandIn:
    """`holder` is the student under whose id its files and its marks are kept."""

    holder: str
    submission: Submission | None
    record: Record | None
    group: str = ""
    # Why nobody can tell which of the group's hand-ins, or whose marks, count.
    conflict: str = ""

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

    def of(self, student: str) -> HandIn:
        """Of a group's copies of the same work, the earliest counts, and then a marked one."""
        group = self._group_of.get(student)
        team = [] if group is None else map(self._own, self._groups[group])
        if group is None or not (copies := [one for one in team if one.submission]):
            return self._own(student)
        first, *others = sorted(copies, key=lambda one: (self._moment(one), not one.marks))
        return replace(first, group=group, conflict=self._conflict(group, first, others))

    def team_of(self, student: str) -> list[str]:
        """Themselves, and whoever else can hand in for them."""
        return self._groups[self._group_of[student]] if student in self._group_of else [student]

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

    def _conflict(self, group: str, first: HandIn, others: list[HandIn]) -> str:
        for other in others:
            assert first.submission and other.submission
            if _sent(other.submission) != _sent(first.submission):
                return (
                    f"{first.holder} and {other.holder} handed in different work for {group}. Move "
                    "the one that does not count out of submitted/. If each was to work alone, set "
                    f"groups = false under [chapters.{self._chapter.id}] in class.toml"
                )
            if not other.marks.items() <= first.marks.items():
                return (
                    f"{first.holder}'s copy counts for {group}, and {other.holder}'s has other "
                    "marks. Give them there too, or take them back, in Formgrader"
                )
        return ""


def _sent(submission: Submission) -> tuple[str, bool]:
    """The work, and whether an upload that could not be graded has followed it."""
    return submission.digest, "earlier" in submission.doubts
