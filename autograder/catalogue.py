"""The chapters and their exercises, from the TOML file beside each chapter's text."""

import difflib
import importlib
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

PACKAGES = ("autograder", "course", "solutions")
# The folder that holds them: a clone, or site-packages.
CHECKOUT = Path(__file__).parents[1]
COURSE = CHECKOUT / "course"
STAGES = Path(__file__).with_name("stages")
STAGE_NAMES = {1: "works", 2: "holds", 3: "real"}
# The forms of practice. The name of each practice exercise begins with its form.
FORMS = ("primer", "warmup", "mend", "break", "read")
MEND_MARK = "# MEND THIS: it has one bug."


@dataclass(frozen=True)
class Exercise:
    """One function or class that the learner writes. One with no points is practice."""

    name: str
    chapter: str
    module: str
    points: float
    hints: tuple[str, ...]
    # The kit's functions that already do its job, each as "module:name".
    twins: tuple[str, ...] = ()
    # An instructor's hidden checks, to run in place of the course's.
    checks: Path | None = None
    # The checks that an instructor has waived. A function's name stands for all its rows.
    waived: frozenset[str] = field(default=frozenset(), compare=False)
    # For one to mend: a text of the reference, and what the learner gets in its place.
    bug: tuple[str, ...] = ()
    # What a learner reads once it passes.
    debrief: str = ""
    # For some words of the statement: what the code that carries out their rule tends to have.
    clues: Mapping[str, str] = field(default_factory=dict, compare=False)

    @property
    def form(self) -> str:
        """One of `FORMS`, or empty if it is graded."""
        return "" if self.points else self.name.partition("_")[0]

    @property
    def source(self) -> str:
        """Its cell of `solutions`, with the markers."""
        return all_chapters()[self.chapter].cells[self.name]

    @property
    def with_bug(self) -> str:
        """That cell as a learner gets it to mend."""
        right, wrong = self.bug
        return f"{MEND_MARK}\n{self.source.replace(right, wrong)}"

    def without(self, checks: Iterable[str]) -> "Exercise":
        """Itself, with these checks waived."""
        return replace(self, waived=frozenset(checks))

    def is_waived(self, check: str) -> bool:
        """Whether this check is not run, and costs nothing."""
        return bool({check, check.partition("[")[0]} & self.waived)

    @property
    def reference(self) -> Any:
        """The course's own answer."""
        return getattr(importlib.import_module(f"solutions.{self.module}"), self.name)

    @property
    def stage_file(self) -> Path:
        """The pytest file that holds its checks."""
        folder = f"ch{self.chapter}" if self.chapter in chapters() else self.chapter
        return self.checks or STAGES / folder / f"test_{self.name}.py"


@dataclass(frozen=True)
class OwnNotebook:
    """One that an instructor wrote. `marks` are its cells' names, or else their digests."""

    name: str
    marks: frozenset[str]


