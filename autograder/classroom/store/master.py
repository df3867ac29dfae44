"""One notebook in a class's `source/`: its cells as nbgrader keeps them, and their points."""

import ast
import copy
from contextlib import chdir
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal

import nbformat
from nbformat import NotebookNode
from nbgrader import preprocessors, utils
from nbgrader.converters import GenerateAssignment
from traitlets.config import Config
from traitlets.utils.importstring import import_item

from autograder.catalogue import Chapter
from autograder.classroom.store.folder import QUIET
from autograder.errors import UserError
from autograder.notebooks.cells import CELL_IDS_SINCE, Cell
from course.support.json_data import dig

# The steps that take out of a release what only the instructor may see.
_HIDING = (preprocessors.ClearHiddenTests, preprocessors.ClearMarkScheme)


@dataclass(frozen=True)
class Scored:
    """A cell that carries points. `exercise` is set for a `check` and a `hidden` one."""

    name: str
    kind: Literal["check", "hidden", "manual", "own"]
    points: float
    exercise: str = ""
    # Whether it is an `own` test in a notebook that has hidden ones, which its error could quote.
    is_secret: bool = False

    @property
    def title(self) -> str:
        """The name of the answer that it is for, under which that answer's comment is kept."""
        return self.exercise or self.name


@dataclass(frozen=True)
class Master:
    """`notebook` has stubs and checksums as in a release, and still has its hidden tests."""

    chapter: Chapter
    file: Path
    notebook: NotebookNode
    # Each cell's text as students get it.
    released: list[str]
    # Why only `nbgrader autograde` could run it, if that is so.
    needs_kernel: str

    @property
    def name(self) -> str:
        """nbgrader's name for it."""
        return self.file.stem

    def has_beside_it(self, name: str, data: bytes) -> bool:
        """Whether a student's file is only one of the instructor's, come back."""
        file = self.file.parent / name
        return name in self.chapter.helpers or (file.is_file() and file.read_bytes() == data)

    @property
    def is_courses(self) -> bool:
        """Whether it is the course's notebook, and not one of the instructor's."""
        return self.chapter.is_courses and self.name == self.chapter.id

    @property
    def prefix(self) -> str:
        """What the class's names for its cells begin with."""
        return self.chapter.prefix(self.name)

    def name_of(self, cell: Cell) -> str:
        """The class's name for a cell that nbgrader has one for."""
        return self.prefix + cell.grade_id

    @cached_property
    def cells(self) -> list[Cell]:
        """The notebook's cells."""
        return [Cell(number, cell) for number, cell in enumerate(self.notebook.cells, 1)]

    def as_released(self, cell: Cell) -> str:
        """The text of one of those, as students get it."""
        return self.released[cell.number - 1]

    @cached_property
    def scored(self) -> list[Scored]:
        """The cells that carry points, in order."""
        names = {one.name for one in self.chapter.checked if self.is_courses}
        code = [cell for cell in self.notebook.cells if cell.cell_type == "code"]
        is_secret = any(cell.source not in self.released for cell in code)
        found = []
        for cell in self.notebook.cells:
            if utils.is_grade(cell) or utils.is_task(cell):
                marks, call = cell.metadata.nbgrader, check_call(cell)
                name, points = self.prefix + marks.grade_id, float(marks.points)
                if utils.is_solution(cell) or utils.is_task(cell) or cell.cell_type != "code":
                    found.append(Scored(name, "manual", points))
                elif call and call.exercise in names:
                    found.append(Scored(name, call.kind, points, call.exercise))
                else:
                    found.append(Scored(name, "own", points, is_secret=is_secret))
        return found

    @cached_property
    def own_tests(self) -> dict[str, Scored]:
        """The instructor's ordinary test cells, by name."""
        return {scored.name: scored for scored in self.scored if scored.kind == "own"}

    @cached_property
    def own_cells(self) -> list[Cell]:
        """Those tests, and the instructor's other cells.

        A test that began as a copy of a cell of the course's still has that one's role.
        """
        return [one for one in self.cells if not one.role or self.name_of(one) in self.own_tests]

    @cached_property
    def own_locked(self) -> list[Cell]:
        """Those that a student cannot change."""
        return [cell for cell in self.own_cells if utils.is_locked(cell.raw)]

    @property
    def must_be_run(self) -> bool:
        """Whether it has such tests, or code whose output a marker will want to see."""
        by_hand = (
            c.is_code and c.is_marked("solution") and c.is_marked("grade") for c in self.cells
        )
        return bool(self.own_tests) or any(by_hand)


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


def load_master(chapter: Chapter, file: Path, root: Path, config: Config) -> Master:
    """Take the source through `generate_assignment`'s steps, up to where it saves the cells."""
    notebook = read_source(file)
    listed: list[Any] = GenerateAssignment(config=config, log=QUIET).preprocessors
    steps = [import_item(step) if isinstance(step, str) else step for step in listed]

    def through(kinds: list[Any], notebook: NotebookNode) -> NotebookNode:
        for kind in kinds:
            notebook, _ = kind(config=config, log=QUIET).preprocess(notebook, {})
        return notebook

    try:
        with chdir(root):
            before = takewhile(lambda kind: kind is not preprocessors.SaveCells, steps)
            skipped = preprocessors.InstantiateTests
            notebook = through([kind for kind in before if kind is not skipped], notebook)
            released = through([kind for kind in steps if kind in _HIDING], copy.deepcopy(notebook))
    except (RuntimeError, ValueError, nbformat.ValidationError) as error:
        raise UserError(f"nbgrader cannot make an assignment of {file}: {error}") from None
    notebook.nbformat_minor = max(notebook.nbformat_minor, CELL_IDS_SINCE)
    for number, cell in enumerate(notebook.cells):
        cell.setdefault("id", f"cell-{number}")
    texts = [cell.source for cell in released.cells]
    return Master(chapter, file, notebook, texts, _why_a_kernel(notebook, config))


def _why_a_kernel(notebook: NotebookNode, config: Config) -> str:
    language = str(dig(notebook.metadata, "kernelspec", "language") or "python")
    if language.lower() != "python":
        return f"it is in {language}"
    word = preprocessors.InstantiateTests(config=config, log=QUIET).autotest_delimiter
    lines = [line.strip() for cell in notebook.cells for line in cell.source.splitlines()]
    return f"it has {word} lines" * any(line.startswith("#") and word in line for line in lines)
