"""Settles what a submission's receipt and timestamp say, from all that `collect` has been told."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from autograder.classroom.store.moments import read_moment
from autograder.classroom.store.receipt import Receipt
from autograder.classroom.store.submission import TIMESTAMP, Submission
from autograder.errors import UserError

_FOLLOWS_LATE = "it came with no time, after an upload that was late"
_AFTER_WORKSHEET = "it is newer than the worksheet, and was collected after the due date"


@dataclass(frozen=True)
class Stamper:
    """In each method, `said` is what Moodle's worksheet says, if that is news."""

    due: datetime | None
    home_zone: str
    # `--late`
    all_late: bool
    # `--student`
    is_by_hand: bool

    def anew(self, old: Submission | None, new: Submission, said: Receipt | None) -> Submission:
        """For a student's first work, or for work that takes the place of `old`."""
        receipt = _told(new.receipt, said)
        receipt.late |= self.all_late
        if old:
            receipt.replaced = [*old.receipt.replaced, old.digest]
            receipt.earlier_time = "" if self.is_by_hand else old.receipt.listed_time
            # The same zip may come again, with the upload that this one was mended from.
            if "earlier" in old.receipt.doubts and "earlier" not in receipt.doubts:
                receipt.accepted = [old.receipt.doubts["earlier"]]
            receipt.follows_late = old.receipt.follows_late or self._was_late(old)
            if not said and "draft" in old.doubts:
                receipt.doubts["draft"] = old.doubts["draft"]
            has_word = said or receipt.late or receipt.number or TIMESTAMP in new.stamps
            if not has_word and (receipt.follows_late or "time" in old.doubts):
                receipt.doubts["time"] = old.doubts.get("time", _FOLLOWS_LATE)
                if old.stamp:
                    # It came no earlier than that.
                    receipt.stand_in, new.stamps[TIMESTAMP] = old.stamp, old.stamp.encode()
            elif not has_word and old.receipt.dated and self._is_past_due:
                receipt.doubts["time"] = _AFTER_WORKSHEET
        return self._stamped(replace(new, receipt=receipt))

    def again(self, old: Submission, new: Submission, said: Receipt | None) -> Submission:
        """The same work again makes nobody late. But the LMS may change its word on one upload."""
        receipt = replace(
            old.receipt, participant=new.receipt.participant or old.receipt.participant
        )
        receipt.sender = new.receipt.sender
        receipt = _told(receipt, said)
        if new.receipt.number >= old.receipt.number:
            receipt.upload = new.receipt.upload
        if 0 < new.receipt.number == old.receipt.number:
            receipt.late = new.receipt.late
        is_again = self.is_by_hand or (receipt.unread_order or (math.inf,)) < self.order(new)
        if is_again and "earlier" in receipt.doubts:
            receipt.accepted = list(dict.fromkeys([*receipt.accepted, receipt.doubts["earlier"]]))
        stamps = dict(old.stamps)
        if 0 < self._moment(new) < self._moment(old):
            stamps |= new.stamps
        has_changed = (receipt.late, receipt.seconds_late) != (
            old.receipt.late,
            old.receipt.seconds_late,
        )
        is_excused = old.receipt.late and not receipt.late
        if is_excused or ((has_changed or said or new.stamps) and not old.has_own_time(self.due)):
            stamps.pop(TIMESTAMP, None)
        return self._stamped(replace(old, receipt=receipt, stamps=new.stamps | stamps))

    def is_late(self, new: Submission, said: Receipt | None) -> bool:
        """Whether an upload that is not filed would have been."""
        return self.all_late or bool(said and said.late) or self._was_late(new)

    def order(self, one: Submission) -> tuple[float, ...]:
        """Of two uploads from one source, the later has the greater, as far as anything tells."""
        return one.receipt.number, self._moment(one), one.receipt.zipped

    @property
    def _is_past_due(self) -> bool:
        return bool(self.due and datetime.now(UTC).replace(tzinfo=None) > self.due)

    def _moment(self, one: Submission) -> float:
        with suppress(UserError):
            if moment := one.timestamp(None, self.home_zone):
                return moment.replace(tzinfo=UTC).timestamp()
        return 0

    def is_older(self, old: Submission, new: Submission) -> bool:
        """A zip's times prove little, so they count only for work that has been here before."""
        with suppress(UserError):
            if read_moment(new.receipt.dated, "UTC") < read_moment(old.receipt.dated, "UTC"):
                return True
        is_older = [
            0 < mine < theirs for mine, theirs in zip(self.order(new), self.order(old), strict=True)
        ]
        return any(is_older[:2]) or (is_older[2] and new.digest in old.receipt.replaced)

    def _was_late(self, one: Submission) -> bool:
        with suppress(UserError):
            moment = one.timestamp(self.due, self.home_zone)
            return bool(moment > self.due) if moment and self.due else one.receipt.late
        return True

    def _stamped(self, one: Submission) -> Submission:
        """Stock nbgrader knows lateness by the timestamp alone."""
        if one.receipt.late and self.due and TIMESTAMP not in one.stamps:
            one.receipt.stand_in = f"{one.timestamp(self.due)} UTC"
            one.stamps[TIMESTAMP] = one.receipt.stand_in.encode()
        return one


def _told(receipt: Receipt, said: Receipt | None) -> Receipt:
    if said is None:
        return replace(receipt, doubts=dict(receipt.doubts))
    kept = {kind: text for kind, text in receipt.doubts.items() if kind == "earlier"}
    return replace(
        receipt,
        late=said.late,
        seconds_late=said.seconds_late,
        participant=said.participant or receipt.participant,
        group=said.group,
        dated=said.dated,
        doubts=kept | said.doubts,
        remarks=list(dict.fromkeys([*receipt.remarks, *said.remarks])),
    )
