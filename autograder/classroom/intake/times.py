"""`loopbook class times`: when each student handed in, from a CSV file."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

from autograder.catalogue import Chapter
from autograder.classroom.intake.clue import Clue
from autograder.classroom.intake.directory import Directory
from autograder.classroom.intake.headings import field_of
from autograder.classroom.intake.uploads import Notice
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.gradebook import due_date
from autograder.classroom.store.moments import read_moment
from autograder.classroom.store.people import people_of
from autograder.classroom.store.person import Person
from autograder.classroom.store.spreadsheet import read_table, read_text
from autograder.classroom.store.submission import TIMESTAMP, Submission
from autograder.errors import UserError
from course.support.text import count

# The columns that can say whose a row is, the surest first.
_WHO = ("canvas_id", "id", "id_number", "username", "sis_user_id", "sis_login_id", "email", "name")


def give_times(
    folder: ClassFolder,
    chapter: Chapter,
    path: Path,
    zone: str,
    encoding: str | None,
    warn: Callable[[str], None],
) -> Iterator[Notice]:
    """Stamp the work that is here. If any line is ambiguous, nothing is changed."""
    people = people_of(folder)
    handed_in = folder.students_with("submitted", chapter)
    people = {student: Person(student) for student in handed_in} | people
    text = read_text(path, encoding, warn)
    try:
        times, strangers = _read(text, Directory(people.values()), zone, folder.home_zone)
    except UserError as error:
        raise UserError(f"No time was taken from {path}: {error}.") from None
    times = _of_holders(times, folder.policy.groups_in(chapter.id).values(), set(handed_in))
    due = due_date(folder.book, chapter)
    for student in sorted(times.keys() & handed_in):
        place = folder.place("submitted", student, chapter.id)
        work = Submission.read(place)
        had = work.stamp * work.has_own_time(due)
        work.stamps[TIMESTAMP] = f"{times[student]:%Y-%m-%d %H:%M:%S.%f} UTC".encode()
        work.receipt.listed_time = work.stamp
        work.receipt.doubts.pop("time", None)
        if doubt := _doubt(work, times[student], due):
            work.receipt.doubts["time"] = doubt
            yield Notice(f"{student}: its time is in doubt: {doubt}.", problem=True)
        elif had not in ("", work.stamp):
            yield Notice(f"{student}: {times[student]} UTC takes the place of {had}.")
        work.restamp(place)
    yield Notice(f"{chapter.id}: {count(len(times.keys() & handed_in), 'time')} taken.")
    yield from (Notice(said, problem=True) for said in strangers)
    if absent := sorted(times.keys() - handed_in - folder.policy.left):
        yield Notice(f"No work has been collected from {', '.join(absent)}.", problem=True)


def _doubt(work: Submission, moment: datetime, due: datetime | None) -> str:
    if work.stamp == work.receipt.earlier_time:
        return "the time that was given for it is that of the upload which it replaced"
    is_far = due and moment - due > timedelta(days=366)
    return f"the time that was given for it, {moment} UTC, is over a year late" * bool(is_far)


def _of_holders(
    times: dict[str, datetime], groups: Iterable[list[str]], handed_in: set[str]
) -> dict[str, datetime]:
    """A group's time may stand beside any member's name, if those that have one agree."""
    for members in groups:
        listed, holders = {times[one] for one in members if one in times}, handed_in & {*members}
        if holders and len(listed) == 1:
            times = {one: moment for one, moment in times.items() if one not in members}
            times |= dict.fromkeys(holders, listed.pop())
    return times


def _read(
    text: str, directory: Directory, zone: str, home: str
) -> tuple[dict[str, datetime], list[str]]:
    (_, header), *rows = read_table(text, lambda cells: len({*map(field_of, cells)} - {None}))
    # That is the heading in Canvas's list of submissions.
    fields = ["canvas_id" if heading == "user_id" else field_of(heading) for heading in header]
    if fields.count("time") != 1 or not set(_WHO) & set(fields):
        raise UserError(
            "it needs one column headed `student` or `id`, and one headed `time`. Its headings "
            f"seem to be: {', '.join(header)[:200]}"
        )
    found: dict[str, tuple[int, datetime]] = {}
    strangers = []
    for line, cells in rows:
        values = {field: cell for field, cell in zip(fields, cells, strict=False) if cell}
        if cells == header or values.get("time", "-") == "-":
            continue
        if any(cells[len(header) :]) or ":" not in values["time"]:
            raise UserError(f"line {line} needs a date and a time of day, in one cell")
        try:
            moment = read_moment(values["time"], zone, home)
        except UserError as error:
            advice = ". Give one with --zone, such as Europe/Berlin" * ("no zone" in str(error))
            raise UserError(f"on line {line}, {error}{advice}") from None
        field, who = next(((one, values[one]) for one in _WHO if one in values), ("", ""))
        clue = Clue("canvas", "", who) if field == "canvas_id" else Clue("plain", who)
        fits = directory.candidates(clue)
        if len(fits) != 1:
            whom = " and ".join(sorted(one.id for one in fits)) or "no student"
            strangers.append(f"Line {line} is left out: {who!r} fits {whom}.")
            continue
        first, same = found.setdefault(student := next(iter(fits)).id, (line, moment))
        if same != moment:
            raise UserError(f"lines {first} and {line} give two times for {student}")
    return {student: moment for student, (_, moment) in found.items()}, strangers
