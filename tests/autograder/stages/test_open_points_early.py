"""Where a statement of chapters 00 to 05 leaves a point open, either way earns full points."""

import pytest

from autograder import grade
from tests.notebooks import answer, edited

SPLIT_OUTSIDE_BRACKETS = """def split(text):
        pieces, start = [], 0
        for label in LABEL.finditer(text):
            body, depth = text[start : label.start()], 0
            for character in body:
                depth = max(0, depth + (character == "[") - (character == "]"))
            if not depth:
                pieces += [body, label[1]]
                start = label.end()
        return [*pieces, text[start:]]

    pieces = [piece.strip() for piece in split("""
BARE_EMPTY_RESULT = (
    'return PlanResult(answer, "answered" if answer else "empty", plan, results)',
    'if not answer:\n        return PlanResult("", "empty")\n'
    '    return PlanResult(answer, "answered", plan, results)',
)

OPEN_POINTS = [
    (
        "parse_step",
        "a label inside any open bracket is text",
        ("pieces = [piece.strip() for piece in LABEL.split(", SPLIT_OUTSIDE_BRACKETS),
    ),
    (
        "parse_plan",
        "a step with an empty description is not valid",
        (
            "        if step.id in earlier:",
            "        if not step.description.strip():\n"
            '            raise ValueError(f"Step {step.id} needs a description.")\n'
            "        if step.id in earlier:",
        ),
    ),
    (
        "parse_plan",
        "an empty description is no description",
        ('"description" in item', 'bool(item.get("description"))'),
    ),
    ("run_plan_and_execute", "an empty answer comes without the plan", BARE_EMPTY_RESULT),
    ("run_plan_and_solve", "an empty answer comes without the plan", BARE_EMPTY_RESULT),
]


@pytest.mark.parametrize(
    ("name", "changes"),
    [pytest.param(name, changes, id=f"{name}: {way}") for name, way, changes in OPEN_POINTS],
)
def test_either_way_earns_full_points(name, changes):
    report = grade(name, answer(name, edited(name, *changes)))
    assert report.points == report.max_points, str(report)
