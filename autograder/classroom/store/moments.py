"""Reads the time at which work was handed in, in any zone that has only one meaning."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from dateutil import parser

from autograder.errors import UserError

_OFFSET = r"(?:UTC|GMT)? ?(?P<sign>[+\-\u2212])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?: \(.*\))?"
_NAME = r"(?P<name>(?![AaPp][Mm]\b)[A-Za-z][\w/+-]*)"
_ZONED = re.compile(
    rf"(?P<before>.*?\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm]\b)?) ?(?:{_OFFSET}|{_NAME})"
    r"(?P<after> \d{4})?"
)
_DEFAULTS = datetime(2001, 1, 1), datetime(2002, 3, 3)
_ADVICE = "Write it like 2027-01-31 10:00:00 -0800"


def read_moment(text: str, unzoned: str = "", home: str = "") -> datetime:
    """The moment in UTC without a zone, as nbgrader keeps it.

    `unzoned` names the zone of a time that has none. Where a zone's short name has several
    meanings, as PST and CST do, the zone that `home` names may settle it.
    """
    text = " ".join(text[:100].split())
    with suppress(ValueError, OverflowError):
        if re.fullmatch(r"\d{8}T\d+(Z|[+-]\d+)", text):
            return datetime.fromisoformat(text).astimezone(UTC).replace(tzinfo=None)
    found = _ZONED.fullmatch(text)
    moment = _local(found["before"] + (found["after"] or "") if found else text, text)
    try:
        if found and found["sign"]:
            ahead = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
            zone: tzinfo = timezone(ahead if found["sign"] == "+" else -ahead)
        elif name := (found["name"] if found else unzoned):
            zone = _zone(name, moment.year, home)
        else:
            raise UserError(f"{text!r} has no zone")
        first, second = (moment.replace(tzinfo=zone, fold=n).astimezone(UTC) for n in (0, 1))
    except (ValueError, OverflowError):
        raise UserError(f"{text!r} is no time. {_ADVICE}") from None
    if first != second:
        raise UserError(f"{text!r} falls where the clocks change. {_ADVICE}")
    return first.replace(tzinfo=None)


def _local(text: str, whole: str) -> datetime:
    """The parser fills gaps and picks an order, so it must give the same however it is set."""
    orders = [False] if re.match(r"\d{4}", text) else [False, True]
    try:
        if re.search(r"\b(?!AM|PM)[A-Z]{3,5}$", text):
            raise ValueError("a zone, and no time of day")
        readings = {
            parser.parse(text, default=default, dayfirst=order, yearfirst=order and first)
            for default in _DEFAULTS
            for order in orders
            for first in (False, True)
        }
    except (ValueError, OverflowError):
        raise UserError(f"{whole!r} is no date. {_ADVICE}") from None
    if len(readings) > 1 or (moment := readings.pop()).tzinfo:
        raise UserError(f"{whole!r} has more than one reading. {_ADVICE}")
    return moment


def _zone(name: str, year: int, home: str) -> tzinfo:
    if name.upper() in ("Z", "UTC", "GMT"):
        return UTC
    offsets = _offsets(name, year, home) or _offsets(name, year, "")
    if len(offsets) == 1:
        return timezone(next(iter(offsets)))
    if offsets:
        raise UserError(f"{name} is the name of {len(offsets)} different zones. {_ADVICE}")
    with suppress(LookupError, ValueError, OSError):
        return ZoneInfo(name)
    raise UserError(f"there is no zone called {name}. {_ADVICE}")


@cache
def _offsets(short_name: str, year: int, only: str) -> frozenset[timedelta]:
    """Those that go by this name in that year, in one zone or in any."""
    zones = available_timezones() & {only} if only else available_timezones()
    seasons = [datetime(year, month, 15, tzinfo=ZoneInfo(z)) for z in zones for month in (1, 7)]
    named = [one for one in seasons if one.tzname() == short_name.upper()]
    return frozenset(one.utcoffset() or timedelta() for one in named)
