"""The notebook in `autograded/`, which Formgrader and `generate_feedback` show."""

from dataclasses import replace

from nbformat import NotebookNode, from_dict

from autograder.classroom.grading.outputs import as_stored, key_of
from autograder.classroom.store.findings import Findings, Tested
from autograder.classroom.store.master import Master, Scored
from autograder.diagnosis.hidden import verdict_page
from autograder.diagnosis.report import Report
from autograder.notebooks.cells import KEY, Cell
from course.support.front_end import Display
from course.viewer.html.render import render

SIGNATURE = {"graded_by": "loopbook class grade"}
_WITHHELD = (
    "This notebook has hidden tests, so no error is shown here. Run the cell in your own copy. "
    "If it passes there, look for a case that its lines do not try."
)


def points_of(scored: Scored, result: Findings) -> float | None:
    """What a test cell would return. None for other cells, and those newer than the result."""
    if scored.name in result.kept:
        return min(scored.points, round(scored.points * result.kept[scored.name], 2))
    if scored.kind == "hidden" and scored.exercise in result.hidden:
        return scored.points * result.hidden[scored.exercise]
    if scored.kind == "own" and scored.name in result.tests:
        return result.tests[scored.name].points
    report = _report(scored, result)
    return report.points if report else None


def page_of(scored: Scored, result: Findings) -> Display | None:
    """What a test cell would show."""
    if scored.kind == "hidden" and scored.exercise in result.hidden:
        return verdict_page(scored.exercise, result.hidden[scored.exercise], scored.points)
    if scored.kind == "own" and scored.name in result.tests:
        return _test_page(scored, result.tests[scored.name])
    report = _report(scored, result)
    return report.page() if report else None


def _test_page(scored: Scored, tested: Tested) -> Display:
    title = f"{scored.name}: {tested.points:g} of {scored.points:g} points."
    has_lost = tested.points < scored.points
    note = _WITHHELD * (has_lost and scored.is_secret)
    said = tested.said * (has_lost and not scored.is_secret)
    html = render(
        "note", package="autograder.diagnosis", notes=[(title, f"```{said}```" if said else note)]
    )
    return Display("\n".join(filter(None, [title, note, said])), html)


def fill_in(whole: NotebookNode, master: Master, result: Findings) -> None:
    """Give a repaired notebook the outputs that running its test cells would give."""
    whole.metadata[KEY].update(SIGNATURE)
    named = {master.name_of(Cell(0, cell)): cell for cell in whole.cells}
    for cell in whole.cells if result.outputs else ():
        if shown := result.outputs.get(key_of(master, Cell(0, cell))):
            cell.outputs = as_stored(shown)
    for scored in master.scored:
        # Hidden tests stand in this notebook, so their errors may too.
        if page := page_of(replace(scored, is_secret=False), result):
            value = {"text/plain": repr(points_of(scored, result))}
            outputs: list[dict[str, object]] = [
                {"output_type": "display_data", "data": page._repr_mimebundle_()},
                {"output_type": "execute_result", "data": value, "execution_count": None},
            ]
            named[scored.name].outputs = from_dict([one | {"metadata": {}} for one in outputs])


def _report(scored: Scored, result: Findings) -> Report | None:
    found = [one for one in result.reports if (scored.kind, scored.exercise) == ("check", one.name)]
    return replace(found[0], max_points=scored.points) if found else None
