"""Practice changes no grade, until the instructor gives it points."""

import json

from tests.classes import loop
from tests.notebooks import cell, reference
from tests.stock import nbgrader


def with_practice(**answers):
    notebook = loop()
    for name, source in answers.items():
        cell(notebook, f"answer-{name}")["source"] = source
    return notebook


def test_practice_counts_only_once_it_has_points(course):
    course.submit("ana", with_practice(mend_one_round=reference("mend_one_round")))
    course.submit("bo", with_practice(break_run_agent="def break_run_agent(:"))
    course("grade")
    assert course.exported("01_loop") == {"ana": "6.0", "bo": "6.0"}
    assert set(course.scores("01_loop")["ana"]) == {"check_run_tool_call", "check_run_agent"}

    course("points", "mend_one_round", 2)
    assert course.exported("01_loop") == {"ana": "", "bo": ""}
    assert "ana: 6 of 6 to 8 of 8" in course("grade")
    assert course.exported("01_loop") == {"ana": "8.0", "bo": "6.0"}
    course("report")
    page = (course.root / "feedback/ana/01_loop/01_loop.html").read_text(encoding="utf-8")
    assert "mend_one_round: 2 of 2 points" in page and "break_run_agent" not in page

    ours = course.scores("01_loop")["ana"]
    nbgrader(course.root, "generate_assignment", "01_loop")
    released = json.loads((course.root / "release/01_loop/01_loop.ipynb").read_bytes())
    assert "MEND THIS" in "".join(cell(released, "answer-mend_one_round")["source"])
    nbgrader(course.root, "autograde", "01_loop", "--student", "ana", "--force")
    assert course.scores("01_loop")["ana"] == ours

    course("points", "mend_one_round", 0)
    course("grade")
    assert course.exported("01_loop") == {"ana": "6.0", "bo": "6.0"}


def test_what_cannot_have_points_says_why(course):
    assert "no hidden checks" in course("hidden", "mend_one_round", 1, code=2)
    course.change_source(
        lambda source: source["cells"].remove(cell(source, "check-mend_one_round"))
    )
    assert "has no cell for mend_one_round" in course("points", "mend_one_round", 1, code=2)
