"""The few lines of the learner's that a report quotes, each with what was seen there."""

import ast
import textwrap
import traceback
from collections import Counter
from collections.abc import Iterator

from autograder.checking.watchdog import OutOfTime
from autograder.diagnosis.code.relevance import Relevance, Symptom, swallowed_slips
from autograder.diagnosis.code.source import Code, Loop, Statement, inside
from autograder.diagnosis.code.tracing import Recorder, Step
from autograder.diagnosis.code.values import Value, is_machinery
from autograder.diagnosis.report import Line
from autograder.diagnosis.slips import last_line
from course.runs.trace import ModelCall
from course.support.text import clip, count, encodable

MAX_STATEMENTS = 6
MAX_FOR_A_CRASH = 4
MAX_REPEATING = 10
MAX_VALUES = 4
VALUE_WIDTH = 60
CODE_WIDTH, CODE_HEIGHT = 160, 4
LAST = []


def excerpt(symptom: Symptom, code: Code, recorder: Recorder | None) -> list[Line]:
    """In the order of the source. With no whole recording, they are those of the traceback."""
    error = symptom.seen.error
    if recorder and isinstance(error, OutOfTime) and (notes := _repeating(recorder)):
        return _lines(notes)
    if recorder and recorder.steps and not recorder.cut:
        return _lines(_bearing(symptom, Relevance(symptom, code, recorder), recorder))
    places = (code.at(*place) for place in traceback.walk_tb(error.__traceback__))
    innermost = list(dict.fromkeys(filter(None, places)))[-MAX_FOR_A_CRASH:]
    said = "raised" if isinstance(error, Exception) else "it was here when it was stopped"
    return _lines({one: [said] if one is innermost[-1] else [] for one in innermost})


def _bearing(
    symptom: Symptom, weighed: Relevance, recorder: Recorder
) -> dict[Statement, list[str]]:
    LAST.append(weighed)
    slip = next(swallowed_slips(recorder), None)
    fixed = [step for step in (slip, slip and slip.caught_by, weighed.end) if step]
    chosen: dict[Statement, Step | None] = {step.statement: step for step in fixed}
    for statement in sorted(weighed.statements, key=weighed.score, reverse=True):
        if len(chosen) >= (MAX_FOR_A_CRASH if weighed.crash else MAX_STATEMENTS):
            break
        runs = weighed.runs.get(statement)
        step = weighed.odd.get(statement, (None,))[0] or weighed.best.get(statement, (0, None))[1]
        if runs or statement.function or not isinstance(statement.node, ast.ClassDef):
            chosen.setdefault(statement, step or (runs[-1] if runs else None))
    calls = symptom.seen.trace.model_calls
    notes: dict[Statement, list[str]] = {}
    for statement, step in chosen.items():
        if step is None:
            notes[statement] = ["never ran"] if statement.function else []
            continue
        did = list(_did(step, weighed.runs[statement]))
        sent = [n for n, call in enumerate(calls, 1) if any(call is one for one in step.events)]
        if symptom.mark in sent:
            did.append(f"sent request {symptom.mark}")
        if step is weighed.end and (value := step.returned):
            ending = (
                "ended the run"
                if isinstance(statement.node, ast.Return)
                else "was the last line to run"
            )
            did.append(f"{ending}, and the caller got {_brief(value, 2 * VALUE_WIDTH)}")
        elif value := step.returned if isinstance(statement.node, ast.Return) else None:
            did.append(f"returned {_brief(value)}")
        odd = [weighed.odd[statement][1]] if statement in weighed.odd else []
        notes[statement] = [note for note in (_values(step), "; ".join(did), *odd) if note]
    return notes


