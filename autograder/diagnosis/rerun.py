"""Runs one check again in the open: under the view, and with its exception kept for a debugger."""

import traceback
from functools import partial
from types import TracebackType

from autograder.catalogue import STAGES, Exercise
from autograder.checking.guard import run_guarded
from autograder.checking.loans import Loan
from autograder.checking.plugin import Check, call_check
from autograder.checking.references import namespace_of
from autograder.checking.suite import visit_checks
from autograder.checking.watchdog import is_learners
from autograder.diagnosis.report import Failure, Outcome
from course import watch


def rerun(exercise: Exercise, answer: object, failed: Outcome, loan: Loan) -> BaseException | None:
    """What the check raises, with its traceback cut down to the learner's own frames."""
    error: BaseException | None = None

    def visit(check: Check) -> None:
        nonlocal error
        if failed.failure:
            error = _watched(check, answer, failed.failure)

    with loan.lent():
        visit_checks(exercise, answer, visit, only=[failed.check])
    if error is None:
        return None
    frames = list(traceback.walk_tb(error.__traceback__))
    # A wrong result is found after the answer has returned. Then the check is the place to look.
    file = str(STAGES)
    kept = [one for one in frames if is_learners(one[0])]
    kept = kept or [one for one in frames if one[0].f_code.co_filename.startswith(file)]
    trimmed = None
    for frame, line in reversed(kept):
        trimmed = TracebackType(trimmed, frame, frame.f_lasti, line)
    if not isinstance(error, Exception):
        error = RuntimeError(failed.failure.happened if failed.failure else repr(error))
    error.__suppress_context__ = True
    return error.with_traceback(trimmed)


def _watched(check: Check, answer: object, failure: Failure) -> BaseException | None:
    action = partial(call_check, check.item)
    try:
        with watch(failure.scenario, pace=0):
            if failure.kind != "runaway":
                action()
            elif error := run_guarded(action, namespace_of(answer)).error:
                raise error
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return error
    return None
