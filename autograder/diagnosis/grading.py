"""Grades one answer: the stages, the trap, the tries with borrowed references, and the replay."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from autograder.catalogue import Exercise, find_exercise
from autograder.checking.loans import Loan, loans
from autograder.checking.plugin import Check, Evidence
from autograder.checking.references import namespace_of, trapped
from autograder.checking.suite import visit_checks
from autograder.checking.unmended import is_still_as_given
from autograder.diagnosis.code.source import Code
from autograder.diagnosis.explain import MAX_ROWS, explain
from autograder.diagnosis.replay import replayed
from autograder.diagnosis.report import Failure, Outcome, Report, unwritten

Announce = Callable[[str], None]


@dataclass(frozen=True)
class _Attempt:
    report: Report
    loan: Loan
    # That of the first check that failed.
    evidence: Evidence | None = None

    @property
    def merit(self) -> tuple[int, int]:
        passed = sum(outcome.status == "passed" for outcome in self.report.outcomes)
        return len(self.report.passed_stages), passed

    @property
    def failed(self) -> list[str]:
        return [outcome.check for outcome in self.report.outcomes if outcome.failure]


def grade(name: str, answer: object, points: float | None = None) -> Report:
    """Run an exercise's stages on an answer. `points` is what they are worth together."""
    return grade_announced(find_exercise(name), answer, points, lambda check: None)


def grade_announced(
    exercise: Exercise, answer: object, points: float | None, announce: Announce
) -> Report:
    """`grade`, with a call to `announce` before each check."""
    points = exercise.points if points is None else points
    if (
        isinstance(points, bool)
        or not isinstance(points, int | float)
        or not 0 <= points < math.inf
    ):
        raise ValueError(f"points must be a number, 0 or more, not {points!r}.")
    best, looked_at = _best(exercise, answer, points, announce)
    report = best.report
    # Nobody reads the report of a hidden check.
    if report.problem or looked_at.evidence is None or exercise.checks:
        return report
    try:
        with looked_at.loan.lent(), trapped(exercise):
            failure = replayed(exercise, answer, looked_at.report, looked_at.evidence, announce)
    except Exception:
        # The points are settled. Code that is too odd to trace still gets its first report.
        logging.getLogger(__name__).debug("The traced run failed.", exc_info=True)
        return report
    if looked_at is not best and _sent(looked_at) != _sent(best):
        names = " and ".join(looked_at.loan.names)
        shown = f"It is shown with the reference {names}, and fails in the same way with yours."
        failure = replace(failure, scenario=f"{failure.scenario} {shown}")
    first = best.failed[0]
    outcomes = [replace(o, failure=failure) if o.check == first else o for o in report.outcomes]
    return replace(report, outcomes=outcomes)


def best_attempt(exercise: Exercise, answer: object) -> tuple[Report, Loan]:
    """The report that counts, without its traced run, and the loan under which it was made."""
    best, _ = _best(exercise, answer, exercise.points, lambda check: None)
    return best.report, best.loan


def _best(
    exercise: Exercise, answer: object, points: float, announce: Announce
) -> tuple[_Attempt, _Attempt]:
    """The attempt that counts, and the one in which its first failure is best looked at."""
    nothing = Loan(namespace_of(answer))
    if problem := _not_an_answer(exercise, answer):
        report = Report(exercise.name, points, problem=problem)
        return _Attempt(report, nothing), _Attempt(report, nothing)
    own = best = looked_at = _attempt(exercise, answer, points, nothing, announce)
    for number, loan in enumerate([] if own.report.problem else loans(exercise, answer)):
        if not (failure := best.report.failure):
            break
        # If all the references together made no difference, then one of them makes none.
        if looked_at is not best and not loan.grafted:
            continue
        helped = _attempt(exercise, answer, points, loan, _marked(announce, f"loan {number}"))
        # On a tie, show the failure that lies in this exercise and not in another.
        elsewhere = best is own and bool(set(failure.functions) & set(loan.names))
        is_alike = _told(helped) == _told(own)
        if helped.merit > best.merit or (helped.merit == best.merit and elsewhere and not is_alike):
            best = looked_at = replace(helped, report=replace(helped.report, borrowed=loan.names))
        elif is_alike and best is own:
            # The other exercises make no difference, so their lines have no place in the report.
            looked_at = looked_at if loan.grafted else helped
    return best, looked_at


def _told(attempt: _Attempt) -> tuple[list[str], str]:
    return attempt.failed, attempt.report.failure.happened if attempt.report.failure else ""


def _sent(attempt: _Attempt) -> list[str]:
    """What the model was told in the first calls of the check that failed."""
    calls = attempt.evidence.trace.model_calls if attempt.evidence else []
    return [call.text for call in calls[:MAX_ROWS]]


def _marked(announce: Announce, mark: str) -> Announce:
    return lambda check: announce(f"{check}, {mark}")


def _is_decided(stage: int, outcomes: list[Outcome]) -> bool:
    """Later stages wait for the first, and a runaway is not waited for twice in a stage."""
    return any(
        outcome.stage == 1 < stage or (outcome.stage == stage and outcome.failure.kind == "runaway")
        for outcome in outcomes
        if outcome.failure
    )


def _not_an_answer(exercise: Exercise, answer: object) -> Failure | None:
    name = exercise.name
    if callable(answer):
        # Its report would point at the bug before the learner had looked for it.
        return unwritten(name) if exercise.bug and is_still_as_given(answer) else None
    if answer is None:
        advice = "Run the cell that defines it, and keep its name. Then run this cell again."
        return Failure("unwritten", f"{name} is not defined.", advice)
    happened = f"{name} is of type {type(answer).__name__}, so it cannot be called."
    return Failure("crash", happened, f"Did a later cell assign to `{name}`? Define it again.")


def _attempt(
    exercise: Exercise, answer: object, points: float, loan: Loan, announce: Announce
) -> _Attempt:
    outcomes: list[Outcome] = []
    found: list[Evidence] = []
    code = Code(exercise.chapter, answer)

    @contextmanager
    def announced(check: Check) -> Iterator[None]:
        announce(check.name)
        yield

    def visit(check: Check) -> None:
        excuse = "waived by your instructor" if exercise.is_waived(check.name) else check.skipped
        if excuse or _is_decided(check.stage, outcomes):
            outcomes.append(Outcome(check.name, check.stage, "skipped", excuse=excuse))
        elif evidence := check.run(partial(announced, check)):
            found.append(evidence)
            outcomes.append(Outcome(check.name, check.stage, "failed", explain(evidence, code)))
        else:
            outcomes.append(Outcome(check.name, check.stage, "passed"))

    with loan.lent(), trapped(exercise) as sprung:
        visit_checks(exercise, answer, visit)
    problem = _problem(exercise, next((o.failure for o in outcomes if not o.excuse), None), sprung)
    return _Attempt(Report(exercise.name, points, outcomes, problem), loan, next(iter(found), None))


def _problem(exercise: Exercise, first: Failure | None, sprung: list[str]) -> Failure | None:
    if sprung:
        happened = f"Your answer calls the course's own {sprung[0]}, so it earns nothing."
        advice = "You may use earlier exercises, but this one is yours to write."
        if sprung[0] != exercise.name:
            advice = f"`{sprung[0]}` does the same job, and here that job is yours."
        return Failure("reference", happened, advice)
    untouched = first and first.kind == "unwritten" and first.functions == [exercise.name]
    return unwritten(exercise.name) if first and untouched and not first.rows else None
