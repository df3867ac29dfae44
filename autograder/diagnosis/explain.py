"""Turns whatever a check raised into a `Failure` that a learner can act on."""

import linecache
import traceback
from dataclasses import replace

from autograder.checking.expect import Mismatch
from autograder.checking.guard import AskedForInput, Run
from autograder.checking.plugin import Evidence
from autograder.checking.watchdog import OutOfTime, Stopped, is_learners
from autograder.diagnosis.causes import (
    BARE_EXCEPT,
    KEPT_STATE,
    crash_cause,
    explain_refusal,
    is_refusal,
)
from autograder.diagnosis.report import Failure
from course import ScriptEnded, Trace
from course.support.text import clip, encodable
from course.viewer.narration.cards import narrate
from course.viewer.narration.lines import rows
from course.viewer.narration.row import Row

MAX_ROWS = 18
MAX_FRAMES = 3
PRINTED_LINES = 6
FLOOD = 100_000
MAX_SENTENCE = 3000


def explain(evidence: Evidence) -> Failure:
    """The check's own guess at the cause is used when nothing more exact is known."""
    run, trace = evidence.run, evidence.trace
    assert run.error is not None
    failure, mark = _diagnose(run.error, run, trace, evidence.cause)
    if failure.kind == "mismatch" and evidence.tokens:
        seen = " ".join([_cut(failure.happened), *(call.text for call in trace.model_calls[:3])])
        if stray := evidence.tokens.stray(seen):
            failure = replace(failure, cause=KEPT_STATE.format(stray))
    printed = [clip(line) for line in run.printed.splitlines()[-PRINTED_LINES:]]
    return replace(
        failure,
        happened=_cut(failure.happened),
        cause=_cut(failure.cause),
        scenario=evidence.scenario,
        given="" if trace.model_calls else _cut(evidence.given),
        rows=_rows(trace, mark),
        printed="\n".join(printed).strip(),
    )


def _cut(text: str) -> str:
    """A sentence may quote whatever an answer made, however long or ill-formed that is."""
    return encodable(text if len(text) <= MAX_SENTENCE else f"{text[:MAX_SENTENCE]}...")


def _diagnose(
    error: BaseException, run: Run, trace: Trace, cause: str
) -> tuple[Failure, int | None]:
    calls = trace.model_calls
    ended = [n for n, call in enumerate(calls, 1) if call.code == "script_ended"]
    refused = next((n for n, call in enumerate(calls, 1) if is_refusal(call)), None)
    located = _locate(error)
    endless = isinstance(error, OutOfTime)
    if (ended and not isinstance(error, ScriptEnded)) or (endless and error.args):
        happened = "Your code was told to stop, caught that signal, and went on."
        failure = replace(located, happened=happened, cause=BARE_EXCEPT)
        return replace(failure, kind="runaway" if endless else "crash"), min(ended, default=None)
    if refused and not endless:
        return Failure("mismatch", *explain_refusal(trace, calls[refused - 1])), refused
    if isinstance(error, Mismatch):
        return Failure("mismatch", error.happened, error.cause or cause), error.at
    if isinstance(error, ScriptEnded):
        last = len(calls)
        happened = f"Your code was still calling the model at call {last}."
        guess = cause or "What should have ended your loop by now?"
        return Failure("mismatch", f"{happened} The run should have been over.", guess), last
    if isinstance(error, Stopped | SystemExit):
        happened, guess = _runaway(error, run)
        return replace(located, kind="runaway", happened=happened, cause=guess), None
    if isinstance(error, NotImplementedError) and located.functions:
        happened = f"{located.functions[-1]} reached the line `raise NotImplementedError()`."
        guess = "That line only marks where your code goes. Replace it."
        return replace(
            located, kind="unwritten", happened=happened.replace("`", ""), cause=guess
        ), None
    last_line = clip(traceback.format_exception_only(error)[-1], 300)
    happened = (
        f"Your code raised {last_line}" if located.lines else f"The check stopped at {last_line}"
    )
    return replace(located, happened=happened, cause=crash_cause(last_line) or cause), None


def _runaway(error: BaseException, run: Run) -> tuple[str, str]:
    if isinstance(error, SystemExit):
        return (
            "Your code called exit(), which would end the whole program.",
            "To leave a function, `return` from it.",
        )
    if isinstance(error, AskedForInput):
        return (
            "Your code called input(), and nobody is there to type during a check.",
            "All that the function needs is in its arguments.",
        )
    if not isinstance(error, OutOfTime):
        return error.args[0], error.args[1]
    flood = (
        f" It printed {run.characters:,} characters on the way." if run.characters > FLOOD else ""
    )
    return (
        f"Your code did not finish in time, and was stopped.{flood}",
        "This looks like an endless loop. What changes in each round, so that the loop can end?",
    )


def _locate(error: BaseException) -> Failure:
    """The learner's own lines in a traceback, innermost last."""
    places: dict[tuple[str, int], str] = {}
    for frame, number in traceback.walk_tb(error.__traceback__):
        if is_learners(frame):
            name = frame.f_code.co_qualname.partition(".")[0]
            places[frame.f_code.co_filename, number] = "the cell" if name == "<module>" else name
    lines = [
        f"{name}, line {number}:  {clip(linecache.getline(file, number or 0))}"
        for (file, number), name in list(places.items())[-MAX_FRAMES:]
    ]
    return Failure("crash", "", lines=lines, functions=list(places.values()))


def _rows(trace: Trace, mark: int | None) -> list[Row]:
    # A runaway loop leaves thousands of events, of which the first few say it all.
    cards = narrate(trace.events[:200])
    every = rows(cards, mark)
    if len(every) <= MAX_ROWS:
        return every
    focus = next((n for n, row in enumerate(every) if row.marked), len(every))
    start = max(0, min(focus + 4, len(every)) - MAX_ROWS)
    gap = [Row(None, "", "...")]
    return (
        gap * (start > 0) + every[start : start + MAX_ROWS] + gap * (start + MAX_ROWS < len(every))
    )
