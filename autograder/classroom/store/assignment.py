"""One chapter as this class sets it: its notebooks, and all that decides what they earn."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nbgrader import preprocessors, utils

from autograder.catalogue import Chapter
from autograder.checking.watchdog import time_limit
from autograder.classroom.store.folder import HIDDEN, QUIET, ClassFolder
from autograder.classroom.store.frozen import Frozen, frozen_in
from autograder.classroom.store.master import Master, Scored, load_master
from autograder.classroom.store.submission import digest_of
from autograder.classroom.store.version import checks_version
from autograder.diagnosis.hidden import hidden_file
from autograder.notebooks.reader import read_notebook

RELEASE, OWN_CHECKS = "a new release", "a change to your own checks"
# The seconds that a cell gets where nbgrader's settings give no limit.
LONGEST_CELL = 3600


@dataclass(frozen=True)
class Assignment:
    """It has a master for each of the chapter's notebooks, in their order."""

    chapter: Chapter
    masters: list[Master]
    # The titles of the cells that are graded, and do not count.
    dropped: frozenset[str] = frozenset()
    frozen: Frozen | None = None

    @cached_property
    def scored(self) -> list[Scored]:
        """The cells that carry points, in order."""
        return [scored for master in self.masters for scored in master.scored]

    @property
    def points(self) -> dict[str, float]:
        """What each of those is worth, by its name."""
        return {scored.name: scored.points for scored in self.scored}

    @property
    def counted(self) -> list[Scored]:
        """The cells that a grade is made of."""
        return [scored for scored in self.scored if scored.title not in self.dropped]

    @property
    def max_points(self) -> float:
        """What those are worth."""
        return self.frozen.max_points if self.frozen else sum(one.points for one in self.counted)

    @property
    def left_to_nbgrader(self) -> Master | None:
        """A notebook that `class grade` cannot run."""
        return next((one for one in self.masters if one.must_be_run and one.needs_kernel), None)

    @property
    def practice(self) -> list[str]:
        """The practice exercises that the instructor has given a test cell."""
        named = {scored.exercise for scored in self.scored if scored.kind == "check"}
        return [one.name for one in self.chapter.practice if one.name in named]

    @property
    def hidden(self) -> list[str]:
        """The exercises that have hidden checks."""
        return [scored.exercise for scored in self.scored if scored.kind == "hidden"]


def assignment_in(folder: ClassFolder, chapter: Chapter) -> Assignment:
    """A chapter as this class's source has it now."""
    masters = [
        load_master(chapter, folder.source(chapter, name), folder.root, folder.config)
        for name in chapter.notebooks
    ]
    dropped = frozenset(folder.policy.chapter(chapter.id).drop)
    return Assignment(chapter, masters, dropped, frozen_in(folder.book, chapter))


def given_files(folder: ClassFolder, assignment: Assignment) -> dict[str, bytes]:
    """The instructor's files that lie beside a notebook as it runs. None of them has an answer."""
    if not any(master.must_be_run for master in assignment.masters):
        return {}
    place = folder.source(assignment.chapter).parent
    found = [*map(Path, utils.find_all_files(str(place), [*folder.course.ignore, "*.ipynb"]))]
    for file in (place / name for name in assignment.chapter.helpers):
        cells = read_notebook(file, assignment.chapter).cells
        found += [file] * (not any(cell.is_marked("solution") for cell in cells))
    return {file.relative_to(place).as_posix(): file.read_bytes() for file in sorted(found)}


def source_notebooks(assignment: Assignment) -> dict[str, bytes]:
    """The instructor's notebooks, with their answers."""
    files = [master.file for master in assignment.masters]
    files += [files[0].with_name(name) for name in assignment.chapter.helpers]
    return {file.name: file.read_bytes() for file in files}


def cell_seconds(folder: ClassFolder) -> float:
    """How long nbgrader lets one cell run."""
    seconds = preprocessors.Execute(config=folder.config, log=QUIET).timeout or 0
    return seconds if seconds > 0 else LONGEST_CELL


def hidden_files(folder: ClassFolder, assignment: Assignment) -> dict[str, bytes]:
    """A chapter's hidden checks, and the data files that lie beside them."""
    place = folder.root / HIDDEN
    own = [hidden_file(place, name) for name in assignment.hidden]
    data = [file for file in place.glob("*") if file.suffix != ".py"] if own else []
    return {file.name: file.read_bytes() for file in sorted(own + data) if file.is_file()}


def rules_of(folder: ClassFolder, assignment: Assignment) -> str:
    """A digest of what the class itself adds to the checks: its seed, own tests and waivers."""
    waived = folder.policy.waived(assignment.chapter.id)
    return _digest([folder.seed, *_own_checks(folder, assignment), *filter(None, [waived])])


def causes_of(folder: ClassFolder, assignment: Assignment) -> dict[str, str]:
    """The same one by one, with all else that decides a run, under the words for a change."""
    causes = {
        RELEASE: checks_version(),
        "a change of waivers": folder.policy.waived(assignment.chapter.id),
        OWN_CHECKS: _own_checks(folder, assignment),
        "a new seed": folder.seed,
        "a new time limit": time_limit(),
    }
    return {cause: _digest(value)[:12] for cause, value in causes.items()}


def _own_checks(folder: ClassFolder, assignment: Assignment) -> list[object]:
    """A cell that is not locked counts too, since a notebook that lacks it may get it back."""
    tests: list[object] = [
        (master.own_tests, [cell.source for cell in master.own_cells if cell.is_code])
        for master in assignment.masters
        if master.own_tests
    ]
    if tests:
        tests += [digest_of(given_files(folder, assignment)), cell_seconds(folder)]
    return [hidden_files(folder, assignment), tests + list(assignment.practice)]


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
