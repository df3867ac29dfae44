"""How late a submission is by the due date and the extension of today, and what that costs."""

from dataclasses import dataclass
from datetime import timedelta

from autograder.catalogue import Chapter
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.gradebook import Record, due_date
from autograder.classroom.store.late_policy import LatePolicy, seconds_late
from autograder.classroom.store.submission import Submission
from autograder.errors import UserError

_UNTIMED = "it is marked late, with no time"
_AT_ODDS = {
    True: "Canvas marks it late, and yet its time is before the due date",
    False: "Canvas does not mark it late, and yet its time is past the due date",
}
_UNDATED = "it is marked late, and the chapter has no due date (see `init --due`)"


@dataclass(frozen=True)
class Lateness:
    """`seconds` is 0 for work that is on time, and where nobody has said how late it is."""

    is_late: bool = False
    seconds: float = 0
    penalty: float = 0
    # Why the penalty could be another: what `class accept` can settle, and what it cannot.
    doubt: str = ""
    error: str = ""
    flag: str = ""


class Deadline:
    """One chapter's."""

    def __init__(self, folder: ClassFolder, chapter: Chapter) -> None:
        self._due, self._zone = due_date(folder.book, chapter), folder.home_zone
        self._policy = LatePolicy(folder.config)

    def lateness(
        self, student: str, submission: Submission | None, record: Record | None, points: float
    ) -> Lateness:
        """For work that has earned so many points. Without its files, the gradebook's time counts.

        A time that is not known holds a grade back only if the penalty hangs on it.
        """
        due, known = self._due, submission or Submission()
        try:
            moment = known.timestamp(due, self._zone)
        except UserError as error:
            return Lateness(error=str(error))
        moment = record.timestamp if record and not submission else moment
        extension = record.extension if record else timedelta()
        seconds = seconds_late(moment, due, extension)
        penalty = self._policy.penalty(student, points, seconds) or 0
        receipt, unsure = known.receipt, known.doubts.get("time", "")
        if receipt.number and due and moment and known.stamp == (receipt.listed_time or None):
            unsure = unsure or _AT_ODDS[receipt.late] * (receipt.late != (moment > due))
        is_untimed = receipt.late and not (receipt.seconds_late or known.has_own_time(due))
        doubt = unsure or (_UNDATED if receipt.late and not due else _UNTIMED * is_untimed)
        if doubt and extension and due and not seconds:
            return Lateness(flag=f"Its extension is taken to cover this: {doubt}.")
        is_open = doubt and doubt not in receipt.accepted
        hangs = is_open and self._policy.hangs_on_time(student, points, 0 if unsure else seconds)
        is_late = bool(seconds) or (receipt.late and (is_untimed or not due))
        return Lateness(is_late, 0 if is_untimed else seconds, penalty, doubt if hangs else "")