@dataclass(frozen=True)
class Chapter:
    """One notebook. Its id is its file's stem, and its assignment's id in a class.

    A class may add its `own` notebooks to one, or have one with no module and only those.
    """

    id: str
    module: str
    exercises: tuple[Exercise, ...]
    own: tuple[OwnNotebook, ...] = field(default=(), compare=False)
    # The files of the instructor's notebooks that have no points, which the others may run.
    helpers: tuple[str, ...] = field(default=(), compare=False)
    practice: tuple[Exercise, ...] = field(default=(), compare=False)

    @property
    def checked(self) -> tuple[Exercise, ...]:
        """Its graded exercises, and then its practice."""
        return self.exercises + self.practice

    @property
    def is_courses(self) -> bool:
        """Whether it has a notebook of the course's."""
        return bool(self.module)

    @property
    def notebooks(self) -> list[str]:
        """The stems of its notebooks' files, the course's first."""
        return [self.id] * (self.is_courses or not self.own) + [one.name for one in self.own]

    def prefix(self, notebook: str) -> str:
        """What the names of a notebook's cells begin with, so that no two are alike."""
        return "" if notebook == self.id else f"{notebook}/"

    @property
    def text_file(self) -> Path:
        """The chapter's Markdown."""
        return COURSE / "chapters" / f"{self.id}.md"

    @property
    def solution_file(self) -> Path:
        """The module that holds its reference code."""
        return CHECKOUT / "solutions" / f"{self.module}.py"

    @property
    def cells(self) -> dict[str, str]:
        """The cells of that module, and of the one with its practice."""
        files = self.solution_file, CHECKOUT / "solutions" / "practice" / self.solution_file.name
        return {k: v for file in files if file.is_file() for k, v in _cells_in(file).items()}

    @property
    def starter_file(self) -> Path:
        """The built starter. A wheel carries it inside `course`."""
        folder = COURSE / "starter" if (COURSE / "starter").is_dir() else CHECKOUT / "starter"
        return folder / f"{self.id}.ipynb"

    @property
    def worked_file(self) -> Path:
        """The built notebook with every exercise solved."""
        return CHECKOUT / "solutions" / "worked" / f"{self.id}.ipynb"


@cache
def all_chapters() -> dict[str, Chapter]:
    """Every notebook of the course by its id: the chapters, and then the primer and the like."""
    found = {}
    for file in sorted((COURSE / "chapters").glob("*.toml")):
        table = tomllib.loads(file.read_text(encoding="utf-8"))
        module = table.pop("module")
        listed = [_exercise(name, file.stem, module, entry) for name, entry in table.items()]
        graded = tuple(one for one in listed if not one.form)
        practice = tuple(one for one in listed if one.form)
        found[file.stem] = Chapter(file.stem, module, graded, practice=practice)
    return found


def _exercise(name: str, chapter: str, module: str, entry: dict[str, Any]) -> Exercise:
    points = entry.get("points", 0)
    if not points and name.partition("_")[0] not in FORMS:
        raise ValueError(f"{name} needs points, or a name that begins with one of {FORMS}.")
    return Exercise(
        name,
        chapter,
        module if points else f"practice.{module}",
        points,
        tuple(entry["hints"]),
        tuple(entry.get("twins", ())),
        bug=tuple(entry.get("bug", ())),
        debrief=entry.get("debrief", "").strip(),
        clues=entry.get("clues", {}),
    )


@cache
def chapters() -> dict[str, Chapter]:
    """Those that have points, which are a class's assignments."""
    return {name: chapter for name, chapter in all_chapters().items() if chapter.exercises}


@cache
def all_exercises() -> dict[str, Exercise]:
    """All that `check` marks, by name."""
    return {one.name: one for chapter in all_chapters().values() for one in chapter.checked}


@cache
def exercises() -> dict[str, Exercise]:
    """The graded ones, in order."""
    return {name: one for name, one in all_exercises().items() if not one.form}


def find_exercise(name: object) -> Exercise:
    """The exercise of that name, or an error that says what was probably meant."""
    if not isinstance(name, str):
        example = getattr(name, "__name__", "run_agent")
        raise TypeError(f'Give the exercise\'s name as text, in quotes: "{example}".')
    if name not in all_exercises():
        near = difflib.get_close_matches(name, all_exercises(), n=1)
        advice = f"Did you mean {near[0]!r}?" if near else f"There are: {', '.join(exercises())}."
        raise ValueError(f"There is no exercise called {name!r}. {advice}")
    return all_exercises()[name]


_CELL_MARK = re.compile(r"^# %% (\w+)\n", re.MULTILINE)


def _cells_in(module: Path) -> dict[str, str]:
    """Each `# %% NAME` cell's source. What stands above the first belongs to the module alone."""
    _, *pieces = _CELL_MARK.split(module.read_text(encoding="utf-8"))
    return {name: source.strip() for name, source in zip(pieces[::2], pieces[1::2], strict=True)}
