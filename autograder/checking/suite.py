"""Runs one exercise's checks with pytest, inside the current process, which may be a kernel.

Starting pytest and collecting a file cost more than running its checks. So the course's own checks
are collected once in a process, and pytest's items are run again for each later answer.
"""

import os
from collections.abc import Callable, Collection, Generator
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any

import pytest

from autograder.catalogue import STAGES, Exercise
from autograder.checking.plugin import Check, Stages, exercise_of, stage_of
from autograder.checking.watchdog import time_limit
from autograder.process import heap_aside, swapped, with_deep_stack
from course import call, scripted

# None of the learner's settings, and nothing that costs time for no gain.
_OPTIONS = (
    "--noconftest",
    "--disable-plugin-autoload",
    "--import-mode=importlib",
    "--assert=plain",
)
_UNWANTED = (
    *("cacheprovider", "debugging", "doctest", "faulthandler", "junitxml", "logging", "pastebin"),
    *("setuponly", "setupplan", "stepwise", "terminal", "threadexception", "unraisableexception"),
    "warnings",
)
# What these offer ends with pytest's session, so only hidden checks, which get their own, have it.
_FOR_ONE_SESSION = ("capture", "legacypath", "subtests", "tmpdir", "unittest")
_ENVIRONMENT = {"PYTEST_ADDOPTS": "", "PYTEST_PLUGINS": "", "PYTEST_CURRENT_TEST": ""}

_collected: dict[Exercise, "_Suite"] = {}


def visit_checks(
    exercise: Exercise, answer: object, visit: Callable[[Check], None], only: Collection[str] = ()
) -> None:
    """Call `visit` with an exercise's checks, stage by stage, set up for this answer.

    `only` names some of them, to leave the others out.
    """
    _warm_up()
    time_limit()  # A bad setting is reported as such, and not as a fault in the checks.
    # It is put back only after a whole run: one that is cut short leaves its items half set up.
    suite = _collected.pop(exercise, None) or _Suite(exercise)
    with heap_aside(), swapped(os.environ, _ENVIRONMENT):
        with_deep_stack(lambda: suite.run(answer, visit, only))
    if exercise.checks is None:
        _collected[exercise] = suite


class _Suite(Stages):
    """One exercise's checks, and the plugin that runs them."""

    def __init__(self, exercise: Exercise) -> None:
        self._exercise = exercise
        self._items: list[pytest.Item] = []
        self._errors: list[str] = []

    def run(self, answer: object, visit: Callable[[Check], None], only: Collection[str]) -> None:
        self._answer, self._visit, self._only, self._ran = answer, visit, only, 0
        try:
            if self._items:
                self.pytest_runtestloop()
            else:
                self._start_pytest()
        except BaseException:
            if self._items:
                self._items[0].config.hook.pytest_sessionfinish(
                    session=self._items[0].session, exitstatus=pytest.ExitCode.INTERRUPTED
                )
            raise
        finally:
            del self._answer, self._visit
        if self._errors or not self._ran:
            none = "No test_ function there has a @stage and takes the answer as an argument."
            details = "\n".join(self._errors) or none
            raise RuntimeError(f"The checks for {self._exercise.name} could not run:\n{details}")

    def _start_pytest(self) -> None:
        file, is_hidden = self._exercise.stage_file, self._exercise.checks is not None
        folder = str(file.parent)
        arguments = [folder, "-c", str(STAGES / "stages.ini"), *_OPTIONS]
        arguments += ["--rootdir", folder, "--confcutdir", folder]
        arguments += [f"-pno:{plugin}" for plugin in _UNWANTED]
        arguments += ["--capture=no"] if is_hidden else [f"-pno:{one}" for one in _FOR_ONE_SESSION]
        code = pytest.main(arguments, plugins=[self])
        if code == pytest.ExitCode.INTERRUPTED and not self._errors:
            raise KeyboardInterrupt
        if code != pytest.ExitCode.OK and self._ran and not self._errors:
            self._errors.append(repr(code))

    def offered(self) -> list[Exercise]:
        return [self._exercise]

    def answer_of(self, exercise: Exercise) -> Any:
        return self._answer

    def judge(self, check: Check) -> None:
        self._ran += 1
        self._visit(check)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, object, object]:
        """pytest refuses an argument with `[` or `::`, which the folder's path may have."""
        config, file = session.config, self._exercise.stage_file
        config.args = [file.name]
        # Only for now, since pytest ends by changing to the folder that it was started in.
        there = replace(config.invocation_params, dir=file.parent)
        with swapped(vars(config), {"invocation_params": there}):
            return (yield)

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        own = [i for i in items if (one := exercise_of(i)) and one.name == self._exercise.name]
        items[:] = self._items = sorted(own, key=stage_of)

    def pytest_runtestloop(self) -> bool:
        items = [item for item in self._items if not self._only or item.name in self._only]
        for item, following in pairwise([*items, None]):
            assert isinstance(item, pytest.Function)
            self._item = item
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        return True

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._errors.append(report.longreprtext)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._errors.append(report.longreprtext)
        elif report.when == "setup" and isinstance(report.longrepr, tuple):
            self._visit(Check(self._item, skipped=report.longrepr[2].removeprefix("Skipped: ")))


@cache
def _warm_up() -> None:
    """The SDK loads much of itself on its first call, which must not count as the answer's time."""
    scripted(call("warm_up"))(messages=[{"role": "user", "content": ""}])
