"""The few lines of the learner's that a report quotes."""

import ast
import traceback
from collections import Counter

from autograder.checking.watchdog import OutOfTime
from autograder.diagnosis.code.oddities import oddities
from autograder.diagnosis.code.relevance import Relevance
from autograder.diagnosis.code.remarks import Remarks
from autograder.diagnosis.code.source import Code, Loop, Statement, inside
from autograder.diagnosis.code.steps import Step
from autograder.diagnosis.code.symptom import SLIPS, Symptom
from autograder.diagnosis.code.tracing import Recorder
from autograder.diagnosis.report import Line

# Lines are added until they have this share of the odds between them, or there are so many.
ENOUGH, MAX_LIKELY = 0.85, 5
MAX_ODD = 2
MAX_FRAMES = 3
MAX_REPEATING = 10
CODE_WIDTH, CODE_HEIGHT, NOTE_WIDTH = 160, 5, 400

Notes = dict[Statement, list[str]]


def traceback_lines(error: BaseException, code: Code) -> list[Line]:
    """For a run that was not traced: the learner's innermost lines on the way to the error."""
    places = (code.at(*place) for place in traceback.walk_tb(error.__traceback__))
    innermost = list(dict.fromkeys(filter(None, places)))[-MAX_FRAMES:]
    said = "the error came from here" if isinstance(error, Exception) else "it was stopped here"
    return _lines({one: [said] if one is innermost[-1] else [] for one in innermost})


def traced_lines(symptom: Symptom, code: Code) -> list[Line]:
    """None if the recording does not reach as far as the failure."""
    if isinstance(symptom.seen.error, OutOfTime):
        return _lines(_repeating(symptom.recorder))
    return [] if symptom.recorder.cut or not symptom.end else _lines(_bearing(symptom, code))


def _bearing(symptom: Symptom, code: Code) -> Notes:
    relevance, odd = Relevance(symptom, code), oddities(symptom.recorder)
    chosen: dict[Statement, Step | None] = {one.statement: one for one in _certain(symptom) if one}
    for statement in list(odd)[:MAX_ODD]:
        chosen.setdefault(statement, odd[statement][0])
    share = 0.0
    for statement, odds in relevance.ranked()[: 1 if symptom.is_proved else MAX_LIKELY]:
        step = odd[statement][0] if statement in odd else relevance.step_of(statement)
        chosen.setdefault(statement, step)
        if (share := share + odds) >= ENOUGH:
            break
    for source in filter(None, map(_handled, list(chosen.values()))):
        chosen[source.statement] = source
    missed = next((one for one, guard in relevance.missed.items() if guard in chosen), None)
    if missed:
        chosen.setdefault(missed, None)
    remarks, notes = Remarks(symptom.marks), Notes()
    for statement in sorted(chosen, key=lambda one: one.first):
        if (step := chosen[statement]) is None:
            notes[statement] = ["never ran"] * bool(statement.function)
            continue
        request = symptom.mark if step is symptom.event else None
        said = remarks.on(step, relevance.runs[statement], request, step is symptom.end)
        notes[statement] = [said, odd.get(statement, (None, ""))[1]]
    return notes


def _certain(symptom: Symptom) -> list[Step | None]:
    """What raised, what caught that or let it by, and the request that is off or else the end."""
    error, slip = symptom.seen.error, symptom.slip
    handlers = [
        step
        for step in ([] if isinstance(error, SLIPS) else symptom.recorder.steps)
        if isinstance(step.statement.node, ast.ExceptHandler)
        and step.decider
        and step.decider.raised is error
    ]
    shown_at = symptom.end if symptom.is_in_what_followed else symptom.event
    return [slip, slip and slip.caught_by, *handlers, symptom.crash, shown_at]


def _handled(step: Step | None) -> Step | None:
    """For an `except`, or a step in its block, the step whose error it caught."""
    return step and (step.caught or (step.decider and step.decider.caught))


def _repeating(recorder: Recorder) -> Notes:
    """The loop in which the run was stuck, and the ways out of it that it never took."""
    late = [step for step in recorder.steps[len(recorder.steps) // 2 :] if step.following]
    times = Counter(step.statement for step in late)
    last = {step.statement: step for step in late if times[step.statement] > 2}
    # Of the loops that repeat, the one that never ends began first.
    loop = next(
        (
            s.statement
            for s in recorder.steps
            if s.statement in last
            and isinstance(s.statement.node, Loop)
            and s.call is last[s.statement].call
            and not _was_left(s.statement, late)
        ),
        None,
    )
    if loop is None:
        return {}
    ran, remarks = {step.statement for step in recorder.steps}, Remarks([])
    notes = {loop: ["this loop repeats without end", remarks.values(last[loop])]}
    for one in inside(loop):
        if one in last and isinstance(one.node, ast.If | ast.Assign):
            notes[one] = [remarks.on(last[one], [last[one]])]
        elif one in last and not isinstance(one.node, ast.Try):
            notes[one] = []
        elif one not in ran and isinstance(one.node, ast.Break | ast.Return | ast.Raise):
            notes[one] = ["never ran"]
    return dict(list(notes.items())[:MAX_REPEATING])


def _was_left(loop: Statement, steps: list[Step]) -> bool:
    def is_in(step: Step) -> bool:
        return loop in (step.statement, *step.statement.around)

    return any(is_in(step) and step.following and not is_in(step.following) for step in steps)


def _lines(notes: Notes) -> list[Line]:
    """In the order of the source, and indented as there."""
    lines = []
    for cell, owner in dict.fromkeys((one.cell, one.owner) for one in notes):
        own = [one for one in cell.statements if one in notes and one.owner == owner]
        margin = min(len(one.lines[0]) - len(one.lines[0].lstrip()) for one in own)
        for one in own:
            typed = [line[:margin].lstrip() + line[margin:] for line in one.lines]
            typed = typed if len(typed) <= CODE_HEIGHT else [*typed[: CODE_HEIGHT - 1], "..."]
            text = "\n".join(_printable(line, CODE_WIDTH) for line in typed)
            said = [_printable(note, NOTE_WIDTH) for note in notes[one] if note]
            lines.append(Line(owner, one.first, text, said))
    return lines


def _printable(line: str, width: int) -> str:
    line = line.expandtabs(4).rstrip()
    line = line if len(line) <= width else f"{line[: width - 3]}..."
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
