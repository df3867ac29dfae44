"""What pytest needs to know of the stages, and one check as the grader sees it."""

import inspect
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any

import pytest

from autograder.catalogue import Exercise, all_exercises
from autograder.checking import fixtures
from autograder.checking.expect import Mismatch
from autograder.checking.guard import Run, run_guarded
from autograder.checking.references import namespace_of
from autograder.checking.rules import Rule, rules_broken_by
from course import Trace


@dataclass(frozen=True)
class Evidence:
    """What happened in a check that failed, and what the check says of itself."""

    run: Run
    trace: Trace
    scenario: str = ""
    # What the check holds, from the nearest to the failure outwards.
    rules: tuple[Rule | str, ...] = ()
    subject: fixtures.Subject | None = None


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

    @property
    def subject(self) -> fixtures.Subject:
        """The answer, as this check sees it."""
        return next(one for one in self.item.funcargs.values() if isinstance(one, fixtures.Subject))

    @property
    def rule(self) -> Rule | str:
        """The rule of its row, if it is one of a table, and else that of its `stage`."""
        rows = [value for value in self._row.values() if isinstance(value, Rule)]
        marked: Rule | str = next(self.item.iter_markers("stage")).kwargs.get("cause", "")
        return rows[0] if rows else self._row.get("cause") or marked

    @property
    def _row(self) -> dict[str, Any]:
        return self.item.callspec.params if hasattr(self.item, "callspec") else {}

    def run(
        self,
        around: Callable[[], AbstractContextManager[object]] = nullcontext,
        patience: float = 1,
    ) -> Evidence | None:
        """Run it under guard, inside `around`. There is evidence only if it fails."""

        def action() -> None:
            with around():
                call_check(self.item)

        own: Any = self.item.funcargs.get("trace")
        with nullcontext(own) if own else Trace() as trace:
            run = run_guarded(action, namespace_of(self.subject.answer), patience)
        if run.error is None:
            return None
        # A parametrized check may put its arguments in its docstring: "{scenario}".
        scenario = " ".join((self.item.obj.__doc__ or "").split())
        scenario = scenario.format_map(self._row) if self._row else scenario
        said = run.error.cause if isinstance(run.error, Mismatch) else ""
        rules = filter(None, [said, *rules_broken_by(run.error), self.rule])
        return Evidence(run, trace, scenario, tuple(rules), self.subject)


def exercise_of(item: pytest.Item) -> Exercise | None:
    """The exercise that a check is for: the one whose fixture it uses."""
    if item.get_closest_marker("stage") is None:
        return None
    names = [name for name in getattr(item, "fixturenames", ()) if name in all_exercises()]
    if len(names) != 1:
        raise pytest.UsageError(f"{item.nodeid} must use exactly one exercise's fixture.")
    return all_exercises()[names[0]]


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

    def offered(self) -> Iterable[Exercise]:
        """The exercises that get a fixture."""
        return all_exercises().values()

    def answer_of(self, exercise: Exercise) -> Any:
        """What stands behind an exercise's fixture."""
        return exercise.reference

    def judge(self, check: Check) -> None:
        """Called in place of the test's function."""
        raise NotImplementedError

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "stage(number, cause): a check in one of three stages")
        answers = ModuleType("answers")
        for one in self.offered():
            setattr(answers, one.name, fixtures.answer_fixture(one, self.answer_of))
        config.pluginmanager.register(fixtures)
        config.pluginmanager.register(answers)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        if exercise_of(pyfuncitem) is None:
            return None
        self.judge(Check(pyfuncitem))
        return True
