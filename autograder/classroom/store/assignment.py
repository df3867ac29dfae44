"""One chapter as this class sets it: the instructor's notebook, with its points and extra cells."""

import ast
import hashlib
from contextlib import chdir
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import nbformat
from nbformat import NotebookNode
from nbgrader import preprocessors, utils
from nbgrader.converters import GenerateAssignment
from traitlets.config import Config
from traitlets.utils.importstring import import_item

from autograder.catalogue import Chapter
from autograder.checking.watchdog import time_limit
from autograder.classroom.store.folder import HIDDEN, QUIET, ClassFolder
from autograder.classroom.store.frozen import Frozen, frozen_in
from autograder.classroom.store.version import checks_version
from autograder.diagnosis.hidden import hidden_file
from autograder.errors import UserError
from autograder.notebooks.cells import Cell

RELEASE, OWN_CHECKS = "a new release", "a change to your own checks"


@dataclass(frozen=True)
class Scored:
    """A cell that carries points. `exercise` is set for a `check` and a `hidden` one."""

    name: str
    kind: Literal["check", "hidden", "manual", "foreign"]
    points: float
    exercise: str = ""

    @property
    def title(self) -> str:
        """The name of the answer that it is for, under which that answer's comment is kept."""
        return self.exercise or self.name


@dataclass(frozen=True)
class Assignment:
    """`notebook` is the instructor's own, with stubs and checksums as in a release."""

    chapter: Chapter
    notebook: NotebookNode
    # The titles of the cells that are graded, and do not count.
    dropped: frozenset[str] = frozenset()
    frozen: Frozen | None = None

    @cached_property
    def cells(self) -> list[Cell]:
        """The notebook's cells."""
        return [Cell(number, cell) for number, cell in enumerate(self.notebook.cells, 1)]

    @cached_property
    def scored(self) -> list[Scored]:
        """The cells that carry points, in order."""
        names = {exercise.name for exercise in self.chapter.exercises}
        found = []
        for cell in self.notebook.cells:
            if utils.is_grade(cell) or utils.is_task(cell):
                marks, call = cell.metadata.nbgrader, check_call(cell)
                points = float(marks.points)
                if utils.is_solution(cell) or utils.is_task(cell) or cell.cell_type != "code":
                    found.append(Scored(marks.grade_id, "manual", points))
                elif call and call.exercise in names:
                    found.append(Scored(marks.grade_id, call.kind, points, call.exercise))
                else:
                    found.append(Scored(marks.grade_id, "foreign", points))
        return found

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
    def hidden(self) -> list[str]:
        """The exercises that have hidden checks."""
        return [scored.exercise for scored in self.scored if scored.kind == "hidden"]


@dataclass(frozen=True)
class CheckCall:
    """What a test cell of the course's says."""

    kind: Literal["check", "hidden"]
    exercise: str
    points: float | None

    @property
    def source(self) -> str:
        """The cell's text."""
        arguments = f'("{self.exercise}", points={self.points:.12g})'
        if self.kind == "check":
            return f"check{arguments}"
        return f"from autograder import check_hidden\n\ncheck_hidden{arguments}"


def check_call(cell: NotebookNode) -> CheckCall | None:
    """The one call to `check` or `check_hidden` that a test cell consists of, if it does."""
    if cell.cell_type != "code" or not utils.is_grade(cell) or utils.is_solution(cell):
        return None
    try:
        body = [one for one in ast.parse(cell.source).body if not isinstance(one, ast.ImportFrom)]
    except SyntaxError:
        return None
    match body:
        case [ast.Expr(ast.Call(ast.Name(name), [ast.Constant(str(one)), *rest], keywords))]:
            if name not in ("check", "check_hidden"):
                return None
            given = [*rest, *(keyword.value for keyword in keywords)]
            value = given[0].value if given and isinstance(given[0], ast.Constant) else None
            points = float(value) if isinstance(value, int | float) else None
            return CheckCall("check" if name == "check" else "hidden", one, points)
    return None


def read_source(file: Path) -> NotebookNode:
    """The instructor's notebook, as it is."""
    try:
        notebook: NotebookNode = nbformat.reads(file.read_text(encoding="utf-8-sig"), as_version=4)
    except FileNotFoundError:
        raise UserError(f"{file} is missing. `loopbook class init` puts it back.") from None
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise UserError(f"{file} is not a sound notebook: {str(error)[:200]}") from None
    return notebook


def assignment_in(folder: ClassFolder, chapter: Chapter) -> Assignment:
    """A chapter as this class's source has it now."""
    assignment = load_assignment(chapter, folder.source(chapter), folder.root, folder.config)
    dropped = frozenset(folder.policy.chapter(chapter.id).drop)
    return replace(assignment, dropped=dropped, frozen=frozen_in(folder.book, chapter))


def expect_ours(folder: ClassFolder, assignment: Assignment) -> None:
    """Refuse a chapter with a test cell that the sandbox does not run."""
    for scored in assignment.scored:
        if scored.kind == "foreign":
            raise UserError(
                f"The cell {scored.name} in {folder.source(assignment.chapter)} is a test of your "
                "own, which only `nbgrader autograde` runs. To use it here, move it to "
                "`loopbook class hidden`."
            )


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
    foreign = {scored.name for scored in assignment.scored if scored.kind == "foreign"}
    tests = [cell.source for cell in assignment.cells if cell.grade_id in foreign]
    return [hidden_files(folder, assignment), tests]


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()


def load_assignment(chapter: Chapter, file: Path, root: Path, config: Config) -> Assignment:
    """Take the source through `generate_assignment`'s steps, up to where it saves the cells."""
    notebook = read_source(file)
    steps: list[Any] = GenerateAssignment(config=config, log=QUIET).preprocessors
    try:
        with chdir(root):
            for step in steps:
                kind = import_item(step) if isinstance(step, str) else step
                if kind is preprocessors.SaveCells:
                    break
                if kind is not preprocessors.InstantiateTests:
                    notebook, _ = kind(config=config, log=QUIET).preprocess(notebook, {})
    except (RuntimeError, ValueError, nbformat.ValidationError) as error:
        raise UserError(f"nbgrader cannot make an assignment of {file}: {error}") from None
    return Assignment(chapter, notebook)
