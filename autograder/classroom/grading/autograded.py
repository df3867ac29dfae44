"""The notebook in `autograded/`, which Formgrader and `generate_feedback` show."""

from dataclasses import replace

from nbformat import NotebookNode, from_dict

from autograder.classroom.store.assignment import Assignment, Scored
from autograder.classroom.store.findings import Findings
from autograder.diagnosis.hidden import verdict_page
from autograder.diagnosis.report import Report
from autograder.notebooks.cells import KEY
from course.support.front_end import Display

SIGNATURE = {"graded_by": "loopbook class grade"}


def points_of(scored: Scored, result: Findings) -> float | None:
    """What a test cell would return. None for other cells, and those newer than the result."""
    if scored.name in result.kept:
        return min(scored.points, round(scored.points * result.kept[scored.name], 2))
    if scored.kind == "hidden" and scored.exercise in result.hidden:
        return scored.points * result.hidden[scored.exercise]
    report = _report(scored, result)
    return report.points if report else None


def page_of(scored: Scored, result: Findings) -> Display | None:
    """What a test cell would show."""
    if scored.kind == "hidden" and scored.exercise in result.hidden:
        return verdict_page(scored.exercise, result.hidden[scored.exercise], scored.points)
    report = _report(scored, result)
    return report.page() if report else None


def autograded(whole: NotebookNode, assignment: Assignment, result: Findings) -> NotebookNode:
    """A repaired notebook, with the outputs that running its test cells would give."""
    whole.metadata[KEY].update(SIGNATURE)
    named = {cell.metadata.get("nbgrader", {}).get("grade_id"): cell for cell in whole.cells}
    for scored in assignment.scored:
        if page := page_of(scored, result):
            value = {"text/plain": repr(points_of(scored, result))}
            outputs: list[dict[str, object]] = [
                {"output_type": "display_data", "data": page._repr_mimebundle_()},
                {"output_type": "execute_result", "data": value, "execution_count": None},
            ]
            named[scored.name].outputs = from_dict([one | {"metadata": {}} for one in outputs])
    return whole


def _report(scored: Scored, result: Findings) -> Report | None:
    found = [one for one in result.reports if (scored.kind, scored.exercise) == ("check", one.name)]
    return replace(found[0], max_points=scored.points) if found else None
