"""Runs one check again in the open: under the view, and with its exception kept for a debugger."""

import traceback
from contextlib import suppress
from functools import partial
from types import TracebackType

from autograder.catalogue import STAGES, Exercise
from autograder.checking.guard import run_guarded
from autograder.checking.loans import Loan
from autograder.checking.plugin import Check, call_check
from autograder.checking.references import namespace_of
from autograder.checking.suite import visit_checks
from autograder.checking.watchdog import Stopped, is_learners
from autograder.diagnosis.report import Outcome
from autograder.diagnosis.stops import explain_stop
from course import watch
from course.support.front_end import kernel

NOTHING_RAISED = (
    "Your code raised nothing: the check found this afterwards. To stop inside your code, put "
    "`breakpoint()` there and run this cell again."
)


def rerun(exercise: Exercise, answer: object, failed: Outcome, loan: Loan) -> Exception | None:
    """What the check raises, with its traceback cut down to the learner's own frames."""
    found: list[tuple[Exception, TracebackType | None]] = []

    def visit(check: Check) -> None:
        # The view is to see the error too.
        with suppress(Exception), watch(failed.failure.scenario if failed.failure else "", pace=0):
            action = partial(call_check, check.item)
            run = run_guarded(action, namespace_of(answer), is_open=True)
            if isinstance(error := run.error, Stopped | SystemExit):
                error = RuntimeError(explain_stop(error, run)[0])
            elif error and not isinstance(error, Exception):
                error = RuntimeError(failed.failure.happened if failed.failure else repr(error))
            if isinstance(error, Exception) and run.error:
                found.append((error, run.error.__traceback__))
                raise error

    with loan.lent():
        visit_checks(exercise, answer, visit, only=[failed.check])
    return _trimmed(*found[0]) if found else None


def _trimmed(error: Exception, whole: TracebackType | None) -> Exception:
    frames = list(traceback.walk_tb(whole))
    own = [one for one in frames if is_learners(one[0])]
    # A wrong result is found after the answer has returned. Then the check is the place to look.
    checks = [one for one in frames if one[0].f_code.co_filename.startswith(str(STAGES))]
    trimmed = None
    for frame, line in reversed(own or checks):
        trimmed = TracebackType(trimmed, frame, frame.f_lasti, line)
    error.__suppress_context__ = True

    def render() -> list[str]:
        """What IPython shows. Its own would begin at the cell, and go on through `debug`."""
        if not own:
            return [str(error), NOTHING_RAISED]
        formatter = kernel().shell.InteractiveTB
        return list(formatter.structured_traceback(type(error), error, trimmed, tb_offset=0))

    if kernel() is not None:
        vars(error)["_render_traceback_"] = render
    return error.with_traceback(trimmed)
