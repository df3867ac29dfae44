"""`loopbook class points` and `hidden`: the instructor's changes to a chapter."""

import math
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from autograder.authoring.assemble import check_cell, new_cell
from autograder.catalogue import Exercise, find_exercise
from autograder.classroom.grading.hidden import verify_hidden
from autograder.classroom.store.assignment import assignment_in
from autograder.classroom.store.folder import HIDDEN, ClassFolder
from autograder.classroom.store.frozen import expect_thawed
from autograder.classroom.store.master import CheckCall, check_call, read_source
from autograder.classroom.store.source_cells import save_cells
from autograder.diagnosis.hidden import hidden_file
from autograder.errors import UserError
from autograder.notebooks.cells import KEY
from course.support.atomic import write_atomically

_TEMPLATE = '''"""Hidden checks of {name}. A student learns only whether all of them pass.

Write them like the course's own, in autograder/stages/ch{chapter}/. A check takes `{name}`,
which is the student's answer, and any of `tools`, `trace` and `token`.
"""

from autograder.checking.expect import expect, expect_calls, expect_equal, stage
from course import call, scripted


@stage(1)
def test_rename_me({name}, tools, trace, token):
    """Say here what happens in this check."""
    expect(False, "This check is not written yet.")
'''
_CODER_TEMPLATE = '''"""Hidden checks of my_coder. A student learns only whether all of them pass.

Each TOML file in this folder is a repository of your own. The manual's page on the project has
their form, and the course's are in course/world/repositories/.
"""

from pathlib import Path

import pytest

from autograder.checking.expect import expect, stage
from autograder.checking.repairs import expect_mends

FILES = sorted(Path(__file__).parent.glob("*.toml"))


@stage(1)
@pytest.mark.parametrize("slips", [[], ["tests", "early"]], ids=["no slip", "two slips"])
@pytest.mark.parametrize("name", [file.name for file in FILES] or [""])
def test_a_repository(my_coder, trace, name, slips):
    """The repository is {name}, and the programmer's slips are {slips}."""
    expect(name, "There is no repository yet: put a TOML file beside this check.")
    expect_mends(my_coder, Path(__file__).with_name(name), *slips)
'''


def set_points(folder: ClassFolder, name: str, points: float) -> Exercise:
    """Make an exercise's own checks worth so many points."""
    exercise = _exercise(name)
    _set_cell(folder, exercise, CheckCall("check", name, points))
    return exercise


def add_hidden(folder: ClassFolder, name: str, points: float) -> tuple[Exercise, Path, bool]:
    """Begin a file of hidden checks, or, once that is written and sound, give it a cell.

    Returns the exercise, the file, and whether the file is new.
    """
    exercise = _exercise(name)
    if exercise.form:
        raise UserError(
            f"{name} is practice, which has no hidden checks. `class points` grades it."
        )
    file = hidden_file(folder.root / HIDDEN, name)
    if not file.exists():
        usual = _TEMPLATE.format(name=name, chapter=exercise.chapter)
        write_atomically(file, _CODER_TEMPLATE if name == "my_coder" else usual)
        return exercise, file, True
    verify_hidden(exercise, file)
    _set_cell(folder, exercise, CheckCall("hidden", name, points))
    return exercise, file, False


def _exercise(name: str) -> Exercise:
    try:
        return find_exercise(name)
    except ValueError as error:
        raise UserError(f"{error} A cell of your own has its points in source/.") from None


def _make_graded(notebook: NotebookNode, practice: Exercise, file: Path) -> None:
    """Its check has none of nbgrader's marks until it gets points."""
    graded = check_cell(practice.name, 0)
    places = [at for at, cell in enumerate(notebook.cells) if cell.get("id") == graded.id]
    if not places:
        raise UserError(
            f"{file} has no cell for {practice.name}. If it is from an earlier release, move it "
            "away, and `loopbook class init` writes today's. Then copy your own changes over."
        )
    if not check_call(notebook.cells[places[0]]):
        notebook.cells[places[0]] = graded


def _set_cell(folder: ClassFolder, exercise: Exercise, call: CheckCall) -> None:
    if call.points is None or not 0 <= call.points < math.inf:
        raise UserError(f"Points are a number, 0 or more, and not {call.points}.")
    if exercise.chapter not in folder.chapters:
        raise UserError(f"{exercise.name} is in {exercise.chapter}, which is no assignment.")
    chapter = expect_thawed(folder.book, folder.chapters[exercise.chapter])
    file = folder.source(chapter)
    notebook = read_source(file)
    if exercise.form and call.kind == "check":
        _make_graded(notebook, exercise, file)
    calls = [check_call(cell) for cell in notebook.cells]
    places = {one.kind: at for at, one in enumerate(calls) if one and one.exercise == exercise.name}
    if "check" not in places:
        raise UserError(f"{file} has no test cell that calls check({exercise.name!r}).")
    if call.kind not in places:
        places["hidden"] = places["check"] + 1
        marks = {"grade_id": f"hidden_{exercise.name}", "grade": True, "locked": True}
        new = new_cell("check", f"hidden-{exercise.name}", call.source, **marks)
        notebook.cells.insert(places["hidden"], new)
    cell = notebook.cells[places[call.kind]]
    cell.source, cell.metadata.nbgrader.points = call.source, call.points
    # By this, a later edit of one of the two shows which was meant.
    cell.metadata.setdefault(KEY, {})["points"] = call.points
    write_atomically(file, nbformat.writes(notebook) + "\n")
    save_cells(folder.book, assignment_in(folder, chapter))
