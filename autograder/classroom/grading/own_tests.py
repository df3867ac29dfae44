"""An instructor's ordinary nbgrader test cells: run in the sandbox, and scored by nbgrader."""

import re
from dataclasses import replace

from nbformat import NotebookNode, from_dict
from nbgrader import preprocessors, utils

from autograder.classroom.grading.outputs import as_stored, key_of
from autograder.classroom.grading.runner import Runner
from autograder.classroom.store.assignment import (
    Assignment,
    cell_seconds,
    given_files,
    source_notebooks,
)
from autograder.classroom.store.findings import Findings, Tested
from autograder.classroom.store.folder import QUIET, ClassFolder
from autograder.classroom.store.master import Master, Scored, read_source
from autograder.classroom.store.submission import Files
from autograder.errors import UserError
from autograder.isolation.launcher import Launcher
from autograder.isolation.order import Output
from autograder.isolation.supervisor import Marked
from autograder.notebooks.cells import Cell
from course.support.text import encodable

# The last line of an error that one of the sandbox's limits may have caused.
_LIMIT = re.compile(r"MemoryError|filled the memory|Errno (1|13|27|38)\]|name resolution")


class OwnTests:
    """Those of one chapter. `files` are the ones that lie beside its notebooks in `source/`."""

    def __init__(self, folder: ClassFolder, assignment: Assignment) -> None:
        self._folder, self._assignment = folder, assignment
        self._masters = [master for master in assignment.masters if master.own_tests]
        self.files = given_files(folder, assignment)
        self._seconds = cell_seconds(folder)
        self._ignoring = preprocessors.IgnorePattern(config=folder.config, log=QUIET)

    def expect_runnable(self) -> None:
        """Refuse tests that need a real kernel, and a notebook that no student can have had."""
        if master := self._assignment.left_to_nbgrader:
            raise UserError(
                f"Only `nbgrader autograde` can grade {master.file}, since {master.needs_kernel}. "
                "`loopbook class export` then takes its points."
            )
        release = self._folder.place("release", ".", self._assignment.chapter.id)
        released = {file.name for file in release.glob("*.ipynb")}
        for master in self._assignment.masters:
            if released and not (master.is_courses or master.file.name in released):
                raise UserError(
                    f"{master.file} has points, but is not in {release}. If students are not "
                    "to do it, move it out of the source. If they are, release it."
                )

    def mark(
        self, runner: Runner, master: Master, whole: NotebookNode, beside: Files, result: Findings
    ) -> Findings:
        """Add what a repaired notebook earns and shows. `UserError` if that cannot be trusted."""
        checks = {one.name for one in master.scored if one.exercise}
        code = [Cell(n, raw) for n, raw in enumerate(whole.cells, 1) if raw.cell_type == "code"]
        cells = [cell for cell in code if not (cell.is_skipped or master.name_of(cell) in checks)]
        numbers = {master.name_of(cell): cell.number for cell in code}

        def tested(marked: Marked) -> dict[str, Tested]:
            tests = master.own_tests.items()
            return {n: self._score(one, marked.shown.get(numbers[n], [])) for n, one in tests}

        marked = runner.play(
            master.chapter,
            cells,
            self._seconds,
            len(master.own_tests),
            beside | self.files,
            lambda marked: _lost(master, tested(marked)),
        )
        if marked.error:
            raise UserError(marked.error)
        tests, theirs = tested(marked), [cell for cell in cells if cell.role in ("", "answer")]
        outputs = {key_of(master, cell): marked.shown[cell.number] for cell in theirs}
        return replace(
            result,
            tests=result.tests | tests,
            outputs=result.outputs | {key: shown for key, shown in outputs.items() if shown},
            flags=[*result.flags, *(_on_limits(master, outputs) if _lost(master, tests) else [])],
        )

    def rehearse(self, runner: Runner) -> list[str]:
        """Try the instructor's own answers. Refuses tests that only the sandbox makes fail."""
        warnings = []
        for master in self._masters:
            inside = self._on_source(runner, master)
            if lost := _lost(master, inside):
                with Launcher() as launcher:
                    outside = self._on_source(Runner(launcher, self._folder.needed_seed), master)
                for name in (name for name in lost if outside[name].points > lost[name]):
                    raise UserError(
                        f"Your answers in {master.file} fail the test {name} only in the sandbox. "
                        "It has no network, no pools of processes, 1 GB of memory, and none of "
                        f"your files but those beside that notebook.\n\n{inside[name].said}"
                    )
                warnings.append(
                    f"Your own answers in {master.file} lose points in {', '.join(lost)}. "
                    "See that a right answer can earn them."
                )
        return warnings

    def _on_source(self, runner: Runner, master: Master) -> dict[str, Tested]:
        try:
            source, beside = read_source(master.file), source_notebooks(self._assignment)
            return self.mark(runner, master, source, beside, Findings("", "")).tests
        except UserError as error:
            raise UserError(f"{master.file} cannot be tried: {error}.") from None

    def _score(self, test: Scored, outputs: list[Output]) -> Tested:
        metadata = {"nbgrader": {"grade": True, "points": test.points}}
        cell = from_dict({"cell_type": "code", "metadata": metadata, "outputs": as_stored(outputs)})
        if self._ignoring.enabled:
            self._ignoring.preprocess_cell(cell, {}, 0)
        try:
            earned = float(utils.determine_grade(cell)[0])
        except ValueError:
            raise UserError(
                f"the test {test.name} ends in a number above its {test.points:g} points, which "
                "nbgrader takes for the points earned. End that cell with a semicolon"
            ) from None
        said = [text.rstrip() for kind, text in outputs if kind != "picture"]
        return Tested(earned, encodable("\n".join(said)))


def _lost(master: Master, tests: dict[str, Tested]) -> dict[str, float]:
    return {n: one.points for n, one in tests.items() if one.points < master.own_tests[n].points}


def _on_limits(master: Master, outputs: dict[str, list[Output]]) -> list[str]:
    errors = [text for shown in outputs.values() for kind, text in shown if kind == "error"]
    flag = (
        f"It lost points in {master.file.name}, and met an error that the sandbox may have caused. "
        "Formgrader shows it."
    )
    return [flag] * any(_LIMIT.search(text.rpartition("\n")[2]) for text in errors)
