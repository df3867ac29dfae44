"""Grades one answer: the stages, the trap, and the second try with borrowed references."""

import math
from collections.abc import Callable
from dataclasses import replace

from autograder.catalogue import Exercise, find_exercise
from autograder.checking.plugin import Check
from autograder.checking.references import called_exercises, namespace_of, trapped
from autograder.checking.suite import visit_checks
from autograder.diagnosis.explain import explain
from autograder.diagnosis.report import Failure, Outcome, Report, unwritten
from autograder.process import swapped


def grade(name: str, answer: object, points: float | None = None) -> Report:
    """Run an exercise's stages on an answer. `points` is what they are worth together."""
    return grade_announced(find_exercise(name), answer, points, lambda check: None)


def grade_announced(
    exercise: Exercise, answer: object, points: float | None, announce: Callable[[str], None]
) -> Report:
    """`grade`, with a call to `announce` before each check."""
    points = exercise.points if points is None else points
    if (
        isinstance(points, bool)
        or not isinstance(points, int | float)
        or not 0 <= points < math.inf
    ):
        raise ValueError(f"points must be a number, 0 or more, not {points!r}.")
    if not callable(answer):
        return Report(exercise.name, points, problem=_not_callable(exercise.name, answer))
    own = _attempt(exercise, answer, points, announce)
    others = called_exercises(exercise, answer)
    if own.failure is None or own.problem or not others:
        return own
    names = [other.name for other in others]
    with swapped(namespace_of(answer), {other.name: other.reference for other in others}):
        helped = _attempt(exercise, answer, points, lambda check: announce(f"{check}, borrowing"))
    # On a tie, show the failure that lies in this exercise and not in another.
    elsewhere = bool(set(own.failure.functions) & set(names))
    if _merit(helped) > _merit(own) or (_merit(helped) == _merit(own) and elsewhere):
        return replace(helped, borrowed=names)
    return own


def _merit(report: Report) -> tuple[int, int]:
    return len(report.passed_stages), sum(o.status == "passed" for o in report.outcomes)


def _is_decided(stage: int, outcomes: list[Outcome]) -> bool:
    """Later stages wait for the first, and a runaway is not waited for twice in a stage."""
    return any(
        outcome.stage == 1 < stage or (outcome.stage == stage and outcome.failure.kind == "runaway")
        for outcome in outcomes
        if outcome.failure
    )


def _not_callable(name: str, answer: object) -> Failure:
    if answer is None:
        advice = "Run the cell that defines it, and keep its name. Then run this cell again."
        return Failure("unwritten", f"{name} is not defined.", advice)
    happened = f"{name} is of type {type(answer).__name__}, so it cannot be called."
    return Failure("crash", happened, f"Did a later cell assign to `{name}`? Define it again.")


def _attempt(
    exercise: Exercise, answer: object, points: float, announce: Callable[[str], None]
) -> Report:
    outcomes: list[Outcome] = []

    def visit(check: Check) -> None:
        if check.skipped or _is_decided(check.stage, outcomes):
            outcomes.append(Outcome(check.name, check.stage, "skipped", excuse=check.skipped))
        elif evidence := check.run(before=lambda: announce(check.name)):
            outcomes.append(Outcome(check.name, check.stage, "failed", explain(evidence)))
        else:
            outcomes.append(Outcome(check.name, check.stage, "passed"))

    with trapped(exercise) as sprung:
        visit_checks(exercise, answer, visit)
    report = Report(exercise.name, points, outcomes)
    if sprung:
        happened = f"Your answer calls the course's own {sprung[0]}, so it earns nothing."
        advice = "You may use earlier exercises, but this one is yours to write."
        if sprung[0] != exercise.name:
            advice = f"`{sprung[0]}` does the same job, and here that job is yours."
        return replace(report, problem=Failure("reference", happened, advice))
    first = outcomes[0].failure
    untouched = first and first.kind == "unwritten" and first.functions == [exercise.name]
    if first and untouched and not first.rows:
        return replace(report, problem=unwritten(exercise.name))
    return report
