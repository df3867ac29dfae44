"""Makes the checks of "break it" and "read it", which differ only in their data."""

import importlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any

import pytest

from autograder.catalogue import all_exercises
from autograder.checking.expect import expect, shown, stage
from autograder.checking.fixtures import Subject
from autograder.checking.kinds import KINDS
from autograder.checking.rules import Rule
from course import ScriptEnded, recorded
from course.support.text import clip

CheckFunction = Callable[..., None]


@dataclass(frozen=True)
class Mutant:
    """A reference with `old` replaced by `new`, which breaks a rule in one `stage` of its task."""

    stage: int
    old: str
    new: str


def break_checks(name: str, mutants: Sequence[Mutant]) -> tuple[CheckFunction, CheckFunction]:
    """The learner's `break_X` passes on the reference of X, and fails on each mutant of it."""
    target = name.removeprefix("break_")

    def right(test: Subject) -> None:
        """Your test is given a right version, and then another right one."""
        uses: list[object] = []
        # A test that uses up a global script would raise on whatever came second.
        for _ in range(2):
            test.unchecked(_counted(version_of(target), uses))
        happened = f"Your test never used what it was given. Call that, and not your own {target}."
        expect(uses, happened)

    def wrong(test: Subject, number: int, total: int) -> None:
        """Your test is given wrong version {number} of {total}."""
        mutant = mutants[number - 1]
        version = version_of(target, mutant)
        try:
            returned = test.unchecked(version)
        except (Exception, ScriptEnded, pytest.fail.Exception):
            return
        how = "" if returned is None else f" It returned {clip(shown(returned))}, but must raise."
        expect(
            False,
            f"Your test passes on this one too.{how}\n"
            f"What it gets wrong is a rule in stage {mutant.stage} of {target}.",
        )

    rows = [(number, len(mutants)) for number in range(1, len(mutants) + 1)]
    each = pytest.mark.parametrize(("number", "total"), rows, ids=[str(n) for n, _ in rows])
    return (
        stage(1, Rule("must pass on the right"))(taking(name, right)),
        stage(1, Rule("must raise on each"))(each(taking(name, wrong))),
    )


def version_of(target: str, mutant: Mutant | None = None) -> Any:
    """A fresh copy of an exercise's reference, or a mutant of it."""
    exercise = all_exercises()[target]
    names = dict(vars(importlib.import_module(f"solutions.{exercise.module}")))
    exec(_compiled(target, mutant), names)
    return names[target]


@cache
def _compiled(target: str, mutant: Mutant | None) -> Any:
    source = all_exercises()[target].source
    if mutant and source.count(mutant.old) != 1:
        raise LookupError(f"{mutant.old!r} must stand once in {target}.")
    # Under this name there is no source, so no traceback shows the learner the fault.
    return compile(source.replace(mutant.old, mutant.new) if mutant else source, "<unseen>", "exec")


def _counted(function: Callable[..., object], uses: list[object]) -> Callable[..., object]:
    @wraps(function, updated=())
    def counted(*arguments: object, **keywords: object) -> object:
        uses.append(arguments)
        return function(*arguments, **keywords)

    return counted


def read_check(
    name: str, key: Mapping[int, tuple[str, ...]], run: str, trial: int | None = None
) -> CheckFunction:
    """`key` has each call that may fairly be named, with the kinds that are fair for it."""

    def read(answer: Subject) -> None:
        """Your reading of the run is compared with the key, which is model-labelled."""
        trace = recorded(run) if trial is None else recorded(run)[trial].trace
        number, kind = _reading(answer.unchecked(), len(trace.model_calls))
        with Rule("the first call at which"):
            early = f"By the key, the run has not yet gone wrong in call {number}. Read on."
            expect(number >= min(key), early)
            expect(number in key, f"By the key, the run had gone wrong before call {number}.")
        expect(
            kind in key[number],
            f"Call {number} is right. But {kind!r} means that the model {KINDS[kind]}, and the "
            "key has another kind for that call.",
        )

    return stage(1, Rule("the kind of failure"))(taking(name, read))


def _reading(value: Any, calls: int) -> tuple[int, str]:
    is_a_pair = isinstance(value, tuple | list) and len(value) == 2
    number, kind = [str(part).strip().lower() for part in value] if is_a_pair else ("", "")
    number, kind = (kind, number) if kind.isdecimal() else (number, kind)
    number, kind = number.removeprefix("call "), kind.replace("_", " ").replace("-", " ")
    with Rule("the first call at which ... the kind of failure"):
        form = 'It should be a number and a kind, as in `return 9, "repeat"`.'
        expect(number.isdecimal(), f"Your function returned {clip(shown(value))}. {form}")
        expect(1 <= int(number) <= calls, f"The run has the calls 1 to {calls}, and no {number}.")
        expect(kind in KINDS, f"{clip(kind)!r} is none of the kinds: {', '.join(KINDS)}.")
    return int(number), kind


def taking(
    name: str, check: CheckFunction, adapt: Callable[[Subject], object] = lambda answer: answer
) -> CheckFunction:
    """The check, with its first parameter named after the exercise, whose fixture it then gets."""
    first, *others = inspect.signature(check).parameters.values()

    def test(**fixtures: Any) -> None:
        check(adapt(fixtures.pop(name)), **fixtures)

    test.__doc__ = check.__doc__
    vars(test)["__signature__"] = inspect.Signature([first.replace(name=name), *others])
    return test
