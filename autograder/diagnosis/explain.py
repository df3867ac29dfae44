"""Turns the evidence of a failed check into a `Failure`, which says only what was seen."""

import re
import traceback
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from autograder.catalogue import STAGES
from autograder.checking.expect import Mismatch
from autograder.checking.guard import run_guarded
from autograder.checking.plugin import Evidence
from autograder.checking.rules import NOTHING, Cause, Rule, Seen, Wrote
from autograder.checking.watchdog import OutOfTime, Stopped, is_learners
from autograder.diagnosis.code.excerpt import traceback_lines, traced_lines
from autograder.diagnosis.code.source import Code, Statement
from autograder.diagnosis.code.steps import TracedStep
from autograder.diagnosis.code.symptom import Symptom, answers_error, swallowed_slip
from autograder.diagnosis.code.tracing import Recorder
from autograder.diagnosis.code.values import value_of
from autograder.diagnosis.error_text import last_line
from autograder.diagnosis.refusals import explain_refusal, is_refusal
from autograder.diagnosis.report import Failure
from autograder.diagnosis.slips import slip_behind
from autograder.diagnosis.statement import quote
from autograder.diagnosis.stops import BARE_EXCEPT, SWALLOWED, explain_stop
from course import ScriptEnded, Trace
from course.support.text import clip, encodable
from course.viewer.narration.lines import rows
from course.viewer.narration.narrator import narrate
from course.viewer.narration.row import Row

MAX_ROWS = 18
PRINTED_LINES = 6
MAX_SENTENCE = 3000
KEPT_STATE = "Your code keeps state between runs: a text from an earlier run turned up in this one."
OWN_SCRIPT_ENDED = (
    "A script in your test ran out: a right version makes one more call than it has replies for. "
    "Add a reply, or give the script repeat=True."
)


def explain(
    evidence: Evidence,
    code: Code,
    recorder: Recorder | None = None,
    noticed: Collection[Statement] = (),
) -> Failure:
    """With a `recorder` of the run, the learner's lines come with their values.

    `noticed` are the statements on which there is a note.
    """
    seen, subject = _seen(evidence, code), evidence.subject
    failure, mark = _what_happened(seen, evidence, code)
    rule = "" if failure.kind == "unwritten" else _rule(evidence)
    slip = swallowed_slip(recorder, answers_error(seen)) if recorder else None
    cause = failure.cause or (slip_behind(slip.raised, code) if slip and slip.raised else "")
    is_proved = bool(cause and (slip or failure.kind == "crash"))
    cause = cause or _kept_state(failure, evidence)
    # What follows from a swallowed slip can look like any other mistake.
    named = None if cause or slip or not rule else _confirmed(seen, evidence)
    cause = named.text if named else cause
    lines = []
    if recorder and subject:
        patterns = [one.pattern for one in (named.tests if named else ()) if isinstance(one, Wrote)]
        suspects = [
            one
            for one in code.statements
            if one in noticed or any(re.search(pattern, one.text, re.M) for pattern in patterns)
        ]
        told = failure.happened, evidence.scenario, f"{rule} {cause}"
        lines = traced_lines(
            Symptom(seen, subject.exercise, recorder, *told, mark, suspects, is_proved), code
        )
    printed = [clip(line) for line in evidence.run.printed.splitlines()[-PRINTED_LINES:]]
    given = [subject.setting, subject.given * (not seen.trace.model_calls)] if subject else []
    return replace(
        failure,
        happened=_cut(failure.happened + _swallowed(slip)),
        scenario=evidence.scenario,
        given=_cut("\n".join(filter(None, given))),
        lines=lines or traceback_lines(seen.error, code),
        cause=_cut(cause),
        rule="" if cause else rule,
        rows=_rows(seen.trace, mark),
        printed="\n".join(printed).strip(),
    )


def _cut(text: str) -> str:
    """A sentence may quote whatever an answer made, however long or ill-formed that is."""
    return encodable(text if len(text) <= MAX_SENTENCE else f"{text[:MAX_SENTENCE]}...")


def _swallowed(slip: TracedStep | None) -> str:
    """What went wrong out of sight belongs with the first lines, which are all that some read."""
    if slip and slip.raised and slip.caught_by:
        lines = f"Line {slip.statement.first} raised, and line {slip.caught_by.statement.first}"
        return f"\n{lines} caught it: {last_line(slip.raised)}"
    return ""


