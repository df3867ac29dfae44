"""What a learner calls from a notebook's cell, such as `check`, `hint` and `progress`."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from autograder.catalogue import Exercise, find_exercise
from autograder.checking import event_loops
from autograder.checking.guard import is_guarded
from autograder.checking.references import called_exercises, reachable
from autograder.diagnosis.grading import best_attempt, grade_announced
from autograder.diagnosis.hidden import available, grade_hidden, verdict_page
from autograder.diagnosis.report import Report
from autograder.diagnosis.rerun import rerun
from autograder.isolation.launcher import Launcher
from autograder.learner.board import Board
from autograder.learner.folders import mark_paths
from autograder.learner.hints import HintCounter
from autograder.learner.shadows import shadows
from course.support.front_end import Display, kernel, nbgrader_mode, show
from course.viewer.html.render import render

_hints = HintCounter()
_last_reports: dict[str, tuple[list[object], Report]] = {}


class CheckFailed(AssertionError):
    """Raised under nbgrader's Validate, which shows a cell's errors and drops its other output."""

    def _render_traceback_(self) -> list[str]:
        return str(self).splitlines()


class _NoPoints(float):
    """The 0.0 that practice earns. Under a report that says "passed", it would only puzzle."""

    def _ipython_display_(self) -> None:
        pass


def check(name: str, points: float | None = None, *, waived: Iterable[str] = ()) -> float:
    """Grade the function or class called `name`, show the report, and return the points.

    `waived` names checks to leave out. A class gives those of its `class.toml` when it grades.
    """
    exercise = find_exercise(name).without(waived)
    if is_guarded():
        # A saved notebook is being read for grading, and this call is in a cell of the learner's.
        return 0.0
    answer = _look_up(exercise)
    report = _graded(exercise, answer, points)
    if report.status != "passed" and not report.is_optional and nbgrader_mode() == "validate":
        raise CheckFailed(str(report))
    show(report.page())
    return _NoPoints() if report.is_optional else report.points


def check_hidden(name: str, points: float) -> float:
    """Run an instructor's hidden checks, say only whether they pass, and return the points."""
    exercise = find_exercise(name)
    if is_guarded():
        return 0.0
    file = available(exercise)
    passed = grade_hidden(exercise, _look_up(exercise), file).status == "passed" if file else None
    show(verdict_page(name, passed, points))
    # Validate would take a 0 for a failure, and a student has nothing to mend here.
    excused = passed is None and nbgrader_mode() == "validate"
    return float(points) if passed or excused else 0.0


def hint(name: str) -> None:
    """Show an exercise's next hint, under those that you have already seen."""
    hints = find_exercise(name).hints
    seen = hints[: _hints.next(name)]
    notes = [(f"Hint {n} of {len(hints)}.", text.strip()) for n, text in enumerate(seen, 1)]
    if kernel() is not None and len(seen) < len(hints):
        notes.append(("Want another?", "Run this cell again, with no other in between."))
    _show_notes(notes)


def ready(*names: str, stage: int = 1) -> bool:
    """Whether a demo can run: these exercises, and those that they call, pass up to this stage.

    If not, it says which exercise the demo is waiting for.
    """
    if is_guarded():
        return False
    for exercise in map(find_exercise, names):
        for needed in [*called_exercises(exercise, _look_up(exercise)), exercise]:
            if reason := _obstacle(needed.name, _look_up(needed), stage):
                _show_notes([("This demo is waiting.", f"It needs your `{needed.name}`, {reason}")])
                return False
    return True


def debug(name: str) -> None:
    """Run an exercise's first failing check again under the view, and raise what it raised.

    Prints and `breakpoint()` work during the run, and `%debug` works after it.
    """
    exercise = find_exercise(name)
    if is_guarded() or nbgrader_mode():
        return
    answer = _look_up(exercise)
    report, loan = best_attempt(exercise, answer)
    failed = next((outcome for outcome in report.outcomes if outcome.failure), None)
    if failed is None or report.problem:
        show(report.page())
    elif error := rerun(exercise, answer, failed, loan):
        raise error
    else:
        _show_notes([("The check passed this time.", "Does your answer keep state between runs?")])


def _obstacle(name: str, answer: object, stage: int) -> str:
    parts = _parts(answer)
    graded, report = _last_reports.get(name, ([], None))
    if report is None or list(map(id, graded)) != list(map(id, parts)):
        report = _graded(find_exercise(name), answer)
    if report.status == "unwritten":
        return "which is not written yet."
    failed = [number for number in report.stages or [1] if number not in report.passed_stages]
    if failed and failed[0] <= stage:
        return f'which does not pass stage {failed[0]} yet. `check("{name}")` says why.'
    if report.ran_away:
        return "which had to be stopped in one of its checks, and could hang this cell."
    return f"which {event_loops.OWN_LOOP}" if report.remarks else ""


def _graded(exercise: Exercise, answer: object, points: float | None = None) -> Report:
    name, before = exercise.name, event_loops.loops_begun
    report = grade_announced(exercise, answer, points, lambda check: None)
    if event_loops.loops_begun > before:
        report = replace(report, remarks=[f"Your `{name}` {event_loops.OWN_LOOP}"])
    _last_reports[name] = (_parts(answer), report)
    return report


def _parts(answer: object) -> list[object]:
    """The objects that make up an answer. While they stay the same, so does its report."""
    return [answer, *(value for _, value in sorted(reachable(answer).items()))]


def _look_up(exercise: Exercise) -> object:
    """The exercise's name, as the code that called into this module sees it."""
    frame = sys._getframe()
    while frame.f_globals is globals() and frame.f_back:
        frame = frame.f_back
    return frame.f_locals.get(exercise.name, frame.f_globals.get(exercise.name))


def _show_notes(notes: list[tuple[str, str]]) -> None:
    text = "\n".join(f"{title} {body.replace('```', '')}" for title, body in notes)
    show(Display(text, render("note", package="autograder.diagnosis", notes=notes)))


MARKS = {"passed": "✓", "partial": "◐", "failed": "✗", "unwritten": "○"}


def progress(folder: str | Path = ".") -> None:
    """Show the board for the notebooks in a folder, as they were last saved."""
    if is_guarded() or nbgrader_mode():
        return
    with Launcher() as launcher:
        board = Board.of(mark_paths([Path(folder)], launcher))
    problems = [f"Cannot read {one.path}: {one.error}." for one in board.unreadable]
    problems += [*shadows(Path(folder)), *board.warnings]
    html = render(
        "board", package="autograder.learner", board=board, marks=MARKS, problems=problems
    )
    show(Display("\n".join([*problems, str(board)]).strip(), html))
