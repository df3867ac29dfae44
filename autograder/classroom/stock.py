"""What a class's `nbgrader_config.py` sets, so that stock nbgrader loses as little as it can."""

import glob
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbgrader import preprocessors
from nbgrader.converters import Autograde, GenerateAssignment
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config

from autograder.authoring.assemble import new_cell
from autograder.catalogue import all_exercises
from autograder.classroom.stock_reading import CarefulExporter, RepairingExporter
from autograder.classroom.stock_record import PenaltiesByPolicy, SaveWithBasis
from autograder.classroom.store.database import database_url
from autograder.classroom.store.folder import HIDDEN, policy_of, stored_seed
from autograder.classroom.store.master import CheckCall, check_call
from autograder.diagnosis.hidden import FOLDER_VARIABLE
from autograder.notebooks.cells import KEY
from autograder.process import path_with_scripts
from course.support.patches import Patch

MAX_PRINTED = 100_000
_INSTALL = """# Run this first. If Loopbook is missing here, as on Colab, it says how to install it.
from importlib.util import find_spec

if not find_spec("autograder"):
    print("Loopbook is not installed here. Run this line in a new cell, and restart the kernel:")
    print({command!r})"""


def configure(config: Config, root: Path) -> None:
    """Set nbgrader up for the class in `root`. Later lines of the file can override any of it."""
    config.CourseDirectory.root = str(root)
    if {"?", "%"} & set(str(root)):
        config.CourseDirectory.db_url = database_url(root)
    if glob.escape(str(root)) != str(root):
        _take_literally(str(root))
    # A check stops its own endless loops, which can take longer than nbgrader's usual 30 seconds.
    config.Execute.timeout = 120
    config.Autograde.exporter_class = RepairingExporter
    sanitize = Autograde.sanitize_preprocessors.default()
    sanitize[sanitize.index(preprocessors.DeduplicateIds)] = DropCopiedMarks
    config.Autograde.sanitize_preprocessors = [*sanitize, ImportCheck]
    execute = Autograde.autograde_preprocessors.default()
    execute.insert(execute.index(preprocessors.LimitOutput), LimitPrinting)
    execute[execute.index(preprocessors.SaveAutoGrades)] = SaveWithBasis
    execute[execute.index(preprocessors.AssignLatePenalties)] = PenaltiesByPolicy
    config.Autograde.autograde_preprocessors = execute
    config.GenerateAssignment.exporter_class = CarefulExporter
    generate = GenerateAssignment.preprocessors.default()
    config.GenerateAssignment.preprocessors = [AgreeOnPoints, SayHowToInstall, *generate]

    # These lie outside source/, because nbgrader copies that folder to students.
    if seed := stored_seed(root):
        os.environ["LOOPBOOK_SEED"] = seed
    os.environ[FOLDER_VARIABLE] = str(root / HIDDEN)
    # nbgrader runs `alembic` to make a gradebook, and finds it only on PATH.
    os.environ["PATH"] = path_with_scripts()


@cache
def _take_literally(root: str) -> None:
    """nbgrader begins its patterns with the class's path, where `[2027]` would mean one digit."""

    def escaping(usual: Callable[..., Any]) -> Callable[..., Any]:
        def find(pattern: Any, **named: Any) -> Any:
            if isinstance(pattern, str) and pattern.startswith(root + os.sep):
                pattern = glob.escape(root) + pattern.removeprefix(root)
            return usual(pattern, **named)

        return find

    Patch(glob, "glob", escaping).apply()


class _EachCell(preprocessors.NbGraderPreprocessor):
    def preprocess_cell(self, cell: NotebookNode, resources: Any, index: int) -> Any:
        self.change(cell)
        return cell, resources

    def change(self, cell: NotebookNode) -> None:
        raise NotImplementedError


class DropCopiedMarks(preprocessors.DeduplicateIds):
    """nbgrader's own leaves an empty mark on a copied cell, which then aborts the whole batch."""

    def preprocess_cell(self, cell: NotebookNode, resources: Any, cell_index: int) -> Any:
        super().preprocess_cell(cell, resources, cell_index)
        if cell.metadata.get("nbgrader") == {}:
            del cell.metadata["nbgrader"]
        return cell, resources


class ImportCheck(_EachCell):
    """Imports `check` anew in each test cell, in case the notebook has defined its own.

    It also hands the class's waivers to that call.
    """

    def change(self, cell: NotebookNode) -> None:
        if (call := check_call(cell)) and call.kind == "check":
            policy = policy_of(CourseDirectory(config=self.config))
            chapter = (
                all_exercises()[call.exercise].chapter if call.exercise in all_exercises() else ""
            )
            if waived := policy.waived(chapter).get(call.exercise):
                cell.source = f"check({call.exercise!r}, {call.points}, waived={waived})"
            cell.source = f"from autograder import check\n\n{cell.source}"


class LimitPrinting(_EachCell):
    """nbgrader's own limit counts lines, and so lets one endless line through."""

    def change(self, cell: NotebookNode) -> None:
        left, kept = MAX_PRINTED, []
        for output in cell.get("outputs", []):
            if output.output_type == "stream":
                if left <= 0 and output.name != "stderr":
                    continue
                output.text = output.text[: max(left, 1)]
                left -= len(output.text)
            kept.append(output)
        if "outputs" in cell:
            cell.outputs = kept


class SayHowToInstall(preprocessors.NbGraderPreprocessor):
    """Begins a chapter's release with a cell that has the class's address for Loopbook."""

    def preprocess(self, nb: NotebookNode, resources: Any) -> Any:
        address = policy_of(CourseDirectory(config=self.config)).install
        if address and KEY in nb.metadata:
            source = _INSTALL.format(command=f'%pip install "{address}"')
            nb.cells.insert(0, new_cell("setup", "setup-install", source))
        return nb, resources


class AgreeOnPoints(_EachCell):
    """A test cell has its points twice, and nbgrader scales neither. The edited one counts."""

    def change(self, cell: NotebookNode) -> None:
        call = check_call(cell)
        if call is None or call.exercise not in all_exercises():
            return
        marks = cell.metadata.nbgrader
        before = cell.metadata.get(KEY, {}).get("points", all_exercises()[call.exercise].points)
        if call.points == marks.points:
            return
        if call.points in (None, before):
            cell.source = CheckCall(call.kind, call.exercise, marks.points).source
        elif marks.points == before:
            marks.points = call.points
        else:
            raise ValueError(
                f"the cell {marks.grade_id} is worth {call.points:g} points in its code, and "
                f"{marks.points:g} in nbgrader's toolbar. Make them the same."
            )
        self.log.warning("The cell %s is worth %g points.", marks.grade_id, marks.points)
