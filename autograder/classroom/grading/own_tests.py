"""An instructor's ordinary nbgrader test cells: run in the sandbox, and scored by nbgrader."""

from functools import partial

from nbformat import NotebookNode, from_dict
from nbgrader import preprocessors, utils

from autograder.classroom.grading.runner import Runner
from autograder.classroom.store.assignment import Assignment, cell_seconds, given_files
from autograder.classroom.store.findings import Tested
from autograder.classroom.store.folder import QUIET, ClassFolder
from autograder.classroom.store.master import Master, read_source
from autograder.classroom.store.submission import Files
from autograder.errors import UserError
from autograder.isolation.launcher import Launcher
from autograder.isolation.supervisor import Marked
from autograder.notebooks.cells import Cell
from course.support.json_data import Json, dig
from course.support.text import encodable


class OwnTests:
    """Those of one chapter. `files` are the ones that lie beside its notebooks in `source/`."""

    def __init__(self, folder: ClassFolder, assignment: Assignment) -> None:
        self._folder, self._chapter = folder, assignment.chapter
        self.masters = [master for master in assignment.masters if master.own_tests]
        self.files = given_files(folder, assignment)
        self._seconds = cell_seconds(folder)
        self._ignoring = preprocessors.IgnorePattern(config=folder.config, log=QUIET)

    def expect_runnable(self) -> None:
        """Refuse tests that need a real kernel."""
        for master in self.masters:
            if why := _why_not_here(self._folder, master):
                raise UserError(
                    f"Only `nbgrader autograde` can grade {self._source(master)}, since {why}. "
                    "`loopbook class export` then takes its points."
                )

    def mark(
        self, runner: Runner, master: Master, whole: NotebookNode, beside: Files
    ) -> dict[str, Tested]:
        """What each test of a repaired notebook gives. `UserError` if that cannot be trusted."""
        passed_over = {one.name for one in master.scored if one.exercise}
        cells = [
            cell
            for cell in (Cell(number, raw) for number, raw in enumerate(whole.cells, 1))
            if cell.is_code and master.name_of(cell) not in passed_over
        ]
        tests = [cell.grade_id for cell in cells if master.name_of(cell) in master.own_tests]
        files, lost = beside | self.files, partial(self._lost, master)
        marked = runner.play(self._chapter, cells, tests, self._seconds, files, lost)
        if marked.error:
            raise UserError(marked.error)
        return self._tested(master, marked)

    def rehearse(self, runner: Runner) -> list[str]:
        """Try the instructor's own answers. Refuses tests that only the sandbox makes fail."""
        warnings = []
        for master in self.masters:
            inside = self._on_source(runner, master)
            if short := [n for n, one in inside.items() if one.points < master.own_tests[n].points]:
                with Launcher() as launcher:
                    outside = self._on_source(Runner(launcher, self._folder.needed_seed), master)
                for name in short:
                    if outside[name].points > inside[name].points:
                        raise UserError(
                            f"Your answers in {self._source(master)} fail the test {name} only in "
                            "the sandbox. It has no network, no pools of processes, 1 GB of "
                            "memory, and none of your files but those beside that notebook."
                            f"\n\n{inside[name].said}"
                        )
                warnings.append(
                    f"Your own answers in {self._source(master)} lose points in "
                    f"{', '.join(short)}. See that a right answer can earn them."
                )
        return warnings

    def _on_source(self, runner: Runner, master: Master) -> dict[str, Tested]:
        try:
            source = read_source(self._folder.source(self._chapter, master.name))
            return self.mark(runner, master, source, {})
        except UserError as error:
            raise UserError(f"{self._source(master)} cannot be tried: {error}.") from None

    def _source(self, master: Master) -> str:
        return str(self._folder.source(self._chapter, master.name))

    def _lost(self, master: Master, marked: Marked) -> dict[str, float]:
        tested = self._tested(master, marked).items()
        return {n: one.points for n, one in tested if one.points < master.own_tests[n].points}

    def _tested(self, master: Master, marked: Marked) -> dict[str, Tested]:
        return {
            name: self._score(name, scored.points, marked.shown[name.removeprefix(master.prefix)])
            for name, scored in master.own_tests.items()
        }

    def _score(self, name: str, points: float, outputs: list[Json]) -> Tested:
        marks = {"grade": True, "points": points}
        cell = from_dict({"cell_type": "code", "metadata": {"nbgrader": marks}, "outputs": outputs})
        if self._ignoring.enabled:
            self._ignoring.preprocess_cell(cell, {}, 0)
        try:
            earned = float(utils.determine_grade(cell)[0])
        except ValueError:
            raise UserError(
                f"the test {name} ends in a number above its {points:g} points, which nbgrader "
                "takes for the points earned. End that cell with a semicolon"
            ) from None
        said = "\n".join(one.text.rstrip() for one in cell.outputs if "text" in one)
        return Tested(earned, encodable(said))


def _why_not_here(folder: ClassFolder, master: Master) -> str:
    language = str(dig(master.notebook.metadata, "kernelspec", "language") or "python")
    if language.lower() != "python":
        return f"it is in {language}"
    word = preprocessors.InstantiateTests(config=folder.config, log=QUIET).autotest_delimiter
    lines = [line.strip() for cell in master.cells for line in cell.source.splitlines()]
    if any(line.startswith("#") and word in line for line in lines):
        return f"it has {word} lines"
    return ""
