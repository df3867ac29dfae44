"""`pytest autograder/stages`: each check as one pytest result."""

from pathlib import Path
from typing import Any

import pytest

from autograder.checking.plugin import Check, Stages, exercise_of
from autograder.diagnosis.code.source import Code
from autograder.diagnosis.explain import explain
from autograder.diagnosis.report import Report
from autograder.errors import UserError
from autograder.isolation.launcher import Launcher
from autograder.isolation.supervisor import Marked
from autograder.learner.folders import mark_paths


class References(Stages):
    """Runs every check on the references."""

    def judge(self, check: Check) -> None:
        if evidence := check.run():
            code = Code(check.subject.exercise.chapter)
            pytest.fail(str(explain(evidence, code)), pytrace=False)


class SavedAnswers(Stages):
    """For `--answers`: keeps the checks of the chapters in those notebooks, and reports on each.

    They run in a child process, as for `loopbook check`, so the points are the same and no answer
    can hang pytest.
    """

    def __init__(self, paths: list[Path]) -> None:
        self._paths = paths
        self._marked: list[Marked] = []
        self._reports: dict[str, Report] = {}

    def pytest_sessionstart(self) -> None:
        try:
            with Launcher() as launcher:
                self._marked = mark_paths(self._paths, launcher)
        except UserError as error:
            raise pytest.UsageError(str(error)) from None
        first: dict[str | None, Path] = {}
        for notebook in self._marked:
            if notebook.error:
                raise pytest.UsageError(f"Cannot read {notebook.path}: {notebook.error}.")
            if first.setdefault(notebook.chapter, notebook.path) != notebook.path:
                raise pytest.UsageError(
                    f"{first[notebook.chapter]} and {notebook.path} are both {notebook.chapter}. "
                    "Give --answers one of them, or use `loopbook check` for both."
                )
            self._reports |= {report.name: report for report in notebook.reports}

    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        absent = [i for i in items if (one := exercise_of(i)) and one.name not in self._reports]
        config.hook.pytest_deselected(items=absent)
        items[:] = [item for item in items if item not in absent]

    def judge(self, check: Check) -> None:
        exercise = exercise_of(check.item)
        assert exercise
        report = self._reports[exercise.name]
        if report.problem:
            pytest.fail(str(report.problem), pytrace=False)
        outcome = next(outcome for outcome in report.outcomes if outcome.check == check.name)
        if outcome.status == "skipped":
            pytest.skip(outcome.excuse or "an earlier failure decides this stage")
        if outcome.failure:
            pytest.fail(str(outcome.failure), pytrace=False)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("points")
        for notebook in self._marked:
            total = f"{notebook.points:g} of {notebook.max_points:g} points"
            terminalreporter.line(f"{notebook.chapter}: {total}")
            for report in notebook.reports:
                terminalreporter.line(f"  {report.headline}")
                for note in filter(None, [report.note, *report.remarks]):
                    terminalreporter.line(f"    {note}")
