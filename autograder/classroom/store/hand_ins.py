"""Which work counts for a student: their own, or their group's."""

from dataclasses import dataclass, replace
from datetime import datetime

from autograder.catalogue import Chapter
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.gradebook import Ledger, Record, due_date
from autograder.classroom.store.submission import Submission, is_notebook
from autograder.classroom.store.teams import Teams
from autograder.errors import UserError
from course.support.text import clip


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
        self.teams = Teams(folder, chapter)

    def of(self, student: str) -> HandIn:
        """Of a group's copies of the same work, the earliest counts, and then a marked one."""
        group, regrouped = self.teams.group_of.get(student), self.teams.doubt(student)
        own = self._own(student)
        team = [own if one == student else self._own(one) for one in self.teams.of(student)]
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
        number = one.submission.receipt.number
        return f"{one.holder} (upload {number})" if number else one.holder

    def _conflict(self, group: str, first: HandIn, others: list[HandIn]) -> str:
        for other in others:
            assert first.submission and other.submission
            if _sent(other.submission) != _sent(first.submission):
                return (
                    f"{self._dated(first)} and {self._dated(other)} handed in different work for "
                    f"{group}. Move the one that does not count out of submitted/. If each was "
                    f"to work alone, set groups = false under [chapters.{self._chapter.id}] in "
                    "class.toml"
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
