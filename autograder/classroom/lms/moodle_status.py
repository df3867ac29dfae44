"""Reads the Status of a row in Moodle's grading worksheet: `Draft - 2 days 3 hours late`.

Moodle counts lateness from the student's own deadline, and with no zone to get wrong. So the date
beside the status is used only to doubt it, and for the minutes that it leaves out.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from autograder.classroom.lms.moodle import WORDS
from autograder.classroom.store.moments import read_moment
from autograder.errors import UserError

_UNITS = {"year": 365 * 86400, "day": 86400, "hour": 3600, "minute": 60, "second": 1}
_SECONDS = {word.casefold(): n for unit, n in _UNITS.items() for word in WORDS[unit]}
_SECONDS |= {"minute": 60, "minutes": 60, "second": 1, "seconds": 1}
_SPAN = re.compile(
    rf"(\d{{1,3}}) ?({'|'.join(map(re.escape, sorted(_SECONDS, key=len, reverse=True)))})(?![a-z])"
)
# How far ahead of UTC, and how far behind, a clock can be.
_AHEAD, _BEHIND = timedelta(hours=14), timedelta(hours=12)


@dataclass(frozen=True)
class Status:
    """`doubt` says why the work may be later than `seconds_late`."""

    is_draft: bool = False
    seconds_late: float = 0
    doubt: str = ""
    remark: str = ""
    # Whether it knows of no work at all.
    is_absent: bool = False
    # Whether an extension had yet to run out when the worksheet was made.
    has_time: bool = False


def read_status(text: str, modified: str, due: datetime | None) -> Status:
    """For a student of whom Moodle has sent files."""
    state, *parts = (part.strip(" -").casefold() for part in text.split(" - "))
    seconds, doubt = 0, ""
    for part in parts:
        spans = _SPAN.findall(part)
        if _has(part, "extension", "overdue") or not (_has(part, "late") or re.search(r"\d", part)):
            continue
        if _has(part, "late") and spans and len(spans) == len(re.findall(r"\d+", part)):
            seconds = sum(int(number) * _SECONDS[unit] for number, unit in spans)
            seconds += _minutes_dropped(modified, due) * 60 * (_SECONDS[spans[0][1]] > 3600)
        else:
            doubt = f"Moodle's worksheet says {text!r}, which may mean late"
    is_draft = _has(state, "draft", "reopened")
    if is_absent := not is_draft and _has(state, "nothing"):
        is_overdue = _has(text.casefold(), "overdue")
        doubt = f"Moodle's worksheet is older than this work, and says {text!r}" * is_overdue
    elif not (seconds or doubt or _has(text.casefold(), "extension")) and due:
        doubt = _by_date(modified, due, bool(text))
    is_known = not state or is_draft or _has(state, "submitted", "nothing") or "submitted" in state
    remark = "" if is_known else f"Moodle's status is {text!r}. See that this is no draft."
    has_time = _has(text.casefold(), "extension") and not _has(text.casefold(), "overdue")
    return Status(is_draft, seconds, doubt, remark, is_absent, has_time)


def _has(text: str, *kinds: str) -> bool:
    return any(word.casefold() in text for kind in kinds for word in WORDS[kind])


def _minutes_dropped(modified: str, due: datetime | None) -> int:
    """`1 day late` may be 24 hours and 40 minutes, and so a second day. The clock shows that."""
    clock = re.search(r"\d:(\d\d)", modified)
    minutes = (int(clock[1]) - due.minute) % 60 if clock and due else 0
    # A deadline at midnight may be written as 23:59 or as 0:00.
    return minutes if 1 < minutes < 59 else 0


def _by_date(modified: str, due: datetime, is_said_to_be_on_time: bool) -> str:
    doubt = f"Moodle's worksheet dates it {modified!r}, in no known zone, and does not mark it late"
    with suppress(UserError):
        slack = -_AHEAD if is_said_to_be_on_time else _BEHIND
        return doubt * (read_moment(modified, "UTC") + slack > due)
    return doubt * (not is_said_to_be_on_time and modified not in ("", "-"))
