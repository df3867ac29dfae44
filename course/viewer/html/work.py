"""The panel with a coding agent's edits and its runs of the tests."""

from dataclasses import dataclass

from course.kit.hook import Edit, SuiteRun
from course.support.text import clip, count
from course.viewer.html.render import render
from course.viewer.narration.narration import Narration

# Of a diff the first so many lines are shown, and of the tests' output the last.
DIFF_LINES, OUTPUT_LINES = 200, 60
MAX_WIDTH = 400


@dataclass(frozen=True)
class WorkRow:
    """One edit or one run."""

    when: str
    title: str
    lines: list[str]
    is_edit: bool = False
    passed: bool = False
    # What stands for a run's output until that is unfolded.
    brief: str = ""


def work_html(narration: Narration, last: int | None = None) -> str:
    """All the edits and runs in their order, or only the `last` so many."""
    rows = [_row(call, event) for call, event in narration.work[-(last or 0) :]]
    return render("work", rows=rows, totals=_totals(narration))


def work_lines(narration: Narration) -> list[str]:
    """All of them as text."""
    text = [f"Edits and tests: {_totals(narration)}"]
    for row in (_row(call, event) for call, event in narration.work):
        changed = [line for line in row.lines if row.is_edit and line.startswith(("+", "-"))]
        text += [f"  {row.when}: {clip(row.title)}", *(f"    {clip(one)}" for one in changed[:10])]
    return text


def _totals(narration: Narration) -> str:
    edits = [isinstance(event, Edit) for _, event in narration.work]
    totals = f"{count(edits.count(True), 'edit')}, {count(edits.count(False), 'test run')}"
    return totals + ". No test has run since the last edit." * any(edits[-1:])


def _row(call: int, event: Edit | SuiteRun) -> WorkRow:
    when = f"After call {call}" if call else "At the start"
    if isinstance(event, Edit):
        lines = _lines(event.diff)[2:]
        left = [f"... and {count(len(lines) - DIFF_LINES, 'more line')}"] * (
            len(lines) > DIFF_LINES
        )
        return WorkRow(when, f"edit of {event.path}", lines[:DIFF_LINES] + left, is_edit=True)
    lines = _lines(event.output)
    left = [f"{count(len(lines) - OUTPUT_LINES, 'earlier line')} ..."] * (len(lines) > OUTPUT_LINES)
    title = {0: "✓ the tests pass", None: "✗ the tests ran out of time"}.get(event.code)
    brief = clip(lines[-1]) or "(no output)"
    shown = left + lines[-OUTPUT_LINES:]
    return WorkRow(when, title or "✗ the tests fail", shown, passed=event.code == 0, brief=brief)


def _lines(text: str) -> list[str]:
    lines = text.replace("\r\n", "\n").rstrip("\n").split("\n")
    return [line if len(line) <= MAX_WIDTH else f"{line[:MAX_WIDTH]}..." for line in lines]