def _seen(evidence: Evidence, code: Code) -> Seen:
    error, subject = evidence.run.error, evidence.subject
    assert error is not None
    got, wanted = (error.got, error.wanted) if isinstance(error, Mismatch) else (NOTHING, NOTHING)
    arguments, returned = (subject.arguments, subject.returned) if subject else ((), NOTHING)
    token = subject.tokens if subject else str
    return Seen(error, evidence.trace, token, got, wanted, arguments, returned, code.text)


def _what_happened(seen: Seen, evidence: Evidence, code: Code) -> tuple[Failure, int | None]:
    """The first difference, and the model call at which it shows."""
    error, calls = seen.error, seen.trace.model_calls
    ended = [n for n, call in enumerate(calls, 1) if call.code == "script_ended"]
    refused = next((n for n, call in enumerate(calls, 1) if is_refusal(call)), None)
    endless = isinstance(error, OutOfTime)
    failure = Failure("mismatch", "", functions=_functions(error, code))
    is_script_caught = ended and not isinstance(error, ScriptEnded)
    if is_script_caught or (endless and error.args):
        cause = BARE_EXCEPT * Wrote(r"except:|BaseException")(seen)
        failure = replace(failure, kind="runaway" if endless else "crash", cause=cause)
        return replace(failure, happened=SWALLOWED), min(ended, default=None)
    if refused and not endless:
        happened, cause = explain_refusal(seen, refused)
        return replace(failure, happened=happened, cause=cause), refused
    if isinstance(error, Mismatch):
        return replace(failure, happened=error.happened), error.at
    if isinstance(error, ScriptEnded):
        happened = f"Your code made model call {len(calls)}. The run should have been over by then."
        if evidence.subject and evidence.subject.exercise.form == "break":
            happened = OWN_SCRIPT_ENDED
        return replace(failure, happened=happened), len(calls)
    if isinstance(error, Stopped | SystemExit):
        happened, cause = explain_stop(error, evidence.run)
        return replace(failure, kind="runaway", happened=happened, cause=cause), None
    if isinstance(error, NotImplementedError) and failure.functions:
        happened = f"{failure.functions[-1]} reached the line raise NotImplementedError()."
        advice = "That line only marks where your code goes. Replace it."
        return replace(failure, kind="unwritten", happened=happened, advice=advice), None
    said = last_line(error)
    happened = f"Your code raised {said}" if failure.functions else f"The check stopped at {said}"
    if not failure.functions and seen.returned is not NOTHING and _is_in_a_check(error):
        happened += f"\nYour code had returned {clip(value_of(seen.returned).text, 200)}."
    return replace(failure, kind="crash", happened=happened, cause=slip_behind(error, code)), None


def _is_in_a_check(error: BaseException) -> bool:
    *_, (innermost, _) = traceback.walk_tb(error.__traceback__)
    return innermost.f_code.co_filename.startswith(str(STAGES))


def _functions(error: BaseException, code: Code) -> list[str]:
    """The learner's outermost definitions in a traceback, innermost last."""
    names = [
        frame.f_code.co_qualname.partition(".")[0].replace("<module>", "the cell")
        for frame, line in traceback.walk_tb(error.__traceback__)
        if is_learners(frame) and not code.is_given(frame, line)
    ]
    return list(dict.fromkeys(names))


def _rule(evidence: Evidence) -> str:
    error, rules = evidence.run.error, [_quoted(rule, evidence) for rule in evidence.rules]
    # Where None stands in place of text, a sentence on just that says more than the general one.
    if isinstance(error, Mismatch) and error.got is None and error.wanted is str:
        rules.sort(key=lambda text: "`None`" not in text)
    return next(iter(rules), "")


def _quoted(rule: Rule | str, evidence: Evidence) -> str:
    if isinstance(rule, Rule) and evidence.subject:
        with suppress(LookupError):
            return quote(evidence.subject.exercise, rule.words)
    return rule.words if isinstance(rule, Rule) else rule


def _confirmed(seen: Seen, evidence: Evidence) -> Cause | None:
    causes = [cause for rule in evidence.rules if isinstance(rule, Rule) for cause in rule.causes]
    found: list[Cause] = []
    if causes:
        # A test may touch objects that the learner made, and so run their code.
        run_guarded(lambda: found.extend(one for one in causes if one.is_confirmed(seen)), {})
    return next(iter(found), None)


def _kept_state(failure: Failure, evidence: Evidence) -> str:
    texts = [failure.happened, *(call.text for call in evidence.trace.model_calls[:3])]
    subject = evidence.subject if failure.kind == "mismatch" else None
    return KEPT_STATE if subject and subject.tokens.stray(" ".join(texts)) else ""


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