def _did(step: Step, runs: list[Step]) -> Iterator[str]:
    node = step.statement.node
    entered = sum(one.entered for one in runs)
    if step.raised:
        yield f"raised {clip(last_line(step.raised), 300)}"
    elif isinstance(node, ast.ExceptHandler | ast.With) and step.caught:
        yield f"caught the {type(step.caught.raised).__name__} from line {step.caught.statement.first}"
    elif isinstance(node, ast.ExceptHandler):
        if step.decider and step.decider.raised:
            yield f"met the {type(step.decider.raised).__name__} from line {step.decider.statement.first}"
    elif len(step.statement.heads) > 1:
        pass
    elif isinstance(node, Loop):
        yield f"its body ran {count(entered, 'time')}"
    elif isinstance(node, ast.If | ast.match_case):
        outcome = "true" if step.entered else "false"
        if len(runs) > 1 and entered in (0, len(runs)):
            outcome += f", all {len(runs)} times"
        yield outcome
    elif len(runs) > 1:
        yield f"run {runs.index(step) + 1} of {len(runs)}"
    if not isinstance(node, Loop | ast.ExceptHandler):
        made = [
            (n, v) for n, v in (step.wrote | step.changed).items() if not is_machinery(v.object)
        ]
        yield from (f"then {name} = {_brief(value, 90)}" for name, value in made[:2])


def _values(step: Step) -> str:
    """What the line read. A constant in capitals is the same on every run, and says nothing."""
    shown = [
        f"{name} = {_brief(value)}"
        for name, value in step.read.items()
        if not is_machinery(value.object)
        and value.text[0] != "<"
        and name != "self"
        and not (name.isupper() and len(value.text) > 20)
    ]
    return ", ".join(shown[:MAX_VALUES])


def _brief(value: Value, width: int = VALUE_WIDTH) -> str:
    text = value.summary if value.summary and len(value.text) > width else value.text
    return text if len(text) <= width else f"{text[: width - 3]}..."


def _repeating(recorder: Recorder) -> dict[Statement, list[str]]:
    """The loop in which the run was stuck, and the ways out of it that it never took."""
    late = recorder.steps[len(recorder.steps) // 2 :]
    times = Counter(step.statement for step in late)
    last = {step.statement: step for step in late if times[step.statement] > 2 and step.following}
    loops = [one for one in last if isinstance(one.node, Loop)]
    # The loop that never ends is the outermost one that repeats.
    if not (
        loop := next(
            (
                one
                for one in loops
                if not set(one.around) & set(loops) and not _is_called_from(last[one], loops)
            ),
            None,
        )
    ):
        return {}
    ran = {step.statement for step in recorder.steps}
    notes = {loop: ["these lines repeat", _values(last[loop])]}
    for one in inside(loop):
        if one in last:
            tests = isinstance(one.node, ast.If) and len(one.heads) == 1
            notes[one] = (
                [f"{str(last[one].entered).lower()}: {_values(last[one])}".strip(": ")]
                if tests
                else []
            )
        elif one not in ran and isinstance(
            one.node, ast.Break | ast.Return | ast.Raise | ast.AugAssign
        ):
            notes[one] = ["never ran"]
    return {one: list(filter(None, said)) for one, said in list(notes.items())[:MAX_REPEATING]}


def _is_called_from(step: Step, loops: list[Statement]) -> bool:
    caller = step.call.caller
    return bool(
        caller
        and (
            {caller.statement, *caller.statement.around} & set(loops) - {step.statement}
            or _is_called_from(caller, loops)
        )
    )


def _lines(notes: dict[Statement, list[str]]) -> list[Line]:
    lines = []
    for cell, owner in dict.fromkeys((one.cell, one.owner) for one in notes):
        own = [one for one in cell.statements if one in notes and one.owner == owner]
        margin = min(len(one.lines[0]) - len(one.lines[0].lstrip()) for one in own)
        for one in own:
            typed = [line[:margin].lstrip() + line[margin:] for line in one.lines]
            typed = typed if len(typed) <= CODE_HEIGHT else [*typed[: CODE_HEIGHT - 1], "..."]
            text = "\n".join(map(_printable, typed))
            lines.append(
                Line(owner, one.first, text, [_printable(note, 400) for note in notes[one]])
            )
    return lines


def _printable(line: str, width: int = CODE_WIDTH) -> str:
    line = line.expandtabs(4).rstrip()
    line = line if len(line) <= width else f"{line[: width - 3]}..."
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
