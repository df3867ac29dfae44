"""Runs a failed check a second time, with each of the learner's lines recorded.

The first run has settled the points. This one only adds to the report, so a pass costs nothing.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from autograder.catalogue import Exercise
from autograder.checking.plugin import Check, Evidence
from autograder.checking.suite import visit_checks
from autograder.checking.watchdog import OutOfTime, Stopped
from autograder.diagnosis.code.notes import notes_on
from autograder.diagnosis.code.source import Code
from autograder.diagnosis.code.tracing import Recorder
from autograder.diagnosis.explain import explain
from autograder.diagnosis.report import Failure, Report

# An endless loop shows itself in this share of the time limit.
ENDLESS_PATIENCE = 0.2
UNSTEADY = (
    "This check did not fail in the same way when it was run again. So the result depends on "
    "something that an earlier run left behind, on chance, or on the timing of threads."
)


def replayed(
    exercise: Exercise,
    answer: object,
    report: Report,
    first: Evidence,
    announce: Callable[[str], None],
) -> Failure:
    """The report's first failure in full, of which `first` is the evidence."""
    outcome = next(outcome for outcome in report.outcomes if outcome.failure)
    assert outcome.failure and first.subject
    failure, error, code = outcome.failure, first.run.error, Code(exercise.chapter, answer)
    is_endless = isinstance(error, OutOfTime)
    noticed = notes_on(code, exercise.chapter)
    skipped = first.subject.settled_calls

    def visit(check: Check) -> None:
        nonlocal failure
        recorder = Recorder(code, lambda: check.subject.calls - skipped, stops=is_endless)

        @contextmanager
        def recorded() -> Iterator[None]:
            announce(f"{check.name}, traced")
            with recorder.recording():
                yield

        second = check.run(recorded, ENDLESS_PATIENCE if is_endless else 1)
        again = second.run.error if second else None
        if is_endless and isinstance(again, OutOfTime):
            failure = explain(first, code, recorder, noticed)
        elif second and type(again) is type(error):
            failure = explain(second, code, recorder, noticed)
        elif not isinstance(again, Stopped) and not is_endless:
            failure = replace(failure, advice=UNSTEADY)

    # Code that was stopped for any other reason would only wait, or be stopped, once more.
    if code.statements and (is_endless or not isinstance(error, Stopped)):
        visit_checks(exercise, answer, visit, only=[outcome.check])
    return replace(failure, noticed=list(noticed.values()))
