"""Says what in the rest of a notebook bears on an answer's report."""

from dataclasses import dataclass, field, replace

from autograder.diagnosis.report import Report
from autograder.notebooks.script import Script
from course.support.text import clip

SHOWN = 2


@dataclass(frozen=True)
class Fault:
    """A cell of the learner's that raised. `undefined` is what it would have gone on to bind."""

    cell: int
    line: int
    error: str
    undefined: frozenset[str]


@dataclass
class History:
    """What has happened in the cells that have run so far."""

    faults: list[Fault] = field(default_factory=list)
    # Each line that only a kernel runs, with its cell.
    skipped: list[tuple[int, str]] = field(default_factory=list)
    # Each name that a cell used before any had defined it, and what that cell went on to bind.
    early: list[tuple[int, str, frozenset[str]]] = field(default_factory=list)


def with_remarks(
    report: Report, script: Script, history: History, missing: set[str], late: list[str]
) -> Report:
    """`missing` are the answer's names that have no value, and `late` those defined too late."""
    remarks = [_order(report.name, script, history, late)] if report.points else []
    if altered := sorted(script.altered & script.needs(report.name)):
        remarks.append(
            f"Grading uses the course's own `{altered[0]}`, which is changed or missing in your "
            "set-up cells, so a kernel may give other points. Put it back, and rename yours."
        )
    if report.status == "passed":
        return replace(report, remarks=list(filter(None, remarks)))
    faults = sorted(history.faults, key=lambda fault: not fault.undefined & missing)
    for fault in [] if report.problem and report.problem.kind == "crash" else faults[:SHOWN]:
        where = f"Cell {fault.cell} stopped at line {fault.line}"
        shown = str(report.failure)
        if names := [name for name in sorted(fault.undefined & missing) if f"'{name}'" in shown]:
            report = _caused(report, f"{where}, before it had defined `{names[0]}`: {fault.error}")
        elif report.status != "unwritten":
            remarks.append(f"{where}, which may or may not matter here: {fault.error}")
    if history.skipped and report.status != "unwritten":
        cell, line = history.skipped[0]
        remarks.append(
            f"Grading did not run `{clip(line, 50)}` in cell {cell}. If your answer needs it, do "
            "that job in Python."
        )
    checked_at = script.checked_at[report.name]
    below = [cell for cell in script.defining(report.name) if cell > checked_at]
    if below and report.name not in late:
        remarks.append(
            f"Cell {below[-1]} defines `{report.name}` again, below its check cell. What counts is "
            "what that cell saw. If the later one is your answer, move it into the answer's cell."
        )
    return replace(report, remarks=list(filter(None, remarks)))


def _order(name: str, script: Script, history: History, late: list[str]) -> str:
    """Why a fresh kernel gives fewer points, where only the order of the cells is at fault."""
    lead = "These points count, but a fresh kernel that runs from the top will not give them:"
    checked_at = script.checked_at[name]
    if late:
        return f"{lead} `{late[0]}` is defined below the check cell. Move it up."
    written = max((cell for cell in script.defining(name) if cell <= checked_at), default=0)
    for piece in script.pieces:
        if name in piece.stubs and 0 < written < piece.number <= checked_at:
            return f"{lead} the stub in cell {piece.number} replaces your answer. Put that there."
    for cell, used, bound in history.early:
        if bound & script.needs(name, checked_at):
            return f"{lead} cell {cell} uses `{used}` before it is defined."
    return ""


def _caused(report: Report, cause: str) -> Report:
    first = next((one for one in report.outcomes if one.failure), None)
    if report.problem or first is None or first.failure is None:
        return report
    told = replace(first, failure=replace(first.failure, cause=cause, rule=""))
    return replace(report, outcomes=[told if one is first else one for one in report.outcomes])
