"""What users stored with a release opens whole. Never change the files in `released/0.1/`."""

import json
import shutil
from pathlib import Path

import pytest

from course import open_run
from tests.classes import Course


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parent / "released" / "0.1", tmp_path / "stored")


def test_notebooks_earn_their_points_before_and_after_an_update(stored, loopbook):
    def points():
        found = json.loads(loopbook("check", stored / "notebooks", "--json").stdout)["notebooks"]
        return [[one["points"] for one in notebook["exercises"]] for notebook in found[:2]]

    assert points() == [[1], [3, 2]]
    assert loopbook("update", stored / "notebooks").exit_code == 0
    assert points() == [[1], [3, 2]]
    assert b"a cell of my own" in (stored / "notebooks" / "00_welcome.ipynb").read_bytes()


@pytest.mark.parametrize(
    ("version", "kinds", "shown"),
    [
        (1, {"ModelCall", "ToolRun", "Checklist", "Judged"}, "passed, 9 of 10"),
        (2, {"ToolRun", "StepChange"}, "4 C, rain"),
    ],
)
def test_a_saved_run_opens_with_every_event(stored, capsys, version, kinds, shown):
    file = stored / f"run_{version}.json"
    content, trace = json.loads(file.read_bytes()), open_run(file)
    assert (content["version"], len(trace.events)) == (version, len(content["events"]))
    assert {type(event).__name__ for event in trace.events} == kinds
    assert shown in capsys.readouterr().out


def test_a_stored_report_keeps_its_advice_and_does_not_call_it_a_cause(stored):
    course = Course(stored / "class")
    course("report")
    page = (course.root / "feedback/007/00_welcome/00_welcome.html").read_text(encoding="utf-8")
    assert "ask returned None." in page and "Does every path through your code end" in page
    assert "Likely cause" not in page and "a confirmed cause" not in course.page()


def test_a_class_keeps_its_roster_grades_comments_and_late_marks(stored):
    course = Course(stored / "class")
    for _ in ("as it was stored", "graded again"):
        course("export")
        course("report")
        rows = [(row["ID"], row["00_welcome"]) for row in course.table("canvas")]
        assert rows == [("", "3.0"), ("11", "1.5"), ("12", "0.0")]
        assert b"Nearly." in (course.root / "feedback/007/00_welcome/00_welcome.html").read_bytes()
        assert "2 graded" in course("grade", "--force")
    assert course.scores("00_welcome")["008"] == {"check_ask": 2, "hidden_ask": 1}
