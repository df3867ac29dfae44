"""What pytest needs to know of the stages, and one check as the grader sees it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import pytest

from autograder.catalogue import Exercise, exercises
from autograder.checking import fixtures
from autograder.checking.guard import Run, run_guarded
from autograder.checking.references import namespace_of
from course import Trace


@dataclass(frozen=True)
class Evidence:
    """What happened in a check that failed, and what the check says of itself."""

    run: Run
    trace: Trace
    scenario: str = ""
    # The check's own guess at the mistake.
    cause: str = ""
    # What the answer was called with, and the seeded words of this check.
    given: str = ""
    tokens: fixtures.Tokens | None = None


@dataclass(frozen=True)
class Check:
    """One check, with its fixtures made. `skipped` says why this computer cannot run it."""

    item: pytest.Function
    skipped: str = ""

    @property
    def name(self) -> str:
        """The test's name, with its parameters' ids."""
        return self.item.name

    @property
    def stage(self) -> int:
        """1, 2 or 3."""
        return stage_of(self.item)

    def run(self, before: Callable[[], None] = lambda: None) -> Evidence | None:
        """Run it under guard, after `before`. There is evidence only if it fails."""
        item = self.item
        subject = next(one for one in item.funcargs.values() if isinstance(one, fixtures.Subject))

        def action() -> None:
            before()
            call_check(item)

        with Trace() as trace:
            run = run_guarded(action, namespace_of(subject.answer))
        if run.error is None:
            return None
        # A parametrized check may put its arguments in its docstring: "{scenario}".
        values = item.callspec.params if hasattr(item, "callspec") else {}
        scenario = " ".join((item.obj.__doc__ or "").split())
        scenario = scenario.format_map(values) if values else scenario
        cause = values.get("cause") or next(item.iter_markers("stage")).kwargs["cause"]
        return Evidence(run, trace, scenario, str(cause), subject.given, subject.tokens)


def exercise_of(item: pytest.Item) -> Exercise | None:
    """The exercise that a check is for: the one whose fixture it uses."""
    if item.get_closest_marker("stage") is None:
        return None
    names = [name for name in getattr(item, "fixturenames", ()) if name in exercises()]
    if len(names) != 1:
        raise pytest.UsageError(f"{item.nodeid} must use exactly one exercise's fixture.")
    return exercises()[names[0]]


def stage_of(item: pytest.Item) -> int:
    """A check's stage."""
    return int(next(item.iter_markers("stage")).args[0])


def call_check(item: pytest.Function) -> None:
    """Call a check's function with its fixtures."""
    item.obj(**{name: item.funcargs[name] for name in _parameters(item.obj)})


@cache
def _parameters(function: Callable[..., object]) -> list[str]:
    return list(inspect.signature(function).parameters)


class Stages:
    """The base of a plugin that runs checks. It supplies their fixtures, and `judge` runs each."""

    def answer_of(self, exercise: Exercise) -> Any:
        """What stands behind an exercise's fixture."""
        return exercise.reference

    def judge(self, check: Check) -> None:
        """Called in place of the test's function."""
        raise NotImplementedError

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "stage(number, cause): a check in one of three stages")
        config.stash[fixtures.ANSWER_OF] = self.answer_of
        config.pluginmanager.register(fixtures)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        if exercise_of(pyfuncitem) is None:
            return None
        self.judge(Check(pyfuncitem))
        return True
