"""How late a hand-in is by the due date and the extensions of today, and what that costs."""

import math
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property

from autograder.catalogue import Chapter
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.frozen import Frozen, frozen_in
from autograder.classroom.store.gradebook import due_date
from autograder.classroom.store.hand_ins import HandIn, HandIns
from autograder.classroom.store.late_policy import DAY, LatePolicy, seconds_late
from autograder.classroom.store.people import people_of
from autograder.classroom.store.policy import LateRules
from autograder.classroom.store.submission import Submission
from autograder.errors import UserError

_UNTIMED = "it is marked late, with no time"
_AT_ODDS = {
    True: "Canvas marks it late, and yet its time is before the due date",
    False: "Canvas does not mark it late, and yet its time is past the due date",
}
_MOVED = "Moodle's worksheet said how late it is, and the due date has moved since"
HIDDEN_DAYS = "it is late, and its name is hidden, and with that its free days and extensions"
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
    # How many of the student's free days it has used.
    free_days: int = 0


@dataclass(frozen=True)
class _Timing:
    """The seconds past the grace: as things stand, and the fewest that they can be."""

    late: Lateness
    overdue: float = 0
    least: float = 0


class Deadline:
    """One chapter's."""

    def __init__(self, folder: ClassFolder, chapter: Chapter) -> None:
        self._folder, self.chapter, self.due = folder, chapter, due_date(folder.book, chapter)
        self._rules = folder.policy.late
        self._policy = LatePolicy(folder.config, self._rules.percent_per_day)

    def lateness(self, student: str, hand_in: HandIn, points: float) -> Lateness:
        """For work that has earned so many points.

        A time that is not known holds a grade back only if the penalty hangs on it.
        """
        timing = self._timing(student, hand_in)
        late, policy = timing.late, self._policy
        if not (timing.overdue or late.doubt):
            return late
        free, unsettled = self._free_days(student)
        price = [policy.penalty(student, points, timing.overdue - n * DAY) or 0 for n in free]
        error = (
            f"its penalty hangs on the free days that {' and '.join(unsettled)} took. Settle that "
            "first, or give its time with `loopbook class times`"
        )
        if timing.overdue and self._hides_whose_days_count(student, hand_in):
            return replace(late, penalty=price[-1], doubt=HIDDEN_DAYS)
        hangs = late.doubt and policy.hangs_on_time(student, points, timing.least - free[-1] * DAY)
        return replace(
            late,
            penalty=price[-1],
            doubt=late.doubt if hangs else "",
            error=error if price[0] != price[-1] else "",
            free_days=min(free[0], _days_begun(timing.overdue)),
        )

    def for_nbgrader(
        self, student: str, points: float, moment: datetime | None, extension: timedelta
    ) -> float | None:
        """The penalty for its own column, which has no way to wait."""
        overdue = self._past_grace(self._seconds_late(student, moment, extension))
        free = self._free_days(student)[0][-1] if overdue else 0
        return self._policy.penalty(student, points, overdue - free * DAY)

    def is_open(self, student: str) -> bool:
        """Whether work that they hand in now would cost them nothing for being late."""
        now = datetime.now(UTC).replace(tzinfo=None)
        overdue = self._past_grace(self._seconds_late(student, now, timedelta()))
        return bool(self.due) and overdue <= self._free_days(student)[0][-1] * DAY

    def _hides_whose_days_count(self, student: str, hand_in: HandIn) -> bool:
        is_personal = self._rules.free_days or any(map(self._granted, self._folder.policy.students))
        accepted = hand_in.submission.receipt.accepted if hand_in.submission else []
        return bool(is_personal) and student in self.hidden and HIDDEN_DAYS not in accepted

    @cached_property
    def hidden(self) -> set[str]:
        """The hidden names that have work here."""
        people = people_of(self._folder, may_be_lost=True).values()
        nameless = {person.id for person in people if person.is_nameless}
        return nameless & self._folder.owners("submitted", self.chapter) - self._folder.excluded

    @cached_property
    def _hides_late_work(self) -> bool:
        hand_ins = HandIns(self._folder, self.chapter)
        return any(self._timing(one, hand_ins.of(one)).late.is_late for one in self.hidden)

    def _seconds_late(self, student: str, moment: datetime | None, extension: timedelta) -> float:
        return seconds_late(moment, self.due, max(extension, self._granted(student)))

    def _granted(self, student: str) -> timedelta:
        return self._folder.policy.student(student).extension(self.chapter.id)

    def _past_grace(self, seconds: float) -> float:
        return max(0.0, seconds - 60 * self._rules.grace_minutes)

    def _timing(self, student: str, hand_in: HandIn) -> _Timing:
        """Without the work's files, the gradebook's time counts."""
        due, record, known = self.due, hand_in.record, hand_in.submission or Submission()
        try:
            moment = known.timestamp(due, self._folder.home_zone)
        except UserError as error:
            return _Timing(Lateness(error=str(error)))
        moment = record.timestamp if record and not hand_in.submission else moment
        extension = record.extension if record else timedelta()
        seconds = self._seconds_late(student, moment, extension)
        receipt, unsure = known.receipt, known.doubts.get("time", "")
        if receipt.number and due and moment and known.stamp == (receipt.listed_time or None):
            unsure = unsure or _AT_ODDS[receipt.late] * (receipt.late != (moment > due))
        if receipt.seconds_late and due and known.stamp == receipt.stand_in:
            unsure = unsure or _MOVED * (
                seconds_late(moment, due, timedelta()) != receipt.seconds_late
            )
        is_untimed = receipt.late and not (receipt.seconds_late or known.has_own_time(due))
        doubt = unsure or (_UNDATED if receipt.late and not due else _UNTIMED * is_untimed)
        has_rules = self._rules != LateRules() or self._granted(student)
        if doubt and extension and due and not (seconds or has_rules):
            return _Timing(Lateness(flag=f"Its extension is taken to cover this: {doubt}."))
        overdue = self._past_grace(seconds)
        is_late = bool(overdue) or (receipt.late and (is_untimed or not due))
        doubt = "" if doubt in receipt.accepted else doubt
        late = Lateness(is_late, seconds if overdue and not is_untimed else 0, doubt=doubt)
        return _Timing(late, overdue, 0 if unsure else overdue)

    def _free_days(self, student: str) -> tuple[tuple[int, int], list[str]]:
        """The fewest and the most that earlier chapters have left, and those that are in doubt."""
        fewest = most = self._rules.free_days if self.chapter.id in self._folder.chapters else 0
        if most:
            fewest = most = most - sum(one.free_days.get(student, 0) for one in self._all_frozen)
        unsettled = []
        for deadline, hand_ins in self._earlier if most > 0 else ():
            if deadline.chapter.id in self._folder.policy.student(student).excused:
                continue
            hand_in = hand_ins.of(student)
            timing = deadline._timing(student, hand_in)
            doubts = hand_in.submission.doubts if hand_in.submission else {}
            may_be_hidden = not hand_in.submission and student not in self.hidden
            is_other_work = bool(hand_in.conflict or hand_in.regrouped or doubts)
            is_other_work = is_other_work or (may_be_hidden and deadline._hides_late_work)
            if is_other_work or timing.late.doubt or timing.late.error:
                unsettled.append(deadline.chapter.id)
                fewest, most = 0, most - (0 if is_other_work else _days_begun(timing.least))
            else:
                fewest, most = (days - _days_begun(timing.overdue) for days in (fewest, most))
        return (max(0, fewest), max(0, most)), unsettled

    @cached_property
    def _all_frozen(self) -> list[Frozen]:
        """The other chapters that keep the free days which they took, whenever they were due."""
        others = [one for one in self._folder.policy.assigned if one.id != self.chapter.id]
        return [frozen for one in others if (frozen := frozen_in(self._folder.book, one))]

    @cached_property
    def _earlier(self) -> "list[tuple[Deadline, HandIns]]":
        """The days that those leave are spent in the order of the due dates."""
        folder = self._folder
        thawed = [one for one in folder.policy.assigned if not frozen_in(folder.book, one)]
        dated = [Deadline(folder, one) for one in thawed]
        return [
            (one, HandIns(folder, one.chapter))
            for one in dated
            if one.due and self.due and (one.due, one.chapter.id) < (self.due, self.chapter.id)
        ]


def _days_begun(seconds: float) -> int:
    return math.ceil(seconds / DAY)
