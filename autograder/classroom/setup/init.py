"""`loopbook class init`: an ordinary nbgrader course, with one assignment for each chapter."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import partial
from pathlib import Path

import nbformat

from autograder.authoring.assemble import assemble
from autograder.catalogue import Chapter
from autograder.classroom.intake.worksheet import take_roster
from autograder.classroom.store import version
from autograder.classroom.store.folder import CONFIG, SEED, course_id, find_chapter
from autograder.classroom.store.moments import read_moment
from autograder.classroom.store.opening import chapters_in, open_class
from autograder.classroom.store.people import rebuild_people
from autograder.classroom.store.person import Person
from autograder.classroom.store.policy import POLICY, Policy, read_policy
from autograder.classroom.store.policy_names import check_roster
from autograder.errors import UserError
from course.support.atomic import write_atomically

_HOOK = """from pathlib import Path

from autograder.classroom.stock import configure

c = get_config()  # noqa: F821
# The class's seed and hidden checks, and the repairs to damaged notebooks.
configure(c, Path(__file__).resolve().parent)
"""
_CONFIG = '''"""nbgrader's settings for this class. Run nbgrader in this folder."""

{hook}
c.CourseDirectory.course_id = {course_id!r}

# "zero" gives late work no points. For a penalty by the day, see class.toml.
c.LateSubmissionPlugin.penalty_method = "none"
'''


def init_class(
    folder: Path,
    people: list[Person],
    due: dict[str, datetime],
    rebuild: bool,
    say: Callable[[str], None],
) -> Iterator[str]:
    """Add whatever the course lacks, and these students and dates. Yields what to tell the user."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give a folder for the class.")
    # It refuses a class of a newer format.
    version.version_notice(folder)
    policy = read_policy(folder, chapters_in(folder))
    yield f"The class is in {folder} ({_add_files(folder, policy)} files added)."
    if b"autograder.classroom.stock" not in (folder / CONFIG).read_bytes():
        yield (
            f"Your own {CONFIG} is unchanged. For nbgrader to use the class's seed and hidden "
            f"checks, begin it with:\n\n{_HOOK}"
        )
    if not (people or due or rebuild or policy.model_fields_set):
        return
    with open_class(folder, say, rebuild=rebuild, enrols=True) as opened:
        if rebuild:
            rebuild_people(opened)
            yield "The class goes on with the gradebook and the roster as they are now."
        for chapter, moment in due.items():
            opened.book.update_or_create_assignment(chapter, duedate=moment)
            yield f"{chapter} is due at {moment} UTC."
        if people:
            yield from take_roster(opened, people)
        check_roster(opened)


def parse_due(text: str, known: dict[str, Chapter] | None = None) -> tuple[str, datetime]:
    """The chapter and the moment in `CHAPTER=WHEN`, in UTC without a zone, as nbgrader keeps it."""
    name, _, when = (part.strip() for part in text.partition("="))
    chapter = find_chapter(name, known)
    try:
        if len(when) <= len("2027-01-31"):
            moment = datetime.combine(date.fromisoformat(when), time(23, 59, 59))
        else:
            moment = datetime.fromisoformat(when.replace(" UTC", "Z"))
        return chapter.id, moment.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):
        with suppress(UserError):
            return chapter.id, read_moment(when)
        raise UserError(
            f"{when!r} is not a date that has only one reading. Write {chapter.id}=2027-01-31, "
            "with a time and a zone if you like: 2027-01-31T17:00+01:00."
        ) from None


def _add_files(folder: Path, policy: Policy) -> int:
    makers: dict[Path, Callable[[], str]] = {
        SEED: lambda: secrets.token_hex(16) + "\n",
        version.RECORD: version.new_record,
        Path(POLICY): lambda: Path(__file__).with_name(POLICY).read_text(encoding="utf-8"),
        Path(CONFIG): lambda: _CONFIG.format(hook=_HOOK, course_id=course_id(folder.resolve())),
    }
    for chapter in (one for one in policy.assigned if one.is_courses):
        makers[Path("source", chapter.id, f"{chapter.id}.ipynb")] = partial(_source, chapter)
    new = {name: make() for name, make in makers.items() if not os.path.lexists(folder / name)}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / SEED.parent).mkdir(mode=0o700, exist_ok=True)
    for name, text in new.items():
        write_atomically(folder / name, text)
    return len(new)


def _source(chapter: Chapter) -> str:
    return str(nbformat.writes(assemble(chapter, lambda source: source))) + "\n"
